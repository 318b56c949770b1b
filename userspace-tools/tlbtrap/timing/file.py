"""timing.json: how it is written and read. See docs/timing.md."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tlbtrap.measure.thp import Usage
from tlbtrap.storage import fields, new_file, stored
from tlbtrap.timing.record import LEAST_RUNS, MOST_RUNS, SIDES, Run, Timing, Trapped, WarmUp

FILE_NAME = "timing.json"
MAX_BYTES = 16 << 20
FORMAT = stored.Format("tlbtrap-timing", 1, FILE_NAME, MAX_BYTES)

_MOST_SECONDS = 1e9
_MOST_MHZ = 1e6


def save(timing: Timing, folder: Path) -> None:
    """If the file cannot be written its content is printed: it may be hours' work."""
    document = {
        **FORMAT.head(),
        "command": timing.command,
        "cpu": timing.cpu,
        "mhz": timing.mhz,
        "thp_mode": timing.thp_mode,
        "provenance": timing.provenance,
        "sides": {label: _side(timing, label) for label in SIDES},
    }
    content = f"{json.dumps(document, indent=2)}\n".encode()
    new_file.write_or_show(folder / FILE_NAME, content, "the timing is", json.dumps(document))


def _side(timing: Timing, label: str) -> dict[str, Any]:
    warm_up = timing.warm_ups[label]
    return {
        "warm_up": asdict(warm_up) | {"peak": warm_up.peak._asdict()},
        "runs": [asdict(run) for run in timing.runs[label]],
        "trapped": asdict(timing.trapped[label]),
    }


def load(source: Path) -> Timing:
    """Read a timing's folder or its file. Fields that a later tlbtrap added are passed over."""
    return stored.load(source, FORMAT, _timing)


def _timing(document: dict[str, Any]) -> Timing:
    sides = {label: _object(_object(document, "sides"), label) for label in SIDES}
    runs = {label: list(map(_run, fields.objects(side, "runs"))) for label, side in sides.items()}
    pairs, others = map(len, runs.values())
    if pairs != others or not LEAST_RUNS <= pairs <= MOST_RUNS:
        raise ValueError(f"the sides need as many 'runs' each, from {LEAST_RUNS} to {MOST_RUNS:,}")
    return Timing(
        command=fields.strings(document, "command"),
        cpu=fields.value(document, "cpu", str),
        mhz=_number(document, "mhz", _MOST_MHZ, least=1),
        thp_mode=fields.value(document, "thp_mode", str),
        provenance=_object(document, "provenance"),
        warm_ups={label: _warm_up(_object(side, "warm_up")) for label, side in sides.items()},
        runs=runs,
        trapped={label: _trapped(_object(side, "trapped")) for label, side in sides.items()},
    )


def _run(values: dict[str, Any]) -> Run:
    user, system, wall = (
        _number(values, key, _MOST_SECONDS) for key in ("user_s", "system_s", "wall_s")
    )
    return Run(user, system, wall, fields.unsigned(values, "minor_faults"))


def _warm_up(values: dict[str, Any]) -> WarmUp:
    peak = Usage(*(fields.unsigned(_object(values, "peak"), key) for key in Usage._fields))
    return WarmUp(peak, _number(values, "huge_share", 1), fields.unsigned(values, "minor_faults"))


def _trapped(values: dict[str, Any]) -> Trapped:
    share = _number(values, "huge_share", 1)
    margin = values.get("margin", 0)
    if "margin" in values and margin is not None:
        margin = fields.unsigned(values, "margin")
    return Trapped(fields.unsigned(values, "walks"), share, fields.strings(values, "gaps"), margin)


def _object(values: dict[str, Any], key: str) -> dict[str, Any]:
    found: dict[str, Any] = fields.value(values, key, dict)
    return found


def _number(values: dict[str, Any], key: str, most: float, least: float = 0) -> float:
    number = fields.value(values, key, float, int)
    if not least <= number <= most:  # as NaN is not
        raise ValueError(f"'{key}' is not a number from {least:,.0f} to {most:,.0f}")
    return float(number)
