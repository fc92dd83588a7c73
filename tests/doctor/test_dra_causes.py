"""The likely causes that `doctor` reads from a driver's binary and output."""

import pytest

from conformance.suites.dra.signs.causes import Evidence, Linked, linked_into
from conformance.suites.dra.target import DraTable

SYS = {"mounts": {"/sys": "{scratch}/sys"}}
NO_FILE = "open /sys/class/accel/accel0: no such file or directory"
NO_SOCKET = "dial unix /var/run/nri/nri.sock: connect: no such file or directory"


def evidence(*linked, output="", private=True, **keys):
    return Evidence(DraTable(command=["bin/x"], **keys), private, frozenset(linked), output)


def test_a_binary_shows_what_it_links(tmp_path):
    (binary := tmp_path / "x").write_bytes(b"\0github.com/containerd/nri/pkg/stub.New\0/sys/bus/pci/devices\0")
    (empty := tmp_path / "empty").touch()

    assert linked_into(binary) == {Linked.NRI, Linked.PCI}
    assert linked_into(empty) == linked_into(tmp_path / "absent") == frozenset()


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (evidence(Linked.CPU), "init dra --hardware cpu`"),
        (evidence(output=NO_FILE), "reads /sys/class/accel/accel0, and dra.mounts puts nothing there"),
        (evidence(output=NO_FILE, mounts={"/sys/bus": "bus"}), "puts nothing there"),
        (evidence(Linked.PCI, output=NO_FILE, **SYS), "accel0, which is in a folder of dra.mounts"),
        (evidence(output=NO_FILE.replace("/sys/", ""), **SYS), "could not use /sys/class/accel/accel0,"),
        (evidence(output="stat /dev/kfd: no such file or directory"), "could not use /dev/kfd."),
        (evidence(output="pcidb: No pci-ids DB files found (and network fetch disabled)"), "PCIDB_PATH"),
        (evidence(output="No pci-ids DB files found", env={"PCIDB_PATH": "a"}), "PCIDB_PATH names none"),
        (evidence(output=NO_FILE, setup=["a"]), 'dra.mounts such as "/sys" = "{scratch}/sys"'),
        (evidence(output=NO_FILE.replace("/sys", "/host-sys"), setup=["a"], **SYS), '"/host-sys" = "{scratch}/sys"'),
        (evidence(Linked.LINKS), "links = ["),
        (evidence(Linked.NRI, private=False), "It needs NRI"),
        (evidence(output=NO_SOCKET, private=False), "It needs NRI"),
        (evidence(output=f'{NO_FILE}\ninvalid plugin index "dra", must be 2 digits', **SYS), "NRI_PLUGIN_IDX"),
        (evidence(output='invalid plugin name "x", idx-pluginname expected'), "NRI_PLUGIN_IDX"),
    ],
)
def test_one_cause_is_named(found, said):
    (cause,) = found.likely_causes()

    assert said in cause


@pytest.mark.parametrize(
    "found",
    [
        evidence(*Linked, links=["eth1"], **SYS),
        evidence(Linked.PCI, env={"SYSFS_ROOT": "{scratch}/sys"}),
        evidence(Linked.NRI, private=False, env={"SOCKET": "{nri_socket}"}),
        evidence(output="scanning /sys/bus/pci\nopen /tmp/a/sys/b: no such file\ngolang.org/x/sys/unix: not found"),
    ],
)
def test_what_the_target_provides_is_not_blamed(found):
    assert found.likely_causes() == []
    assert [*found.notices(connected=True)] == []


def test_a_driver_that_works_may_be_on_the_machines_hardware_or_without_its_runtime():
    hardware, runtime = evidence(Linked.PCI, Linked.NRI).notices(connected=False)

    assert "may be this machine's own" in hardware.message
    assert "--hardware pci" in hardware.hint
    assert "no plugin connected" in runtime.message


@pytest.mark.parametrize(
    ("keys", "said"),
    [({}, "write some with dra.setup"), ({"setup": ["a"]}, "Add mounts ="), ({"setup": ["a"], **SYS}, "compare what")],
)
def test_with_no_devices_only_what_the_target_lacks_is_asked_for(keys, said):
    assert said in evidence(**keys).about_no_devices()


@pytest.mark.parametrize(
    ("output", "keys", "key"),
    [(NO_FILE, SYS, "dra.setup"), (NO_FILE, {}, "dra.mounts"), (f"{NO_FILE}\nstarted\nno policy", SYS, "")],
)
def test_only_a_file_that_it_missed_last_is_blamed_on_a_key(output, keys, key):
    assert evidence(output=output, **keys).key_at_fault() == key
