"""What the user is told of each point that fails, with shell commands for tasks."""

import pytest

from tlbtrap.experiments.scheduling import local, making
from tlbtrap.experiments.scheduling.plan import Group, Task
from tlbtrap.experiments.scheduling.scheduler import NO_VM, Needs

ROOM = Needs(2, 1 << 20)


@pytest.fixture
def task(tmp_path):
    """A task is done if its script has made a file of its name."""

    def make(name, script):
        command = "sh", "-c", f'cd "$0"; {script}', str(tmp_path)
        return Task(name, command, tmp_path / f"logs/{name}.log", (tmp_path / name).exists)

    return make


def outcomes(capsys, *groups):
    making.make(groups, ROOM)
    return dict(
        line.split(" ", 1)[1].split(": ", 1) for line in capsys.readouterr().err.splitlines()
    )


def test_a_failed_run_takes_its_replays_along_and_spares_other_runs(task, tmp_path, capsys):
    bad = [task("a", "echo tlbtrap: no memory"), task("b", "touch b")]
    good = [task("c", "touch c trace"), task("d", "touch d")]
    found = outcomes(
        capsys, Group(NO_VM, bad, tmp_path / "no"), Group(NO_VM, good, tmp_path / "trace")
    )
    assert found == {
        "a": "FAILED: no memory",
        "b": "FAILED: it has no recording, as a failed",
        "c": "done",
        "d": "done",
    }


def test_a_log_keeps_what_others_wrote_but_their_complaint_is_not_repeated(task, capsys):
    outcomes(capsys, Group(NO_VM, [task("a", "echo tlbtrap: no memory")]))
    killed = task("a", "kill -9 $$")
    assert outcomes(capsys, Group(NO_VM, [killed])) == {
        "a": "FAILED: it was killed, or never started"
    }
    assert killed.log.read_text() == "tlbtrap: no memory\n"


def test_a_replay_that_is_cut_off_does_not_blame_a_run_that_succeeded(
    task, tmp_path, capsys, monkeypatch
):
    def out_of_time(groups, _room, report):
        (tmp_path / "a").touch()
        for one in groups[0].tasks:
            report(one)

    monkeypatch.setattr(local, "run", out_of_time)
    found = outcomes(capsys, Group(NO_VM, [task("a", ""), task("b", "")], tmp_path / "a"))
    assert found == {"a": "done", "b": "FAILED: it was killed, or never started"}
