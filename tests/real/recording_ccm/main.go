// The AWS CCM, which prints each call that its provider gets. Files in its folder change what the provider does.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	cloudprovider "k8s.io/cloud-provider"
	aws "k8s.io/cloud-provider-aws/pkg/providers/v1"
	"k8s.io/cloud-provider/app"
	"k8s.io/cloud-provider/app/config"
	"k8s.io/cloud-provider/names"
	"k8s.io/cloud-provider/options"
	"k8s.io/component-base/cli/flag"
)

type recorder struct{ *aws.Cloud }

func record(method string, facts ...any) {
	fmt.Println(append([]any{"CALL", method}, facts...)...)
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// describe gives what a provider might look at in a Node, without what differs from one machine to the next.
func describe(node *v1.Node) string {
	states := map[v1.NodeConditionType]v1.ConditionStatus{}
	for _, condition := range node.Status.Conditions {
		states[condition.Type] = condition.Status
	}
	return fmt.Sprintf("(ready %s, id %t, %d labels, %d addresses)",
		states[v1.NodeReady], node.Spec.ProviderID != "", len(node.Labels), len(node.Status.Addresses))
}

func (r recorder) Instances() (cloudprovider.Instances, bool) {
	record("Instances")
	return r, true
}

func (r recorder) InstancesV2() (cloudprovider.InstancesV2, bool) {
	record("InstancesV2")
	return r, !exists("without-v2")
}

func (r recorder) Zones() (cloudprovider.Zones, bool) {
	record("Zones")
	return r, true
}

func (r recorder) LoadBalancer() (cloudprovider.LoadBalancer, bool) {
	record("LoadBalancer")
	return r, true
}

func (r recorder) Routes() (cloudprovider.Routes, bool) {
	record("Routes")
	return r, true
}

func (r recorder) ProviderName() string {
	record("ProviderName")
	return r.Cloud.ProviderName()
}

func (r recorder) InstanceExists(ctx context.Context, node *v1.Node) (bool, error) {
	record("InstanceExists", describe(node))
	return r.Cloud.InstanceExists(ctx, node)
}

func (r recorder) InstanceShutdown(ctx context.Context, node *v1.Node) (bool, error) {
	record("InstanceShutdown", describe(node))
	return r.Cloud.InstanceShutdown(ctx, node)
}

func (r recorder) InstanceMetadata(ctx context.Context, node *v1.Node) (*cloudprovider.InstanceMetadata, error) {
	record("InstanceMetadata", describe(node))
	return r.Cloud.InstanceMetadata(ctx, node)
}

func (r recorder) InstanceID(ctx context.Context, name types.NodeName) (string, error) {
	record("InstanceID")
	return r.Cloud.InstanceID(ctx, name)
}

func (r recorder) InstanceExistsByProviderID(ctx context.Context, id string) (bool, error) {
	record("InstanceExistsByProviderID")
	return r.Cloud.InstanceExistsByProviderID(ctx, id)
}

func (r recorder) InstanceShutdownByProviderID(ctx context.Context, id string) (bool, error) {
	record("InstanceShutdownByProviderID")
	return r.Cloud.InstanceShutdownByProviderID(ctx, id)
}

func (r recorder) NodeAddressesByProviderID(ctx context.Context, id string) ([]v1.NodeAddress, error) {
	record("NodeAddressesByProviderID")
	return r.Cloud.NodeAddressesByProviderID(ctx, id)
}

func (r recorder) InstanceTypeByProviderID(ctx context.Context, id string) (string, error) {
	record("InstanceTypeByProviderID")
	return r.Cloud.InstanceTypeByProviderID(ctx, id)
}

func (r recorder) GetZoneByProviderID(ctx context.Context, id string) (cloudprovider.Zone, error) {
	record("GetZoneByProviderID")
	return r.Cloud.GetZoneByProviderID(ctx, id)
}

func (r recorder) GetLoadBalancer(ctx context.Context, cluster string, service *v1.Service) (*v1.LoadBalancerStatus, bool, error) {
	record("GetLoadBalancer", cluster)
	return r.Cloud.GetLoadBalancer(ctx, cluster, service)
}

func (r recorder) EnsureLoadBalancer(ctx context.Context, cluster string, service *v1.Service, nodes []*v1.Node) (*v1.LoadBalancerStatus, error) {
	record("EnsureLoadBalancer", cluster, len(service.Finalizers), len(nodes))
	return r.Cloud.EnsureLoadBalancer(ctx, cluster, service, nodes)
}

func (r recorder) UpdateLoadBalancer(ctx context.Context, cluster string, service *v1.Service, nodes []*v1.Node) error {
	record("UpdateLoadBalancer", cluster, len(nodes))
	if exists("failing-update") {
		return errors.New("told to fail")
	}
	return r.Cloud.UpdateLoadBalancer(ctx, cluster, service, nodes)
}

func (r recorder) EnsureLoadBalancerDeleted(ctx context.Context, cluster string, service *v1.Service) error {
	record("EnsureLoadBalancerDeleted", cluster, service.DeletionTimestamp != nil)
	return r.Cloud.EnsureLoadBalancerDeleted(ctx, cluster, service)
}

func (r recorder) ListRoutes(ctx context.Context, cluster string) ([]*cloudprovider.Route, error) {
	record("ListRoutes", cluster)
	return r.Cloud.ListRoutes(ctx, cluster)
}

func (r recorder) CreateRoute(ctx context.Context, cluster, hint string, route *cloudprovider.Route) error {
	record("CreateRoute", cluster, len(hint), len(route.TargetNodeAddresses))
	return r.Cloud.CreateRoute(ctx, cluster, hint, route)
}

func (r recorder) DeleteRoute(ctx context.Context, cluster string, route *cloudprovider.Route) error {
	record("DeleteRoute", cluster)
	return r.Cloud.DeleteRoute(ctx, cluster, route)
}

func main() {
	settings, err := options.NewCloudControllerManagerOptions()
	if err != nil {
		panic(err)
	}
	cloud := func(*config.CompletedConfig) cloudprovider.Interface {
		inner, err := cloudprovider.InitCloudProvider(aws.ProviderName, "cloud.conf")
		if err != nil {
			panic(err)
		}
		return recorder{inner.(*aws.Cloud)}
	}
	command := app.NewCloudControllerManagerCommand(settings, cloud, app.DefaultInitFuncConstructors, names.CCMControllerAliases(), flag.NamedFlagSets{}, nil)
	if command.Execute() != nil {
		os.Exit(1)
	}
}
