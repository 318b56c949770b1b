"""`tlbtrap build --deb`, and the commands of docs/installing.md on the kernel that it packs."""

import gzip
import lzma
import re
import subprocess
from pathlib import Path

import pytest

from tlbtrap import details
from tlbtrap.build import Kernel, config
from tlbtrap.build.files import PROJECT
from tlbtrap.build.packages import MAX_CONFIG_BYTES, read_machine_config
from tlbtrap.policies import THP_SWITCH
from tlbtrap.vm import Vm, VmOptions
from tools.support import GUPS, assert_refused, tlbtrap

DEBIANS = Path("/usr/src/linux-config-6.12/config.amd64_none_amd64.xz")
SAMPLE = """\
# Automatically generated file; DO NOT EDIT.

CONFIG_X86_64=y
# CONFIG_KSM is not set
CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/theirs.pem"
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config", SAMPLE.encode()),
        ("config", SAMPLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("config.gz", gzip.compress(SAMPLE.encode(), mtime=0)),
    ],
    ids=["plain", "from Windows", "from /proc"],
)
def test_a_machines_configuration_is_read_less_its_keys(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    read = read_machine_config(tmp_path / name)
    assert config.render(read) == "CONFIG_X86_64=y\nCONFIG_KSM=n\n"


BAD_FILES = {
    "x86-64": ("config", b"CONFIG_ARM64=y\n"),
    "config:2": ("config", b"CONFIG_X86_64=y\nKSM on\n"),
    "neither text": ("config", lzma.compress(SAMPLE.encode())),
    "whole .gz": ("config.gz", gzip.compress(SAMPLE.encode())[:-9]),
    "over 4 MiB": ("config.gz", gzip.compress(b"\n" * (MAX_CONFIG_BYTES + 1))),
}


@pytest.mark.parametrize("reason", BAD_FILES)
def test_any_other_file_is_refused_before_the_build(tmp_path, reason):
    name, content = BAD_FILES[reason]
    (tmp_path / name).write_bytes(content)
    done = tlbtrap("build", "--deb", tmp_path / "dist", "--config", tmp_path / name)
    assert_refused(done, reason)
    assert not (tmp_path / "dist").exists()


def debians_config_for_the_vm():
    """Without its modules, which would take hours; with the VM's devices built in."""
    lines = lzma.decompress(DEBIANS.read_bytes()).decode().replace("=m\n", "=n\n")
    wanted = re.compile("9P|VIRTIO|OVERLAY|NETWORK_FILESYSTEMS|DEVTMPFS")
    ours = {
        name: one for name, one in config.read_settings("default").items() if wanted.search(name)
    }
    # As modules, so that KVM's part of the series is built that way too.
    return f"{lines}{config.render(ours)}CONFIG_KVM=m\nCONFIG_KVM_AMD=m\nCONFIG_KVM_INTEL=m\n"


def commands_under(heading):
    section = (PROJECT / "docs/installing.md").read_text().split(f"\n## {heading}\n")[1]
    return "\n".join(re.findall(r"^    (.+)", section.split("\n## ")[0], re.MULTILINE))


# The VM's root is read-only, so the packages go into a copy of it that is kept in memory.
WRITABLE_ROOT = """
mkdir /run/upper /run/work /run/root
mount -t overlay -o lowerdir=/,upperdir=/run/upper,workdir=/run/work overlay /run/root
for folder in /proc /sys /dev /tmp "$PWD"; do mount --bind "$folder" "/run/root$folder"; done
"""
# A real machine has this package. Here set-up may only have unpacked its programs.
DECLARE_KMOD = """
! dpkg --status kmod 2>/dev/null | grep -q 'ok installed' || exit 0
mkdir -p /run/kmod/DEBIAN
printf 'Package: kmod\\nVersion: 1\\nArchitecture: all\\n' >/run/kmod/DEBIAN/control
dpkg-deb --build /run/kmod && dpkg --install /run/kmod.deb
"""


@pytest.mark.long
@pytest.mark.vm
def test_the_packaged_kernel_boots_and_the_guide_installs_and_removes_it(tmp_path):
    (tmp_path / "config").write_text(debians_config_for_the_vm())
    built = tlbtrap("build", "--deb=dist", "--config=config", cwd=tmp_path, timeout=None)
    assert built.returncode == 0, built.stderr
    image = tmp_path / built.stdout.decode().splitlines()[0]
    subprocess.run(["dpkg-deb", "--extract", image, tmp_path / "image"], check=True)
    (vmlinuz,) = (tmp_path / "image/boot").glob("vmlinuz-*")
    release = vmlinuz.name.removeprefix("vmlinuz-")

    # One CPU, as Debian's kernel patches its running code: see default.config.
    with Vm(VmOptions(cpus=1), tmp_path, kernel=Kernel(vmlinuz.parent, vmlinuz, None, {})) as vm:

        def shell(script, *prefix):
            done = vm.run([*prefix, "sh", "-ec", script], timeout=3600)
            assert done.returncode == 0, done.stderr
            return done.stdout.decode()

        def as_root(script):
            return shell(script, "chroot", "/run/root", "env", "-C", tmp_path)

        assert shell("uname -r").strip() == release
        shell(WRITABLE_ROOT)
        as_root(DECLARE_KMOD)
        leftovers = f"ls -d /boot/*{release}* /usr/src/*{release} /lib/modules/{release} || true"

        as_root(commands_under("Installing the packages"))
        assert f"/boot/vmlinuz-{release}" in as_root(leftovers)
        # Debian gives huge pages unasked, and the table would fit in the TLB.
        shell(f"echo never >{THP_SWITCH}")
        measure = f"tlbtrap-measure --paging=ca --output=/run/counts -- {' '.join(GUPS)}"
        counts = details.parse_report(shell(f"{measure} >/dev/null; cat /run/counts"))[1]
        assert counts["range.hits"] > counts["tlb.walks"] / 2 > 30_000

        as_root(commands_under("Removing the packages"))
        assert as_root(leftovers) == ""
