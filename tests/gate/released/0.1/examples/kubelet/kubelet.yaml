apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
providerID: "{provider_id}"
maxPods: 58
registerWithTaints:
  - key: karpenter.sh/unregistered
    effect: NoExecute
kubeReserved:
  cpu: 110m
  memory: 893Mi
  ephemeral-storage: 1Gi
systemReserved:
  memory: 256Mi
evictionHard:
  memory.available: 5%
  nodefs.available: 10%
