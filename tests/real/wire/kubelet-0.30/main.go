// Prints the gzipped descriptor of each file of upstream's generated code.
package main

import (
	"fmt"

	resourceapi "k8s.io/api/resource/v1alpha2"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubelet/pkg/apis/dra/v1alpha2"
	"k8s.io/kubelet/pkg/apis/dra/v1alpha3"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

func main() {
	for name, message := range map[string]interface{ Descriptor() ([]byte, []int) }{
		"registration": &registration.PluginInfo{},
		"dra_v1alpha2": &v1alpha2.NodePrepareResourceRequest{},
		"dra_v1alpha3": &v1alpha3.Claim{},
		"resource":     &resourceapi.ResourceModel{},
		"quantity":     &resource.Quantity{},
		"runtime":      &runtime.RawExtension{},
	} {
		file, _ := message.Descriptor()
		fmt.Printf("%s %x\n", name, file)
	}
}
