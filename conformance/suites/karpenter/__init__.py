"""The contract of Karpenter's CloudProvider interface."""
