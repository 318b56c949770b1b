"""T_ideal is a time with huge pages, or there is none."""

import pytest

from tlbtrap import pages
from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.catalogue import definitions
from tlbtrap.experiments.catalogue.records import Findings
from tlbtrap.experiments.instruments import timed
from tlbtrap.measure import thp


def test_a_machine_that_gives_no_huge_pages_is_refused(monkeypatch):
    refusing = thp.launcher(pages.BASE)
    monkeypatch.setattr(thp, "launcher", lambda _: refusing)
    with pytest.raises(TlbtrapError, match="no workload got huge pages"):
        timed.ideal_time(definitions.runs()["agile-ideal"].sizes["quick"], Findings())
