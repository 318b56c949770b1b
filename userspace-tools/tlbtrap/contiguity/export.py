"""Writes a contiguity survey as JSON or CSV."""

import csv
import io
import json
from dataclasses import asdict
from typing import Any

from tlbtrap.contiguity.survey import Survey, size_classes

FORMAT = "tlbtrap-contiguity"
FORMAT_VERSION = 1


def to_json(survey: Survey) -> str:
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(survey)}
    return json.dumps(document, indent=2) + "\n"


def to_csv(survey: Survey) -> str:
    rows = _free_rows(survey) if survey.samples_taken is None else _sample_rows(survey)
    text = io.StringIO()
    writer = csv.DictWriter(text, ["format_version", *rows[0]], lineterminator="\n")
    writer.writeheader()
    writer.writerows({"format_version": FORMAT_VERSION, **row} for row in rows)
    return text.getvalue()


def _size_keys(classes: list[int]) -> list[str]:
    return [f"sizes.{least}.{what}" for least in classes for what in ("count", "pages")]


def _free_rows(survey: Survey) -> list[dict[str, Any]]:
    return [{"row": "free", "source": survey.free_source, **survey.free}]


def _sample_rows(survey: Survey) -> list[dict[str, Any]]:
    named = [("average", survey.average), ("peak", survey.peak)]
    named += [("sample", sample) for sample in survey.samples]
    blank = {key: "" for key in survey.peak if not key.startswith("sizes.")}
    no_sizes = dict.fromkeys(_size_keys(size_classes(*(figures for _, figures in named))), 0)
    return [{"row": name, **blank, **no_sizes, **figures} for name, figures in named]
