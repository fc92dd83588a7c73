"""For tests that are about where a load balancer sends traffic, and not about all else that its view tells."""


def paths(view):
    return [{key: each[key] for key in ("port", "backendPort")} for each in view["listeners"]]


def outlines(cloud):
    keys = ("id", "address", "backends", "ranges", "probe")
    return [{key: each[key] for key in keys} | {"listeners": paths(each)} for each in cloud.control("LoadBalancers")]


def require_a_neighbour(cloud):
    cloud.control("AddNeighbour")

    views = cloud.control("LoadBalancers")
    assert {(each["port"], each["protocol"]) for view in views for each in view["listeners"]} == {(80, "TCP")}
    assert all(view["settings"] for view in views)
    cloud.control("RemoveParts")
    assert cloud.control("LoadBalancers") == cloud.control("Parts") == []


def require_an_owners_part(cloud, kind, lacking):
    assert cloud.control("AddOwnersPart", lacking) == ""
    assert cloud.control("Parts") == []

    assert cloud.control("AddOwnersPart", kind)

    assert cloud.control("Parts")
    cloud.control("RemoveParts")
    assert cloud.control("Parts") == []
