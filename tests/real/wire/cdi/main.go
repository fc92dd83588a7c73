// Loads each spec file that is named as a container runtime does, and prints as JSON what came of it.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"tags.cncf.io/container-device-interface/pkg/cdi"
)

type outcome struct {
	Error string   `json:"error"`
	IDs   []string `json:"ids"`
}

func load(path string) (loaded outcome) {
	defer func() {
		// The library panics on a null in some lists.
		if cause := recover(); cause != nil {
			loaded = outcome{Error: fmt.Sprint(cause)}
		}
	}()
	spec, err := cdi.ReadSpec(path, 0)
	if err != nil {
		return outcome{Error: err.Error()}
	}
	for _, device := range spec.Devices {
		loaded.IDs = append(loaded.IDs, spec.GetDevice(device.Name).GetQualifiedName())
	}
	return loaded
}

func main() {
	outcomes := map[string]outcome{}
	for _, path := range os.Args[1:] {
		outcomes[path] = load(path)
	}
	if err := json.NewEncoder(os.Stdout).Encode(outcomes); err != nil {
		log.Fatal(err)
	}
}
