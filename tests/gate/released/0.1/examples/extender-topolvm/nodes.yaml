# topolvm-node writes the free bytes of each device class into its Node's annotations.
---
apiVersion: v1
kind: Node
metadata:
  name: roomy
  annotations:
    capacity.topolvm.io/ssd: "536870912000" # 500 GiB
---
apiVersion: v1
kind: Node
metadata:
  name: nearly-full
  annotations:
    capacity.topolvm.io/ssd: "1073741824" # 1 GiB
---
apiVersion: v1
kind: Node
metadata:
  name: half-full
  annotations:
    capacity.topolvm.io/ssd: "42949672960" # 40 GiB
---
apiVersion: v1
kind: Node
metadata:
  name: vast
  annotations:
    capacity.topolvm.io/ssd: "8796093022208" # 8192 GiB
---
apiVersion: v1
kind: Node
metadata:
  name: no-disk
---
apiVersion: v1
kind: Node
metadata:
  name: just-enough
  annotations:
    capacity.topolvm.io/ssd: "10737418240" # 10 GiB
