"""Stress tests of trapping, on the debug kernel: see docs/contributing.md."""

import pytest

pytest.register_assert_rewrite("stress.machine", "stress.rdb")
