"""Only the walks of a TLB that is known to be real are called measured."""

from dataclasses import replace

import pytest

from tlbtrap.report import count_table
from tlbtrap.results import real_tlb, result
from tools.support import assert_refused, sample_result, tlbtrap


def hardware_result(dimensions, config):
    sample = sample_result(engine="hardware", dimensions=dimensions)
    return replace(sample, provenance=sample.provenance | real_tlb.provenance_of_probe(config))


@pytest.mark.parametrize(
    ("dimensions", "config", "is_real"),
    [
        (None, {"probe": "passed"}, True),
        (1, {"probe": "passed"}, True),
        (None, {"probe": "skipped"}, False),
        (2, {"probe": "skipped"}, False),
        # From before there was a probe.
        (None, {}, True),
        (2, {}, True),
        (1, {}, False),
    ],
)
def test_the_label_of_a_stored_result(tmp_path, dimensions, config, is_real):
    result.save(hardware_result(dimensions, config), tmp_path / "out")
    stored = result.load(tmp_path / "out")
    assert count_table.walks_meaning([stored]).startswith("Measured on the real TLB") == is_real
    assert ("measured" in count_table.walks_meaning([stored, sample_result()])) == is_real
    assert count_table.setups([stored])[0].startswith("The real TLB") == is_real
    assert any("real one" in gap for gap in stored.gaps()) != is_real


def test_shadow_paging_is_refused_before_any_boot(tmp_path):
    done = tlbtrap("run", "--shadow", "--engine=hardware", "-o", "out", "--", "true", cwd=tmp_path)
    assert_refused(done, "needs a real TLB", 2)
