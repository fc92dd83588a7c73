// Prints the gzipped descriptor of each file of upstream's generated code.
package main

import (
	"fmt"

	healthv1 "k8s.io/kubelet/pkg/apis/dra-health/v1"
	healthv1alpha1 "k8s.io/kubelet/pkg/apis/dra-health/v1alpha1"
	"k8s.io/kubelet/pkg/apis/dra/v1"
	"k8s.io/kubelet/pkg/apis/dra/v1beta1"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

func main() {
	for name, message := range map[string]interface{ Descriptor() ([]byte, []int) }{
		"registration":    &registration.PluginInfo{},
		"dra_v1beta1":     &v1beta1.Claim{},
		"dra_v1":          &v1.Claim{},
		"health_v1alpha1": &healthv1alpha1.DeviceHealth{},
		"health_v1":       &healthv1.DeviceHealth{},
	} {
		file, _ := message.Descriptor()
		fmt.Printf("%s %x\n", name, file)
	}
}
