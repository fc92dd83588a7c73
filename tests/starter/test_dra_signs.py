"""What `init dra` makes of a driver that needs NRI, /sys or links, and the /sys that its scripts write."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from conformance.cli.init import init as command
from conformance.core.errors import SetupError
from fakecloud.data import fixture
from tests.starter.modules import DRA, go

NRI = "github.com/containerd/nri/pkg/stub"
NETLINK = "github.com/vishvananda/netlink"
GHW = "github.com/jaypipes/ghw"
SYS = {"/sys": "{scratch}/sys"}


def driver(*imports, body="", files=None):
    body += "\nfunc (d *driver) PrepareResourceClaims() {}"
    return DRA | {"cmd/node/more.go": go("main", *imports, body=body)} | (files or {})


def claim(parameters, driver="net.acme"):
    return yaml.dump({"spec": [{"opaque": {"driver": driver, "parameters": parameters}}]})


def words(started):
    return " ".join(started.output.split())


def set_up(started, sys):
    words = [each.replace("{scratch}/sys", str(sys)) for each in started["dra"]["setup"]]
    subprocess.run(words, check=True, cwd=started.target.parent, env={"PATH": os.defpath})
    return sys


def run_script(kind, sys, **settings):
    text = (fixture("starter") / "hardware" / f"fake-{kind}.sh").read_text()
    edits = " ".join(f"{name}={value}" for name, value in settings.items())
    subprocess.run(["sh", "-c", text.replace("\n\n", f"\n{edits}\n", 1), "sh", sys], check=True)


def read(path):
    return path.read_text().removesuffix("\n")


def listed(path):
    spans = [[*map(int, each.split("-"))] for each in read(path).split(",")]
    return {cpu for span in spans for cpu in range(span[0], span[-1] + 1)}


def masked(path):
    bits = int(read(path).replace(",", ""), 16)
    return {cpu for cpu in range(bits.bit_length()) if bits >> cpu & 1}


def test_a_plain_driver_gets_nothing_of_this(init):
    started = init("dra", driver("golang.org/x/sys/unix", body='var a = []string{"/dev/null", "/system"}'))

    assert {*started["dra"]} == {"build", "command", "config", "without", "env"}
    assert started["dra"]["without"] == ["device-status"]
    assert not any(word in started.output for word in ("NRI", "/sys", "/dev"))


def test_nothing_is_waived_if_a_dependency_prepares_the_claims(init):
    assert "without" not in init("dra", DRA | {"cmd/node/nri.go": go("main", NRI)})["dra"]


def test_an_nri_plugin_must_have_our_socket(init):
    started = init("dra", driver(NRI))

    assert "it is an NRI plugin" in words(started)
    assert (started["dra"]["private_mounts"], started["dra"]["without"]) == (
        True,
        ["cdi", "device-list", "device-status"],
    )


def test_an_nri_plugin_with_a_flag_and_a_reply_needs_no_mounts_and_waives_nothing(init):
    body = 'var a = flag.String("nri-socket", "", "")\nvar b = kubeletplugin.Device{CDIDeviceIDs: ids}'
    body += "\nvar c resourceapi.AllocatedDeviceStatus"

    table = init("dra", driver(NRI, body=body))["dra"]

    assert "--nri-socket={nri_socket}" in table["command"]
    assert not {"private_mounts", "without"} & {*table}


def test_a_driver_that_reads_cpus_and_pci_gets_both(init, tmp_path):
    body = 'var a = path.Join("topology", "physical_package_id")\nvar b, _ = ghw.PCI()'

    started = init("dra", driver(GHW, body=body))
    script = Path("test/conformance/fake-pci.sh")
    assert "vendor=TODO class=TODO" in script.read_text()  # Nothing shows that they are network cards.
    script.write_text(script.read_text().replace("class=TODO", "class=030000").replace("TODO", "1234"))
    sys = set_up(started, tmp_path / "a sys")

    assert (started["dra"]["mounts"], started.todo) == (SYS, ["setup"])
    assert read(sys / "devices/system/node/online") == "0-3"
    assert len([*(sys / "bus/pci/devices").iterdir()]) == 4
    assert not (sys / "class/net").exists()
    assert Path(started["dra"]["env"]["PCIDB_PATH"]).is_file()


def test_a_driver_that_moves_links_gets_a_card_for_each_and_config_that_they_can_share(init, tmp_path):
    body = 'const driverName = "net" + "." + vendor\nconst vendor = "acme"\nvar _ = netlink.LinkSetNsFd("/sys/bus/pci")'
    samples = {
        "demo/a.yaml": claim({"link": {"name": "net1"}}),
        "demo/b.yaml": claim({"link": {"name": "net1", "mtu": 9000}, "routes": ["::/0"]}),
        "demo/c.yaml": claim({"mtu": 1280}, driver="other.acme"),
    }

    started = init("dra", driver(NETLINK, body=body, files=samples))
    sys = set_up(started, tmp_path / "sys")

    assert started["dra"]["links"] == sorted(each.name for each in (sys / "class/net").iterdir())
    assert len([*(sys / "bus/pci/devices").iterdir()]) == 4
    assert (started["dra"]["config"], started.todo) == ({"link": {"mtu": 1400}}, [])


def test_the_plainest_config_that_sets_something_is_taken(init):
    samples = [{"a": {"b": 1, "c": 2}}, {}, {"mode": "plain"}]
    files = {f"demo/{at}.yaml": claim({"kind": "TuneConfig", **each}) for at, each in enumerate(samples)}

    assert init("dra", DRA | files)["dra"]["config"] == {"kind": "TuneConfig", "mode": "plain"}


@pytest.mark.parametrize(("more", "chosen"), [({}, "all.acme"), ({"demo/own.yaml": ("net.acme", "")}, "net.acme")])
def test_the_device_class_is_the_drivers_own_or_the_broadest_that_is_deployed(init, more, chosen):
    classes = {
        "chart/a.yaml": ("a-fast.acme", " && device.attributes['net.acme'].fast"),
        "chart/b.yaml": ("all.acme", ""),
        "chart/c.yaml": ("{{ .Values.name }}", ""),
        "examples/d.yaml": ("a.acme", ""),
    }
    template = "{{- if .Values.on }}\nkind: DeviceClass\nmetadata:\n  labels:\n    name: no\n  name: %s\nspec: %s\n"
    files = {
        file: template % (name, f"device.driver == 'net.acme'{rest}") for file, (name, rest) in (classes | more).items()
    }
    files["chart/0.yaml"] = template % ("a-gpu", "device.driver == 'gpu.acme'")

    assert init("dra", driver(body='const DriverName = "net.acme"', files=files))["dra"]["device_class"] == chosen


def test_a_setting_for_the_root_of_sys_leads_to_the_fake(init):
    body = 'const name = "SYSFS_ROOT"\nvar a, b = os.LookupEnv(name)\nvar c = "/sys/class/accel"'

    started = init("dra", driver(body=body))

    assert started["dra"]["env"] == {"SYSFS_ROOT": "{scratch}/sys"}
    assert "it reads /sys/class/accel" in words(started)
    assert "--hardware cpu|pci" in words(started)


@pytest.mark.parametrize(
    ("usage", "flags", "todo"),
    [('"One of \\"AWS\\", " +\n"or NONE."', ["--cloud-hint=NONE"], []), ('"Which cloud."', [], ["command"])],
)
def test_a_driver_that_asks_a_metadata_address_never_runs_with_a_network(init, usage, flags, todo):
    body = f'const imds = "http://169.254.169.254/x"\nvar _ = flag.String("cloud-hint", "", {usage})'

    started = init("dra", driver(body=body))

    assert (started["dra"]["command"][2:], started.todo, started["network"]) == (flags, todo, {"isolate": True})
    assert "169.254.169.254" in started.output


def test_only_a_server_that_is_on_gets_a_free_port(init):
    body = """var _ = flag.String("bind-address", ":8080", "")
var _ = flag.String("http-endpoint", "", "")
var _ = []cli.Flag{&cli.IntFlag{Name: "healthcheck-port", Value: port},
&cli.IntFlag{Name: "metrics-port", Value: -1}}"""

    assert init("dra", driver(body=body))["dra"]["command"][2:] == [
        "--bind-address=127.0.0.1:0",
        "--healthcheck-port=0",
    ]


def test_a_starter_can_be_added_to_a_target_that_exists(init):
    init("dra", DRA)

    started = init("dra", {}, hardware=["cpu"])

    assert Path("test/conformance/fake-cpu.sh").is_file()
    assert started["dra"]["setup"] == ["sh", "test/conformance/fake-cpu.sh", "{scratch}/sys"]
    assert started["dra"]["mounts"] == SYS


def test_a_second_starter_is_written_and_the_authors_setup_is_left_to_them(init):
    before = init("dra", DRA, hardware=["cpu"]).target.read_text()

    started = init("dra", {}, hardware=["pci"])

    assert (started.target.read_text(), started.todo) == (before, ["dra.setup"])
    assert 'under [dra]: setup = ["sh", "test/conformance/fake-pci.sh", "{scratch}/sys"]' in words(started)
    assert Path("test/conformance/fake-pci.sh").is_file()


def test_a_starter_that_we_lack_is_refused(write, root):
    write(DRA)

    with pytest.raises(SetupError, match="no starter for 'gpu'"):
        command("dra", hardware=["gpu"])

    assert not (root / "conformance.toml").exists()


@pytest.mark.parametrize(("settings", "count"), [({"cores_per_node": 5}, 40), ({"threads_per_core": 1}, 16)])
def test_the_cpus_agree_with_their_nodes_cores_and_masks(tmp_path, settings, count):
    run_script("cpu", tmp_path, **settings)
    cpus = tmp_path / "devices/system/cpu"

    assert listed(cpus / "online") == {*range(count)}
    assert (read(cpus / "smt/control") == "on") == (count == 40)
    cores = {}
    for number in range(count):
        (node,) = (cpu := cpus / f"cpu{number}").glob("node*")
        assert (node / cpu.name).resolve() == cpu.resolve()
        assert number in listed(node / "cpulist") == masked(node / "cpumap")
        siblings = listed(cpu / "topology/thread_siblings_list")
        assert number in siblings == masked(cpu / "topology/thread_siblings")
        core = (read(cpu / "topology/physical_package_id"), read(cpu / "topology/core_id"))
        assert cores.setdefault(core, siblings) == siblings


def test_the_pci_tree_can_be_made_again_and_moved(tmp_path):
    run_script("pci", tmp_path / "old", cards=1, vfs_per_card=1)
    run_script("pci", tmp_path / "old", cards=1, vfs_per_card=9)
    sys = (tmp_path / "old").rename(tmp_path / "new")
    card = sys / "bus/pci/devices/0000:01:00.0"

    assert all(each.exists() for each in sys.rglob("*"))
    assert (card / "virtfn8").resolve() == (sys / "devices/pci0000:01/0000:01:02.0").resolve()
    assert (card / "virtfn8/physfn").samefile(card)
    assert (card / "iommu_group/devices" / card.name).samefile(card / "driver" / card.name)
    assert read(sys / "class/net/eth1v8/device/modalias") == "pci:v00008086d0000154Csv00008086sd00000000bc02sc00i00"
