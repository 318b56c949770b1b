"""A sweep on a real Slurm of one node, whose daemons listen on loopback."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from package.experiments.sweep.support import HEAD, results, runs, workload
from tlbtrap import host
from tools.support import tlbtrap

pytestmark = [pytest.mark.long, pytest.mark.vm]

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=small Nodes=node Default=YES
"""
START_SECONDS = 120


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as b:
        return [server.getsockname()[1] for server in (one, b)]


def wait_for(condition):
    deadline = time.monotonic() + START_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not start"
        time.sleep(0.2)


@pytest.fixture(scope="module")
def cluster():
    """The environment of its users."""
    with ExitStack() as stack:
        # A socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        name = socket.gethostname().partition(".")[0]
        text = CONFIGURATION.format(
            host=name, ports=free_ports(), user=getpass.getuser(), folder=folder
        )
        (folder / "slurm.conf").write_text(text)
        # Newer versions want to manage the machine's cgroups. Older ones lack this switch.
        version = subprocess.check_output([host.find_program("slurmd"), "-V"], text=True)
        if int(version.split()[-1].partition(".")[0]) >= 24:
            (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        environment = os.environ | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": os.pathsep.join(host.search_path()),
        }

        def start(program, *arguments):
            daemon = subprocess.Popen([host.find_program(program), *arguments], env=environment)
            stack.enter_context(daemon)
            stack.callback(daemon.terminate)

        files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        wait_for((folder / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node", "-d", host.find_program("slurmstepd"))
        state = ["sinfo", "--noheader", "--format=%t"]
        wait_for(
            lambda: subprocess.run(state, env=environment, capture_output=True).stdout == b"idle\n"
        )
        yield environment


def test_the_same_file_runs_there_with_one_job_for_each_run(cluster, tmp_path):
    file = tmp_path / "s.toml"
    good = workload("good")
    file.write_text(f"{HEAD}[workloads]\n{workload('bad', 'false')}{good}[slurm]\nminutes = 10")
    done = tlbtrap("sweep", file, "--slurm", env=cluster)
    assert done.returncode == 1 and b"spot.1: FAILED: run ended with 1" in done.stderr
    assert runs(tmp_path) == ["bad", "good"]
    assert [one.counters["tlb.walks"] > 1000 for one in results(tmp_path / "s.out").values()] == [
        True
    ] * 2
    jobs = ["squeue", "--noheader", "--array", "--states=all", "--format=%j %T %C %m %l"]
    assert subprocess.check_output(jobs, env=cluster) == b"tlbtrap COMPLETED 1 1G 10:00\n" * 2


def test_a_refusal_is_passed_on(cluster, tmp_path):
    (tmp_path / "s.toml").write_text(f'[workloads]\n{workload("a")}[slurm]\npartition = "large"')
    done = tlbtrap("sweep", tmp_path / "s.toml", "--slurm", env=cluster)
    assert done.returncode == 1 and b"invalid partition" in done.stderr
    assert b"Traceback" not in done.stderr


def test_an_experiment_runs_there_too(cluster, tmp_path):
    done = tlbtrap("reproduce", "contiguitas-13", "--slurm", cwd=tmp_path, env=cluster)
    assert done.returncode == 0 and b"34,880" in done.stdout
    assert any((tmp_path / "reproduced/quick/.slurm").glob("*_submission.sh"))
