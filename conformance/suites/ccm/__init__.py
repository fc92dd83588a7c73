"""The suite for cloud-controller-managers."""
