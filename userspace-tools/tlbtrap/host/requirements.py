"""Lists the system packages that each job needs, and checks which of them are missing."""

import sys
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from tlbtrap.errors import TlbtrapError
from tlbtrap.host import programs
from tlbtrap.host.distribution import Family, family, install_advice

LIBRARY_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")


class Job(Enum):
    TOOLS = "build the tools"
    BPF = "build the BPF tools"
    KERNEL = "build the kernel"
    VM = "run the VM"
    DEMO = "run the demo's program"
    PROGRAMS = "run liblinear and xz"
    BENCH = "run the benchmarks' large programs"
    SERVERS = "run redis and memcached"
    MODULES = "load modules by hand"
    AGILE = "trace shadow paging"
    VALIDATE = "compare with cachegrind"
    REPRODUCE = "run the papers' experiments"
    DEB = "build Debian packages"
    PATCHES = "work on the patches"
    CHECK = "run the tests that need no VM"
    TEST = "run the tests in the VM"
    STRESS = "run the long tests"
    FUZZ = "run the fuzzers"
    LINT = "run the linters"

    @property
    def word(self) -> str:
        """The job's name on the command line."""
        return self.name.lower()


class Requirement(NamedTuple):
    # What shows that the package is there: a program's name, or a glob of absolute paths or of a
    # library's file name.
    evidence: str
    jobs: tuple[Job, ...]
    debian: str
    # The package's names on Fedora and Ubuntu. None means Debian's name, and "" means that there is
    # no such package.
    fedora: str | None = None
    ubuntu: str | None = None
    # Whether the package, or a dependency, has a service or a timer. Set-up never
    # installs such a package.
    brings_service: bool = False

    @property
    def package(self) -> str:
        """The package's name on this machine."""
        name = {Family.FEDORA: self.fedora, Family.UBUNTU: self.ubuntu}.get(family())
        return self.debian if name is None else name

    def is_met(self) -> bool:
        if self.evidence.startswith("/"):
            return any(Path("/").glob(self.evidence[1:]))
        if self.evidence.endswith(".a") or ".so" in self.evidence:
            return any(any(Path(folder).glob(self.evidence)) for folder in LIBRARY_FOLDERS)
        return programs.find_program(self.evidence) is not None


def _service(evidence: str, jobs: tuple[Job, ...], debian: str, fedora: str) -> Requirement:
    return Requirement(evidence, jobs, debian, fedora, brings_service=True)


_COMPILE = (Job.TOOLS, Job.KERNEL)
_BPF = (Job.BPF, Job.REPRODUCE)
_SERVE = (Job.SERVERS, Job.REPRODUCE, Job.TEST)
_LIBFUZZER = "/usr/lib/clang/*/lib/*/libclang_rt.fuzzer*.a"

BINUTILS = Requirement("c++filt", _COMPILE, "binutils")
GCC = Requirement("gcc", _COMPILE, "gcc")
GIT = Requirement("git", (Job.PATCHES, Job.CHECK, Job.LINT), "git")
PERF = Requirement("perf", (Job.CHECK,), "linux-perf", "perf", "linux-tools-generic")
QEMU = Requirement("qemu-system-x86_64", (Job.VM,), "qemu-system-x86", "qemu-system-x86-core")
STATIC_LIBC = Requirement("libc.a", (Job.TOOLS,), "libc6-dev", "glibc-static")

REQUIREMENTS = (
    GCC,
    BINUTILS,
    Requirement("make", _COMPILE, "make"),
    Requirement("/usr/include/stdio.h", _COMPILE, "libc6-dev", "glibc-devel"),
    STATIC_LIBC,
    Requirement("bc", (Job.KERNEL,), "bc"),
    Requirement("bison", (Job.KERNEL,), "bison"),
    Requirement("cmp", (Job.KERNEL,), "diffutils"),
    Requirement("flex", (Job.KERNEL,), "flex"),
    Requirement("/usr/include/gelf.h", (Job.KERNEL, *_BPF), "libelf-dev", "elfutils-libelf-devel"),
    Requirement("patch", (Job.KERNEL,), "patch"),
    Requirement("perl", (Job.KERNEL, Job.LINT), "perl"),
    Requirement("xz", (Job.KERNEL, Job.PROGRAMS, Job.BENCH, Job.REPRODUCE), "xz-utils", "xz"),
    Requirement("clang", (*_BPF, Job.FUZZ), "clang"),
    Requirement("/usr/include/bpf/libbpf.h", _BPF, "libbpf-dev", "libbpf-devel"),
    QEMU,
    # virtme-ng reads the kernel's version with file, and brings up the loopback device with ip.
    Requirement("file", (Job.VM,), "file"),
    Requirement("ip", (Job.VM,), "iproute2", "iproute"),
    Requirement(
        "liblinear-train",
        (Job.PROGRAMS, Job.REPRODUCE, Job.CHECK),
        "liblinear-tools",
        "liblinear-cli",
    ),
    Requirement("sqlite3", (Job.DEMO, Job.BENCH), "sqlite3", "sqlite"),
    Requirement("gpmetis", (Job.BENCH,), "metis"),
    Requirement("mawk", (Job.BENCH,), "mawk"),
    Requirement("java", (Job.BENCH,), "default-jre-headless", "java-latest-openjdk-headless"),
    Requirement("/usr/share/java/h2.jar", (Job.BENCH,), "libh2-java", ""),
    _service("memcached", _SERVE, "memcached", "memcached"),
    _service("redis-server", _SERVE, "redis-server", "valkey-compat-redis"),
    # redis-tools has no service, but adds a user. Debian's redis-server is a link to
    # one of its programs.
    _service("redis-check-rdb", _SERVE, "redis-tools", "valkey-compat-redis"),
    _service("insmod", (Job.MODULES, Job.TEST, Job.DEB), "kmod", "kmod"),
    Requirement("trace-cmd", (Job.AGILE, Job.REPRODUCE, Job.TEST), "trace-cmd"),
    Requirement("valgrind", (Job.VALIDATE, Job.REPRODUCE, Job.CHECK), "valgrind"),
    GIT,
    PERF,
    Requirement("g++", (Job.CHECK,), "g++", "gcc-c++"),
    Requirement("libasan.so.*", (Job.CHECK,), "gcc", "libasan"),
    Requirement("libubsan.so.*", (Job.CHECK,), "gcc", "libubsan"),
    Requirement("stress-ng", (Job.TEST,), "stress-ng"),
    Requirement(_LIBFUZZER, (Job.FUZZ,), "libclang-rt-dev", "compiler-rt"),
    Requirement("sparse", (Job.LINT,), "sparse"),
    Requirement("/usr/include/sys/capability.h", (Job.STRESS,), "libcap-dev", "libcap-devel"),
    Requirement("/usr/include/numa.h", (Job.STRESS,), "libnuma-dev", "numactl-devel"),
    Requirement("/usr/src/linux-config-6.12/*", (Job.STRESS,), "linux-config-6.12", "", ""),
    _service("munged", (Job.STRESS,), "munge", "munge"),
    _service("sbatch", (Job.STRESS,), "slurm-client", "slurm"),
    _service("slurmctld", (Job.STRESS,), "slurmctld", "slurm-slurmctld"),
    _service("slurmd", (Job.STRESS,), "slurmd", "slurm-slurmd"),
    # Slurm's plugins depend on this program. Left to choose, apt would install all of
    # systemd for it.
    Requirement("systemd-sysusers", (Job.STRESS,), "systemd-standalone-sysusers", ""),
    Requirement("slurm*/libslurmfull.so", (Job.STRESS,), "slurm-wlm-basic-plugins", ""),
    Requirement("cpio", (Job.DEB,), "cpio"),
    Requirement("dpkg-buildpackage", (Job.DEB,), "dpkg-dev"),
    Requirement("/usr/include/openssl/ssl.h", (Job.DEB,), "libssl-dev", "openssl-devel"),
    _service("dh_builddeb", (Job.DEB,), "debhelper", "debhelper"),
    _service("rsync", (Job.DEB,), "rsync", "rsync"),
)


def missing(*jobs: Job) -> list[Requirement]:
    """Returns the jobs' unmet requirements, except those with no package in this distribution."""
    wanted = [need for need in REQUIREMENTS if set(need.jobs) & set(jobs)]
    return [need for need in wanted if need.package and not need.is_met()]


def describe_missing(needs: Sequence[Requirement]) -> str:
    names = ", ".join(need.evidence for need in needs)
    return f"{names} not found; {install_advice(need.package for need in needs)}"


def shortfall(job: Job) -> str | None:
    """Returns what the job lacks and how to get it, or None if it lacks nothing."""
    needs = missing(job)
    if not needs:
        return None
    if family().uses_apt and any(need.brings_service for need in needs):
        names = ", ".join(need.evidence for need in needs)
        return f"{names} not found; run: {sys.executable} -m tlbtrap setup {job.word}"
    return describe_missing(needs)


def require(job: Job) -> None:
    if lacking := shortfall(job):
        raise TlbtrapError(f"cannot {job.value}: {lacking}")
