// A CCM with two bugs: it supports nil routes, and it wraps ImplementedElsewhere.
package main

import (
	"context"
	"fmt"
	"os"

	v1 "k8s.io/api/core/v1"
	cloudprovider "k8s.io/cloud-provider"
	ccm "k8s.io/cloud-provider/app"
	"k8s.io/cloud-provider/app/config"
	"k8s.io/cloud-provider/options"
	"k8s.io/component-base/cli/flag"
)

type tiny struct{}

func (tiny) Initialize(cloudprovider.ControllerClientBuilder, <-chan struct{}) {}

func (t tiny) LoadBalancer() (cloudprovider.LoadBalancer, bool) { return t, true }
func (tiny) Instances() (cloudprovider.Instances, bool)         { return nil, false }
func (tiny) InstancesV2() (cloudprovider.InstancesV2, bool)     { return nil, false }
func (tiny) Zones() (cloudprovider.Zones, bool)                 { return nil, false }
func (tiny) Clusters() (cloudprovider.Clusters, bool)           { return nil, false }
func (tiny) Routes() (cloudprovider.Routes, bool)               { return nil, true }
func (tiny) ProviderName() string                               { return "tiny" }
func (tiny) HasClusterID() bool                                 { return false }

func (tiny) GetLoadBalancerName(context.Context, string, *v1.Service) string { return "" }

func (tiny) GetLoadBalancer(context.Context, string, *v1.Service) (*v1.LoadBalancerStatus, bool, error) {
	return nil, false, nil
}

func (tiny) EnsureLoadBalancer(context.Context, string, *v1.Service, []*v1.Node) (*v1.LoadBalancerStatus, error) {
	return nil, cloudprovider.ImplementedElsewhere
}

func (tiny) UpdateLoadBalancer(_ context.Context, _ string, service *v1.Service, _ []*v1.Node) error {
	return fmt.Errorf("updating %s: %w", service.Name, cloudprovider.ImplementedElsewhere)
}

func (tiny) EnsureLoadBalancerDeleted(context.Context, string, *v1.Service) error { return nil }

func main() {
	settings, err := options.NewCloudControllerManagerOptions()
	if err != nil {
		panic(err)
	}
	controllers := map[string]ccm.ControllerInitFuncConstructor{
		"service": {InitContext: ccm.ControllerInitContext{ClientName: "service"}, Constructor: ccm.StartServiceControllerWrapper},
	}
	cloud := func(*config.CompletedConfig) cloudprovider.Interface { return tiny{} }
	if ccm.NewCloudControllerManagerCommand(settings, cloud, controllers, nil, flag.NamedFlagSets{}, nil).Execute() != nil {
		os.Exit(1)
	}
}
