// SPDX-License-Identifier: Apache-2.0

package main

import karpv1beta1 "sigs.k8s.io/karpenter/pkg/apis/v1beta1"

func (conformanceGlobals) WellKnownLabels() []string {
	return karpv1beta1.WellKnownLabels.UnsortedList()
}

func (conformanceGlobals) NodePoolHash(pool *karpv1beta1.NodePool) string { return pool.Hash() }
