// Prints the gzipped descriptor of each file of upstream's generated code.
package main

import (
	"fmt"

	"k8s.io/kubelet/pkg/apis/dra/v1alpha4"
	"k8s.io/kubelet/pkg/apis/dra/v1beta1"
)

func main() {
	for name, message := range map[string]interface{ Descriptor() ([]byte, []int) }{
		"dra_v1alpha4": &v1alpha4.Claim{},
		"dra_v1beta1":  &v1beta1.Claim{},
	} {
		file, _ := message.Descriptor()
		fmt.Printf("%s %x\n", name, file)
	}
}
