// provider-conformance adds this file to a temporary view of your main package, with go build -overlay. It never
// touches your repository or your release binary.
//
// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"sync"

	cloudprovider "k8s.io/cloud-provider"
	"k8s.io/cloud-provider/app"
	"k8s.io/cloud-provider/app/config"
	controllermanager "k8s.io/controller-manager/app"
	"k8s.io/controller-manager/controller"

	conformancebridge "provider-conformance/bridge"
)

var conformanceOnce sync.Once

// The suite plays the default controllers, so they must not run. Their names stay, for --controllers.
func init() {
	for name, entry := range app.DefaultInitFuncConstructors {
		entry.Constructor = conformanceInPlaceOf(entry.Constructor)
		app.DefaultInitFuncConstructors[name] = entry
	}
}

// conformanceInPlaceOf returns a controller that serves the provider. Controllers start after the provider's
// Initialize and SetInformers, so it is served as they would have found it.
func conformanceInPlaceOf(app.InitFuncConstructor) app.InitFuncConstructor {
	return func(_ app.ControllerInitContext, completed *config.CompletedConfig, cloud cloudprovider.Interface) app.InitFunc {
		return func(ctx context.Context, _ controllermanager.ControllerContext) (controller.Interface, bool, error) {
			conformanceOnce.Do(func() { go conformanceServe(ctx, completed, cloud) })
			return nil, true, nil
		}
	}
}

func conformanceServe(ctx context.Context, completed *config.CompletedConfig, cloud cloudprovider.Interface) {
	completed.SharedInformers.Start(ctx.Done())
	completed.SharedInformers.WaitForCacheSync(ctx.Done())
	server := &conformancebridge.Server{
		Objects: map[string]any{"provider": cloud},
		Sentinels: map[string]error{
			"ImplementedElsewhere": cloudprovider.ImplementedElsewhere,
			"InstanceNotFound":     cloudprovider.InstanceNotFound,
			"NotImplemented":       cloudprovider.NotImplemented,
		},
	}
	if err := server.Serve(ctx); err != nil {
		panic(err)
	}
}
