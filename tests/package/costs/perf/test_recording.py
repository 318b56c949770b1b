"""`tlbtrap counters -o FILE -- CMD`, against a mock perf on mock CPUs, and against the real one."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from tlbtrap import host
from tlbtrap.costs import perf
from tlbtrap.costs.perf import cpu, retired
from tlbtrap.errors import TlbtrapError
from tlbtrap.measure import thp

from .support import DATA, PERF, fixture, needs_perf

OUT = Path("out.csv")


def dtlb(suffix, loads, stores):
    return f"dtlb_load_misses.{suffix}={loads} dtlb_store_misses.{suffix}={stores}"


COMMON = "cycles=8000000 instructions=4000000 branches=600000 dTLB-load-misses=77"
E_CORE = f"{COMMON} {dtlb('walk_completed', 30000, 10000)} mem_uops_retired.all_loads=900000"
HASWELL = f"{E_CORE} {dtlb('walk_duration', 1500000, 500000)} ept.walk_cycles=300000"
SKYLAKE = (
    f"{COMMON} {dtlb('walk_completed', 30000, 10000)} {dtlb('walk_active', 1500000, 500000)} "
    f"{dtlb('walk_pending', 9, 9)} ept.walk_pending=300000 mem_inst_retired.all_loads=900000"
)
ZEN_3 = f"{COMMON} l2_dtlb_misses=40000 ls_dispatch.ld_dispatch=900000"
ZEN_4 = f"{COMMON} ls_l1_d_tlb_miss.all_l2_miss=40000 ls_dispatch.ld_dispatch=900000"
WITHOUT_WALK_CYCLES = {
    "cycles": 8e6,
    "walks": 4e4,
    "instructions": 4e6,
    "branches": 6e5,
    "loads": 9e5,
}
EVERYTHING = WITHOUT_WALK_CYCLES | {"walk_cycles": 2e6}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up a mock CPU and its perf, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perf").symlink_to(DATA / "mock-perf")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(host, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(cpu, "PMUS", tmp_path)
    monkeypatch.setattr(host, "MODULES", tmp_path)

    def set_up(events=SKYLAKE, vendor="GenuineIntel", flags="fpu", files=(), **mock):
        cpuinfo = f"vendor_id\t: {vendor}\nmodel name\t: Mock CPU\nflags\t\t: {flags}\n"
        for name, text in {"cpuinfo": cpuinfo, **dict(files)}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        for name, value in {"events": events, "counters": 6, "log": "log", **mock}.items():
            monkeypatch.setenv(f"MOCK_{name.upper()}", str(value))

    return set_up


def saved_values():
    return perf.quantities(perf.read(OUT)).values


def group_asked_for():
    return re.findall(r"\{(.*)\}", Path("log").read_text())


@pytest.mark.parametrize("events", [HASWELL, SKYLAKE], ids=["haswell", "skylake"])
def test_intel(machine, counters, events):
    machine(events)
    assert counters("-o", OUT, "--", "true") == (0, "", "")
    assert saved_values() == EVERYTHING
    assert all(name.endswith(":u") for name in perf.read(OUT).counts)
    assert perf.read(OUT).configuration is None


@pytest.mark.parametrize("events", [ZEN_3, ZEN_4], ids=["zen3", "zen4"])
def test_amd_has_no_walk_cycles(machine, counters, events):
    machine(events, vendor="AuthenticAMD")
    done = counters("-o", OUT, "--", "true")
    assert saved_values() == WITHOUT_WALK_CYCLES
    assert "AMD CPUs have no event" in done.err and "tlbtrap time -o DIR" in done.err


@pytest.mark.parametrize(("event", "walks"), [("dtlb_walk=40000", 4e4), ("", None)])
def test_arms_l1_refills_are_never_its_walks(machine, counters, event, walks):
    machine(f"{COMMON} {event}", files={"cpuinfo": "CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"})
    assert "Arm CPUs have no event" in counters("-o", OUT, "--", "true").err
    assert saved_values().get("walks") == walks


def test_events_that_a_virtual_pmu_lacks_are_passed_over(machine, counters):
    machine(f"{COMMON} {dtlb('walk_active', '-', '-')} dTLB-store-misses=-", flags="hypervisor")
    done = counters("-o", OUT, "--", "true")
    names = ["cycles:u", "dTLB-load-misses:u", "instructions:u", "branches:u"]
    assert list(perf.read(OUT).counts) == names
    assert perf.read(OUT).fields["machine"] == "virtual"
    assert "virtual machine" in done.err and "--walk-cycles N" in done.err


@pytest.mark.parametrize(("pmu", "events"), [("cpu_core", SKYLAKE), ("cpu_atom", E_CORE)])
def test_a_hybrid_cpu_is_pinned_to_one_type_of_core(machine, counters, pmu, events):
    core = max(os.sched_getaffinity(0))
    cores = {"cpu_core/cpus": "9000-9003", "cpu_atom/cpus": f"0-{core}"}
    machine(events, files=cores | {f"{pmu}/cpus": f"{core},9004-9007"})
    done = counters("-o", OUT, "--", "grep", "Cpus_allowed_list", "/proc/self/status")
    assert done.out.split()[1:] == [str(core)]
    assert f"pinned to {pmu}" in done.err
    assert ("E-cores have no event" in done.err) == (pmu == "cpu_atom")
    assert all(re.fullmatch(f"{pmu}/.*/u", name) for name in perf.read(OUT).counts)


def test_the_fraction_stays_in_one_group_and_a_low_share_is_warned_of(machine, counters):
    machine(counters=3, running="12.00")
    done = counters("-o", OUT, "--", "true")
    walk_cycles = "dtlb_load_misses.walk_active:u,dtlb_store_misses.walk_active:u"
    assert group_asked_for() == [f"cycles:u,{walk_cycles}"]
    assert "instructions:u ran for 12% of the time" in done.err
    assert saved_values() == EVERYTHING


def test_a_group_that_would_never_run_is_not_made(machine, counters):
    machine(counters=2)
    assert "too few counters" in counters("-o", OUT, "--", "true").err
    assert (group_asked_for(), saved_values()) == ([], EVERYTHING)


@pytest.mark.parametrize(
    ("switches", "label"),
    [("Y", "THP+4K"), ("N", "THP+shadow"), ("YY", "THP+4K"), ("YN", "THP+shadow")],
)
def test_a_guest_from_its_host(machine, counters, switches, label):
    paths = "kvm_intel/parameters/ept", "kvm_amd/parameters/npt"
    machine(files={path: f"{value}\n" for path, value in zip(paths, switches, strict=False)})
    counters("-o", OUT, "--guest", "--pages", "4K", "--guest-pages", "THP", "--", "true")
    nested = {"cycles": 16e6, "hypervisor_cycles": 8e6, "walk_cycles": 2.3e6}
    assert saved_values() == EVERYTHING | nested
    assert perf.read(OUT).configuration == label


@pytest.mark.parametrize(
    ("mock", "cause"),
    [
        ({"events": "cycles=-"}, "has no PMU"),
        ({"events": "cycles=0"}, "has no PMU"),
        ({"error": "Consider adjusting /proc/sys/kernel/perf_event_paranoid"}, "CAP_PERFMON"),
        ({"error": "perf not found for kernel 6.8"}, "perf not found for kernel 6.8"),
    ],
)
def test_without_counters_the_command_is_not_run(machine, counters, mock, cause):
    machine(**mock)
    done = counters("-o", OUT, "--", "echo", "ran")
    assert (done.status, done.out, OUT.exists()) == (1, "", False)
    assert cause in done.err and "tlbtrap time -o DIR" in done.err


def test_only_perf_gets_another_environment(machine, counters, monkeypatch):
    machine()
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("odd.name", "kept")
    monkeypatch.delenv("PREFIX", raising=False)
    done = counters("-o", OUT, "--", "printenv", "LC_ALL", "PATH", "odd.name", "PREFIX")
    assert done.out == f"C.UTF-8\n{os.environ['PATH']}\nkept\n"
    assert Path("log").read_text().startswith("C ")


def test_streams_arguments_and_status_pass_through(machine, counters):
    machine()
    command = ["sh", "-c", 'printf "[%s]" "$@"; echo e >&2; exit 7', "\udcff", "--", "", "-o\n%41,"]
    done = counters("-o", OUT, "--", *command)
    assert (done.status, done.out) == (7, "[--][][-o\n%41,]")
    assert done.err.startswith("e\n") and "ended with status 7" in done.err
    assert perf.read(OUT).command == shlex.join(command)


def test_the_file_is_still_version_1(machine, counters):
    machine(running="50.00")
    done = counters("-o", OUT, "--pages", "4k", "--", "sh", "-c", ': "50%,\nor so"')
    assert (done.status, OUT.read_text()) == (0, fixture("counters-v1.csv"))


@pytest.mark.parametrize(("size", "enabled"), [("4K", "0"), ("THP", "1")])
def test_the_page_size_reaches_the_command(machine, counters, size, enabled):
    machine()
    done = counters("-o", OUT, "--pages", size, "--", "grep", "THP_enabled", "/proc/self/status")
    assert done.out.split() == ["THP_enabled:", enabled]


@pytest.mark.parametrize(
    ("options", "flags", "huge", "label", "message"),
    [
        ("--pages THP", "fpu", 100, "THP", ""),
        ("--pages THP", "fpu", 10, "THP", "only 10% of the anonymous memory"),
        ("--pages THP", "fpu", 0, None, "huge pages were not used"),
        ("--pages 4K", "fpu", 10, None, "the program had huge pages"),
        ("--pages 4K", "hypervisor", 0, None, "takes --host-pages"),
        ("--pages 4K --host-pages 2m", "hypervisor", 0, "4K+THP", ""),
        ("--pages 4K --guest", "fpu", 0, None, "takes --guest-pages"),
    ],
)
def test_the_label_is_true(machine, counters, monkeypatch, options, flags, huge, label, message):
    machine(flags=flags)
    usage = thp.Usage(100 << 20, 100 << 20, huge << 20)
    monkeypatch.setattr(thp, "watch", lambda *_, **__: nullcontext(thp.Peak(usage, usage)))
    assert message in counters("-o", OUT, *options.split(), "--", "true").err
    assert perf.read(OUT).configuration == label


def test_counts_that_cannot_be_saved_are_printed(machine, counters):
    machine()
    done = counters("-o", OUT, "--", "touch", OUT)
    assert (done.status, OUT.read_text()) == (1, "")
    assert "8000000,,cycles:u" in done.err and "cannot write out.csv" in done.err


@needs_perf
@pytest.mark.skipif(any(cpu.PMUS.glob("cpu*")), reason="this machine has a PMU")
def test_the_real_perf_without_a_pmu(counters, tmp_path):
    done = counters("-o", tmp_path / OUT, "--", "echo", "ran")
    assert (done.status, done.out, list(tmp_path.iterdir())) == (1, "", [])
    assert "has no PMU" in done.err and "--walk-cycles N" in done.err


@needs_perf
@pytest.mark.skipif(any(cpu.PMUS.glob("cpu_*")), reason="the stand-in knows no hybrid names")
def test_the_real_perf_keeps_its_counts_when_we_are_told_to_stop(tmp_path):
    """Page faults stand in for every event."""
    (tmp_path / "perf").write_text(
        "#!/bin/bash\n"
        """events=$(sed -E "s|[a-z_.]+:u|software/config=2,name='&'/u|g" <<<"$7")\n"""
        f'exec {PERF} "${{@:1:6}}" "$events" "${{@:8}}"\n'
    )
    (tmp_path / "perf").chmod(0o755)
    command = ["sh", "-c", 'read word; echo "$word"; exec sleep 60']
    with subprocess.Popen(
        [sys.executable, "-m", "tlbtrap", "counters", "-o", tmp_path / OUT, "--", *command],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        process.stdin.write(b"ready\n")
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    found = perf.quantities(perf.read(tmp_path / OUT)).values
    assert found["walk_cycles"] == 2 * found["cycles"] > 0


@pytest.mark.parametrize("family", ["mem_inst_retired", "mem_uops_retired"])
def test_retired_misses_are_those_of_loads_and_stores(machine, family):
    machine(f"{SKYLAKE} {family}.stlb_miss_loads=700 {family}.stlb_miss_stores=40")
    assert retired.count(["true"]) == 740


def test_speculative_walks_do_not_stand_in_for_retired_misses(machine):
    machine(ZEN_4)
    with pytest.raises(TlbtrapError, match="no event for retired misses"):
        retired.count(["true"])
