// In Karpenter 0.36 a controller is a named reconciler that is registered through a builder.
//
// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	corecontroller "sigs.k8s.io/karpenter/pkg/operator/controller"
)

type conformanceBuilder func() error

func (register conformanceBuilder) Complete(corecontroller.Reconciler) error { return register() }

func (c conformanceController) Builder(operator context.Context, mgr manager.Manager) corecontroller.Builder {
	return conformanceBuilder(func() error { return c.Register(operator, mgr) })
}

func (conformanceController) Name() string { return "conformance" }

// Reconcile is never called, since the controller watches nothing.
func (conformanceController) Reconcile(context.Context, reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, nil
}
