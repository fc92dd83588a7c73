# TopoLVM's webhook writes the bytes that a pod's volumes need, by device class, into its annotations.
---
apiVersion: v1
kind: Pod
metadata:
  name: database
  annotations:
    capacity.topolvm.io/ssd: "10737418240" # 10 GiB
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
---
apiVersion: v1
kind: Pod
metadata:
  name: stateless
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
