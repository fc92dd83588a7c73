import pytest

from fakecloud.clouds.openstack.account import EXTERNAL_NETWORK_ID, NETWORK_ID, SUBNET_ID
from tests.fakecloud.clouds.balancer_views import outlines, require_a_neighbour, require_an_owners_part
from tests.fakecloud.clouds.openstack.support import refused

BASE = "/load-balancer/v2.0/lbaas"
TIMES = {"delay": 5, "timeout": 3, "max_retries": 1}


@pytest.fixture
def octavia(sdk):
    return sdk.load_balancer


@pytest.fixture
def whole(api):
    """Makes a load balancer with all its parts in one call, as the CCM does."""

    def create(members=(), listener=None, pool=None, **more):
        pool = {"name": "p", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": list(members)} | (pool or {})
        listener = {"protocol": "TCP", "protocol_port": 80, "default_pool": pool} | (listener or {})
        body = {"vip_subnet_id": SUBNET_ID, "listeners": [listener]} | more
        return api.post(f"{BASE}/loadbalancers", json={"loadbalancer": body})

    return create


@pytest.fixture
def active(whole, octavia):
    return lambda *args, **more: octavia.get_load_balancer(whole(*args, **more).json()["loadbalancer"]["id"])


def test_the_sdk_builds_one_part_by_part_and_takes_it_down(octavia, cloud, node):
    provider_id, address = node()
    balancer = octavia.create_load_balancer(name="lb", vip_network_id=NETWORK_ID)
    assert (balancer.provisioning_status, balancer.vip_subnet_id) == ("PENDING_CREATE", SUBNET_ID)

    def then(call, *args, **fields):
        octavia.wait_for_load_balancer(balancer.id, interval=0.01, wait=1)
        return call(*args, **fields)

    on_80 = {"protocol": "TCP", "protocol_port": 80, "allowed_cidrs": ["192.0.2.0/24"]}
    listener = then(octavia.create_listener, load_balancer_id=balancer.id, **on_80)
    pool = then(octavia.create_pool, listener_id=listener.id, protocol="TCP", lb_algorithm="ROUND_ROBIN")
    member = then(octavia.create_member, pool, address=address, protocol_port=30080, monitor_port=31000)
    monitor = then(octavia.create_health_monitor, pool_id=pool.id, type="HTTP", **TIMES)

    assert outlines(cloud) == [
        {
            "id": balancer.id,
            "address": balancer.vip_address,
            "listeners": [{"port": 80, "backendPort": 30080}],
            "backends": [provider_id],
            "ranges": ["192.0.2.0/24"],
            "probe": {"port": 31000},
        }
    ]
    assert [each.default_pool_id for each in octavia.listeners(load_balancer_id=balancer.id)] == [pool.id]
    assert [each.health_monitor_id for each in octavia.pools(loadbalancer_id=balancer.id)] == [monitor.id]
    assert ([each.id for each in octavia.members(pool)], next(octavia.health_monitors()).url_path) == ([member.id], "/")
    with refused(400, "it has children"):
        octavia.delete_load_balancer(balancer.id)

    then(octavia.delete_health_monitor, monitor)
    assert cloud.control("LoadBalancers")[0]["probe"] is None
    then(octavia.delete_member, member, pool)
    then(octavia.delete_listener, listener)
    assert [each["kind"] for each in cloud.control("Parts")] == ["loadbalancer", "pool"]
    then(octavia.delete_pool, pool)
    then(octavia.delete_load_balancer, balancer.id)
    assert (list(octavia.load_balancers()), cloud.control("Parts")) == ([], [])


def test_a_write_that_did_not_wait_is_refused_once(octavia, whole):
    made = whole().json()["loadbalancer"]
    another = {"load_balancer_id": made["id"], "protocol": "TCP", "protocol_port": 81}

    with refused(409, "is immutable"):
        octavia.create_listener(**another)

    assert octavia.create_listener(**another).provisioning_status == "PENDING_CREATE"
    with refused(409, "Invalid state PENDING_UPDATE"):
        octavia.delete_load_balancer(made["id"], cascade=True)


def test_while_the_control_holds_it_pending_it_is_immutable(octavia, cloud, active):
    earlier = active()
    cloud.control("SetProvisioning", True)
    active()

    assert [each.provisioning_status for each in octavia.load_balancers()] == ["PENDING_UPDATE", "PENDING_CREATE"]
    for _ in range(2):
        with refused(409, "is immutable"):
            octavia.delete_pool(earlier.pools[0]["id"])
    cloud.control("SetProvisioning", False)
    assert {each.provisioning_status for each in octavia.load_balancers()} == {"ACTIVE"}


@pytest.mark.parametrize("by_the_control", [False, True])
def test_a_cascade_takes_the_vip_port_and_leaves_the_floating_ip(sdk, octavia, cloud, active, by_the_control):
    balancer = active()
    floating = sdk.network.create_ip(floating_network_id=EXTERNAL_NETWORK_ID, port_id=balancer.vip_port_id)
    assert cloud.control("LoadBalancers")[0]["address"] == floating.floating_ip_address
    assert next(sdk.network.ports(device_owner="Octavia")).id == balancer.vip_port_id

    if by_the_control:
        cloud.control("DeleteLoadBalancer", balancer.id)
    else:
        octavia.delete_load_balancer(balancer.id, cascade=True)

    assert cloud.control("Parts") == [{"kind": "floating IP", "id": floating.id}]
    assert (sdk.network.get_ip(floating.id).port_id, list(sdk.network.ports(device_owner="Octavia"))) == (None, [])


def test_a_batch_replaces_the_members_and_a_member_outlives_its_server(api, octavia, cloud, active, node):
    nodes = [node() for _ in range(3)]
    members = [{"address": address, "protocol_port": 30080} for _, address in nodes]
    pool = active([members[0], members[1] | {"name": "b", "monitor_port": 31000}]).pools[0]["id"]
    staying = list(octavia.members(pool))[1]

    assert api.put(f"{BASE}/pools/{pool}/members", json={"members": members[1:]}).status_code == 202

    cloud.control("Terminate", nodes[2][0])
    now = next(octavia.members(pool))
    assert (now.id, now.name, now.monitor_port) == (staying.id, "b", None)
    assert cloud.control("LoadBalancers")[0]["backends"] == [nodes[1][0], nodes[2][0]]


@pytest.mark.parametrize(
    ("wrong", "status", "words"),
    [
        ({"vip_subnet_id": None}, 400, "VIP must contain"),
        ({"vip_subnet_id": "x"}, 400, "Subnet x not found"),
        ({"pool": {"name": ""}}, 400, "Pools must be named"),
        ({"pool": {"protocol": "UDP"}}, 400, "is invalid while the listener protocol"),
        ({"pool": {"healthmonitor": {"type": "UDP-CONNECT", **TIMES}}}, 400, "not supported for pools"),
        ({"pool": {"healthmonitor": {"type": "TCP", "url_path": "/", **TIMES}}}, 400, "url_path"),
        ({"listener": {"default_pool": {"name": "other"}}}, 400, "no full definition"),
        ({"listener": {"protocol_port": 0}}, 400, "protocol_port"),
        ({"listener": {"allowed_cidrs": ["::/0"]}}, 400, "IP version"),
        ({"listener": {"insert_headers": {"X-Forwarded-For": "true"}}}, 400, "insert_headers"),
        ({"members": [{"address": "10.0.0.50", "protocol_port": 1}] * 2}, 409, "Another member"),
        ({"listeners": [{"protocol": each, "protocol_port": 80} for each in ("TCP", "HTTP")]}, 409, "Another Listener"),
        ({"provider": "ovn"}, 501, "ovn"),
        ({"listener": {"default_tls_container_ref": "a"}}, 501, "Barbican"),
    ],
)
def test_a_refused_load_balancer_leaves_nothing(api, cloud, whole, wrong, status, words):
    answer = whole(**wrong)

    assert (answer.status_code, words in answer.json()["faultstring"]) == (status, True), answer.text
    assert (cloud.control("Parts"), len(api.get("/networking/v2.0/ports").json()["ports"])) == ([], 1)


def test_a_listener_has_one_pool_and_a_pool_one_monitor(octavia, active):
    balancer = active(pool={"healthmonitor": {"type": "TCP", **TIMES}})

    with refused(409, "already has a default pool"):
        octavia.create_pool(listener_id=balancer.listeners[0]["id"], protocol="TCP", lb_algorithm="ROUND_ROBIN")
    with refused(409, "already has a health monitor"):
        octavia.create_health_monitor(pool_id=balancer.pools[0]["id"], type="TCP", **TIMES)


def test_a_port_of_the_users_can_be_the_vip_and_outlives_it(sdk, octavia):
    port = sdk.network.create_port(network_id=NETWORK_ID)

    balancer = octavia.get_load_balancer(octavia.create_load_balancer(vip_port_id=port.id))
    octavia.delete_load_balancer(balancer.id)

    assert (balancer.vip_address, list(octavia.load_balancers())) == (port.fixed_ips[0]["ip_address"], [])
    assert sdk.network.get_port(port.id).fixed_ips == port.fixed_ips


def test_the_link_to_the_next_page_loses_the_filter(api, whole):
    for name in "aab":
        whole(name=name)

    first = api.get(f"{BASE}/loadbalancers?name=a&limit=2").json()
    second = api.get(first["loadbalancers_links"][0]["href"]).json()

    assert [each["name"] for each in first["loadbalancers"] + second["loadbalancers"]] == ["a", "a", "b"]
    assert second["loadbalancers_links"] == []


def test_a_neighbour_is_described_whole_and_swept_away(cloud):
    require_a_neighbour(cloud)


def test_an_owners_part_is_listed_and_swept_away(cloud):
    require_an_owners_part(cloud, "address", lacking="firewall")
