// provider-conformance adds this file to a temporary view of your package, with go build -overlay. It never
// touches your repository or your release binary.
//
// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	conformancebridge "provider-conformance/bridge"
)

// conformanceInPlaceOf returns a function of the same type as core's NewControllers, whatever that is in this
// release. In place of core's controllers, which would launch and delete the suite's claims, it returns one that
// serves the provider. The provider's own controllers still run: they make its NodeClass ready.
func conformanceInPlaceOf[F any](newControllers F) F {
	signature := reflect.TypeOf(newControllers)
	return reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		var served conformanceController
		for _, arg := range args {
			// Where there are two, the last is the one without the overlay decorator.
			if arg.Type() == reflect.TypeOf(&served.provider).Elem() {
				served.provider, _ = arg.Interface().(cloudprovider.CloudProvider)
			}
		}
		return []reflect.Value{reflect.Append(reflect.Zero(signature.Out(0)), reflect.ValueOf(served))}
	}).Interface().(F)
}

type conformanceController struct{ provider cloudprovider.CloudProvider }

// Register serves once the manager's caches have synced. Calls get the operator's context, not the runnable's,
// because providers read their options from it.
func (c conformanceController) Register(operator context.Context, mgr manager.Manager) error {
	server := &conformancebridge.Server{
		Objects: map[string]any{"provider": c.provider, "karpenter": conformanceGlobals{}},
		ErrorTypes: []error{
			&cloudprovider.NodeClaimNotFoundError{},
			&cloudprovider.InsufficientCapacityError{},
			&cloudprovider.NodeClassNotReadyError{},
		},
	}
	return mgr.Add(manager.RunnableFunc(func(running context.Context) error {
		ctx, cancel := context.WithCancel(operator)
		defer cancel()
		go func() {
			<-running.Done()
			cancel()
		}()
		return server.Serve(ctx)
	}))
}

// conformanceGlobals reads core's variables on request: providers change them while they start. Its methods are in
// the files beside this one, of which a build gets those that its release of core can compile.
type conformanceGlobals struct{}
