"""A user other than root, in the guest."""

import os

import pytest

from tlbtrap.vm import HostOptions, VmOptions, create_vm

AS_NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
# Root owns the working directory and those above it, and pytest closes them to all others.
FOLDERS = "/tmp", "/var/tmp", "/dev/shm", "/run/lock", "."
WORK = """
for folder in "$@" "$(pwd -P)"; do
    mkdir -m 700 "$folder/own"
    echo a >"$folder/own/file"; echo b >>"$folder/own/file"
    test -O "$folder/own/file"
    rm -r "$folder/own"
done
echo kept >first; chmod 640 first; touch -d @1000 first; cp -p first by-nobody; rm first
echo out >/dev/stdout; echo err >/dev/stderr
"""


def assert_nobody_can_work(vm):
    done = vm.run([*AS_NOBODY, "sh", "-ec", WORK, "sh", *FOLDERS])
    assert (done.returncode, done.stdout, done.stderr) == (0, b"out\n", b"err\n")
    file = vm.cwd / "by-nobody"
    status = file.stat()
    assert (status.st_uid, status.st_mode & 0o777, status.st_mtime) == (os.geteuid(), 0o640, 1000)
    assert file.read_text() == "kept\n"


def test_any_user_can_write_where_root_can(vm):
    assert_nobody_can_work(vm)


def test_modes_and_owners_hold_otherwise(vm):
    script = f"""
        : >read-only; chmod 444 read-only; : >/tmp/roots
        {" ".join(AS_NOBODY)} sh -c '
            echo >read-only && echo written
            chown 1 read-only && echo given away
            rm -f /tmp/roots && echo removed
            : >/run/file && echo created'
        rm read-only /tmp/roots"""
    done = vm.run(["sh", "-c", script])
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (0, b"", 4)


@pytest.mark.vm
@pytest.mark.long
@pytest.mark.parametrize("shadow", [False, True], ids=["nested", "shadow"])
def test_in_a_guest_of_a_guest(tmp_path, shadow):
    host = HostOptions(memory="1G", shadow=shadow, disclose=not shadow)
    with create_vm(VmOptions(memory="256M", cpus=1, host=host, timeout=900), tmp_path) as vm:
        assert_nobody_can_work(vm)
