"""A real etcd and kube-apiserver, and getting their binaries."""
