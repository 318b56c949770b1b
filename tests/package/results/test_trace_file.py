"""DIR/trace.bin appears whole or not at all, and never replaces another."""

import os
from pathlib import Path

import pytest

from tlbtrap.errors import TlbtrapError
from tlbtrap.results import result, trace_file
from tools.support import sample_result


def test_a_trace_appears_with_its_result_and_leaves_no_draft(tmp_path):
    folder = tmp_path / "new" / "out"
    with trace_file.draft_for(folder, wanted=True) as draft:
        draft.write_bytes(b"trace")
        assert not folder.parent.exists()
        trace_file.save(sample_result(), draft, folder)
    assert os.listdir(tmp_path) == ["new"]
    assert sorted(os.listdir(folder)) == ["result.json", "trace.bin"]
    assert (folder / "trace.bin").read_bytes() == b"trace"


def test_a_failed_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), trace_file.draft_for(tmp_path, wanted=True) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert os.listdir(tmp_path) == []


def test_a_late_rival_is_kept_and_so_is_the_run(tmp_path):
    with (
        pytest.raises(TlbtrapError, match="File exists") as failure,
        trace_file.draft_for(tmp_path, wanted=True) as draft,
    ):
        draft.write_bytes(b"ours")
        (tmp_path / "trace.bin").write_bytes(b"theirs")
        trace_file.save(sample_result(), draft, tmp_path)

    rescue = Path(str(failure.value).split()[-1])
    assert (tmp_path / "trace.bin").read_bytes() == b"theirs"
    assert not (tmp_path / "result.json").exists()
    assert (rescue / "trace.bin").read_bytes() == b"ours"
    assert result.load(rescue) == sample_result()
