// SPDX-License-Identifier: Apache-2.0

package main

import "sigs.k8s.io/karpenter/pkg/cloudprovider"

func (conformanceGlobals) ReservationIDLabel() string { return cloudprovider.ReservationIDLabel }
