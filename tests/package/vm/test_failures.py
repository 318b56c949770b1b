"""A VM that fails says why, keeps its console log, and stops. Each test costs a boot."""

import pytest

from tlbtrap.vm import Vm, VmError, VmOptions, link
from tlbtrap.vm.errors import VmTimeout

pytestmark = pytest.mark.vm


@pytest.fixture
def fails(tmp_path, monkeypatch):
    """Run a script in a VM of its own, expect a VmError, and return the console log's text."""

    def run(script, cause, timeout=120, hang_seconds=link.HANG_SECONDS, **options):
        vm = Vm(VmOptions(memory="512M", cpus=1, timeout=timeout, **options), tmp_path)
        with pytest.raises(VmError, match=cause) as failure, vm:
            # Not before, as the steps of a boot send no heartbeat, and may be slow.
            monkeypatch.setattr(link, "HANG_SECONDS", hang_seconds)
            vm.run(["sh", "-c", script])
        assert not vm.running
        # Only a timeout leaves counts that may be kept.
        assert isinstance(failure.value, VmTimeout) == ("timed out" in cause)
        [message] = str(failure.value).splitlines()
        assert str(vm.console_log) in message
        log = vm.console_log.read_text()
        vm.console_log.unlink()
        return log

    return run


def test_panic(fails):
    log = fails("echo c >/proc/sysrq-trigger", "Kernel panic - not syncing: sysrq triggered crash")
    assert "Call Trace" in log


def test_a_warning_at_shutdown(tmp_path):
    with Vm(VmOptions(memory="512M", cpus=1), tmp_path) as vm:
        # The kernel holds an unfinished line back until its next message: its farewell.
        vm.run(["sh", "-c", "printf '<4>WARNING: at the very end' >/dev/kmsg"])
        with pytest.raises(VmError, match="WARNING: at the very end"):
            vm.stop()
    vm.console_log.unlink()


def test_hang(fails):
    fails("kill -STOP $PPID", "the guest hangs", hang_seconds=5)


def test_a_silent_command_times_out_and_is_not_taken_for_a_hang(fails, tmp_path):
    fails("exec >out; echo so far; sleep 1000", "timed out after 7 seconds", 7, hang_seconds=5)
    assert (tmp_path / "out").read_text() == "so far\n"


def test_qemu_refuses(fails):
    fails("true", "QEMU failed: .*no-such-cpu", qemu_cpu="no-such-cpu")


def test_the_boot_fails(fails):
    fails("true", "Kernel panic .* Unable to mount root fs", boot_args=("rootfstype=none",))


def test_the_module_refuses(fails):
    cause = "cannot load tlbtrap.ko: .*tlbtrap is blacklisted"
    fails("true", cause, boot_args=("module_blacklist=tlbtrap",))


def test_a_warning_fails_its_command_and_the_shared_vm_boots_again(vm):
    with pytest.raises(VmError, match="the guest kernel failed: WARNING: on purpose"):
        vm.run(["sh", "-c", "echo '<4>WARNING: on purpose' >/dev/kmsg"])
    vm.console_log.unlink()
    assert vm.run(["true"]).returncode == 0
