# No security group has this tag.
spec:
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: nowhere
