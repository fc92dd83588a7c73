module provider-conformance/bridge

go 1.21
