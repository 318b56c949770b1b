"""`tlbtrap setup`, and what each make target asks of it, with stand-ins for apt-get and dnf."""

import os
import platform
import subprocess
import sys

import pytest

from tlbtrap import host
from tlbtrap.build.files import PROJECT
from tlbtrap.commands import make_parser
from tlbtrap.errors import TlbtrapError
from tlbtrap.host import programs, unpacking
from tlbtrap.host.requirements import Requirement
from tlbtrap.vm import guest

DEBIAN = {"ID": "debian"}
UBUNTU = {"ID": "ubuntu", "ID_LIKE": "debian"}
MINT = {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}
FEDORA = {"ID": "fedora"}

# Each logs its call. `download` copies from the folder `archive`.
PACKAGE_MANAGER = """
echo "${0##*/} $*" >>"$MACHINE/calls"
case " $* " in
*" install "*)
    [ ! -e "$MACHINE/offline" ] || exit 100
    case "$*" in *linux-source-6.12*) touch "$MACHINE/linux.tar.xz";; esac;;
*" --simulate "*) printf '\\nInst libevent\\n';;
*" download "*) cp "$MACHINE"/archive/*.deb .;;
esac
"""
STAND_INS = {
    "apt-get": PACKAGE_MANAGER,
    "dnf": PACKAGE_MANAGER,
    "apt-cache": '[ ! -e "$MACHINE/no-security-updates" ]',
    "sudo": 'exec "$@"',
}

FOR_DEMO = {
    *("gcc", "binutils", "make", "libc6-dev", "bc", "bison", "diffutils", "flex", "libelf-dev"),
    *("patch", "perl", "xz-utils", "linux-source-6.12", "qemu-system-x86", "file", "iproute2"),
    "sqlite3",
}
SLURM = {"munge", "slurm-client", "slurmctld", "slurmd"}
# By Debian 12's and 13's lists of their files and dependencies. debhelper depends on man-db.
WITH_SERVICES = {"redis-server", "memcached", "udev", "kmod", "rsync", "debhelper", *SLURM}


class Machine:
    """It has only what the stand-ins were asked to install, and what was unpacked."""

    def __init__(self, folder):
        self.folder = folder
        self.release = DEBIAN
        self.unpacked = set()

    def calls(self):
        path = self.folder / "calls"
        return path.read_text().splitlines() if path.exists() else []

    def installed(self):
        return {name for call in self.calls() for name in call.partition(" install ")[2].split()}

    def set_up_for(self, target):
        recipe = ["make", "--dry-run", "--no-print-directory", target]
        lines = subprocess.check_output(recipe, cwd=PROJECT, env={"PATH": os.defpath}, text=True)
        script, *jobs = lines.splitlines()[0].split()
        assert script == "scripts/setup.sh"
        return set_up(*jobs)


def set_up(*jobs):
    args = make_parser().parse_args(["setup", *jobs])
    return args.verb_main(args)


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, body in STAND_INS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("MACHINE", str(tmp_path))
    made = Machine(tmp_path)
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: made.release)
    return made


@pytest.fixture
def machine(stand_ins, tmp_path, monkeypatch):
    def is_met(need):
        return need.package in stand_ins.installed() | stand_ins.unpacked

    monkeypatch.setattr(Requirement, "is_met", is_met)
    monkeypatch.setattr(unpacking, "unpack", stand_ins.unpacked.update)
    monkeypatch.setattr(host, "LINUX_TARBALL", tmp_path / "linux.tar.xz")
    monkeypatch.delenv("TLBTRAP_LINUX", raising=False)
    monkeypatch.setenv("TLBTRAP_CACHE", str(tmp_path / "cache"))
    return stand_ins


def test_the_demo_gets_only_what_it_uses(machine):
    assert machine.set_up_for("demo") == 0
    assert (machine.installed(), machine.unpacked) == (FOR_DEMO, set())


def test_a_second_set_up_does_and_says_nothing(machine, capfd):
    machine.set_up_for("setup")
    calls, _ = machine.calls(), capfd.readouterr()
    assert machine.set_up_for("setup") == 0
    assert (machine.calls(), capfd.readouterr()) == (calls, ("", ""))


def test_check_gets_neither_qemu_nor_linux(machine):
    machine.set_up_for("check")
    assert "valgrind" in machine.installed()
    assert not machine.installed() & {"qemu-system-x86", "linux-source-6.12"}


def test_the_tests_get_their_servers_and_only_stress_gets_slurm(machine):
    machine.set_up_for("test")
    assert machine.unpacked == {"memcached", "redis-server", "redis-tools", "kmod"}
    assert not [name for name in machine.installed() if "slurm" in name]
    machine.set_up_for("stress")
    assert machine.unpacked >= SLURM


@pytest.mark.parametrize("part", ["PROGRAMS", "BPF", "VALIDATE", "AGILE", "SERVERS"])
def test_the_experiments_get_all_that_their_runs_use(machine, part):
    assert set(host.missing(host.Job.REPRODUCE)) >= set(host.missing(host.Job[part])) != set()


def test_no_target_installs_a_service(machine):
    listing = subprocess.check_output(["make", "-s", "help"], cwd=PROJECT, text=True)
    targets = [line.split()[1] for line in listing.splitlines()]
    assert {"demo", "setup", "stress", "deb"} < set(targets)
    for target in set(targets) - {"help"}:
        assert machine.set_up_for(target) == 0
    assert not machine.installed() & WITH_SERVICES


@pytest.mark.parametrize("release", [UBUNTU, MINT], ids=["ubuntu", "mint"])
def test_ubuntu_gets_its_own_names_and_is_told_where_linux_is(machine, release):
    machine.release = release
    with pytest.raises(
        TlbtrapError, match=r"^no Linux source; download .* https://.*TLBTRAP_LINUX"
    ):
        machine.set_up_for("stress")
    assert machine.installed() > FOR_DEMO - {"linux-source-6.12", "sqlite3"} | {
        "linux-tools-generic"
    }
    assert not machine.installed() & {"linux-source-6.12", "linux-config-6.12", "linux-perf"}


def test_fedora_gets_its_own_names_from_dnf(machine, tmp_path, monkeypatch):
    machine.release = FEDORA
    (tmp_path / "own.tar.xz").touch()
    monkeypatch.setenv("TLBTRAP_LINUX", str(tmp_path / "own.tar.xz"))
    assert machine.set_up_for("demo") == 0
    assert [call.split()[0] for call in machine.calls()] == ["dnf"]
    assert machine.installed() - FOR_DEMO == {
        *("glibc-devel", "glibc-static", "elfutils-libelf-devel", "xz"),
        *("qemu-system-x86-core", "iproute", "sqlite"),
    }


def test_fedora_is_told_of_the_servers_and_of_linux(machine):
    machine.release = FEDORA
    with pytest.raises(TlbtrapError) as failure:
        set_up("servers", "linux")
    assert "dnf install memcached valkey-compat-redis\n" in str(failure.value)
    assert "no Linux source; download " in str(failure.value)
    assert (machine.calls(), machine.unpacked) == ([], set())


def test_another_system_is_told_debians_names(machine):
    machine.release = {"ID": "arch"}
    with pytest.raises(TlbtrapError, match="equivalents of Debian's qemu-system-x86 file iproute2"):
        set_up("vm")
    assert machine.calls() == []


def test_a_debian_that_offers_no_linux_gets_the_rest_and_the_remedy(machine):
    (machine.folder / "no-security-updates").touch()
    with pytest.raises(TlbtrapError, match=r"no Linux source; .* bookworm-security"):
        machine.set_up_for("demo")
    assert machine.installed() == FOR_DEMO - {"linux-source-6.12"}


def test_a_failure_of_apt_names_the_command(machine):
    (machine.folder / "offline").touch()
    with pytest.raises(TlbtrapError, match=r"failed: .*apt-get .* install valgrind$"):
        set_up("validate")


def test_a_misspelt_job_installs_nothing(machine):
    with pytest.raises(TlbtrapError, match="no job 'kernal'; did you mean 'kernel'"):
        set_up("vm", "kernal")
    assert machine.calls() == []


def test_a_job_that_lacks_a_server_names_the_way_without_a_service(machine):
    with pytest.raises(TlbtrapError, match=r"memcached.* -m tlbtrap setup reproduce$"):
        host.require(host.Job.REPRODUCE)


CONTROL = """\
Package: server
Version: 1
Architecture: all
Maintainer: A Developer <developer@example.org>
Depends: adduser, libevent (>= 2.1) | libev, systemd, zlib1g
Description: a server
"""


def test_a_package_is_unpacked_for_its_programs_alone(stand_ins, tmp_path, monkeypatch):
    root = tmp_path / "package"
    files = {
        "DEBIAN/control": CONTROL,
        "DEBIAN/postinst": f"#!/bin/sh\ntouch {tmp_path}/started\n",
        "lib/systemd/system/server.service": "[Service]\n",
        "usr/sbin/some-daemon-wlm": "#!/bin/sh\necho daemon\n",
        "usr/bin/many-names": '#!/bin/sh\necho "${0##*/}"\n',
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for path in root.rglob("*"):
        path.chmod(0o755)
    (root / "usr/bin/an-alias").symlink_to("/usr/bin/many-names")
    (root / "usr/bin/installed-alias").symlink_to("uname")
    (tmp_path / "archive").mkdir()
    subprocess.run(["dpkg-deb", "--build", root, tmp_path / "archive/server.deb"], check=True)
    monkeypatch.setattr(programs, "UNPACKED", tmp_path / "unpacked")

    unpacking.unpack(["server"])

    as_in_the_vm = dict(entry.split("=", 1) for entry in guest.environment(tmp_path))
    script = "some-daemon; an-alias; installed-alias"
    printed = subprocess.check_output(["sh", "-ec", script], env=as_in_the_vm, text=True)
    assert printed.split() == ["daemon", "an-alias", "Linux"]
    assert host.find_program("some-daemon") == tmp_path / "unpacked/bin/some-daemon"
    assert stand_ins.calls()[-1].endswith(" satisfy libevent (>= 2.1) | libev zlib1g")
    assert not stand_ins.installed() and not (tmp_path / "started").exists()
    assert os.listdir(tmp_path / "unpacked") == ["bin"]


def test_set_up_runs_before_pip_has_installed_anything():
    bare = [sys.executable, "-S", "-m", "tlbtrap", "setup", "--help"]
    done = subprocess.run(bare, cwd=PROJECT / "userspace-tools", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
