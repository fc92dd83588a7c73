apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: conformance-node
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: conformance
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: conformance
  capacityReservationSelectorTerms:
    - tags:
        karpenter.sh/discovery: conformance
