"""Fuzz the reader of perf's text under atheris, which the extra `fuzz` installs."""

import argparse
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from tlbtrap import cli
from tlbtrap.errors import TlbtrapError

# An input that takes this long is a hang.
SECONDS_FOR_AN_INPUT = 20
# The modules of tlbtrap.costs.perf that read a file. The others run perf, or print.
AIMED_AT = (
    *("reading", "margins", "scanning", "header", "human_form", "separated_form", "json_form"),
    *("rows", "numerals", "totals", "events", "sources", "roles"),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m package.costs.perf.fuzz", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="(default: 10)")
    args = parser.parse_args()
    if not 0 < args.minutes < float("inf"):
        parser.error("--minutes takes a number above 0")
    seconds = max(1, round(60 * args.minutes))
    if not (find_spec("atheris") and find_spec("coverage")):
        raise TlbtrapError("this needs atheris and coverage: pip install -e '.[fuzz]'")
    from tlbtrap.build import cache

    from . import harness

    os.nice(19)
    work = cache.cache_dir() / "fuzz" / "perf"
    corpus, words, log = work / "corpus", work / "words", work / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(harness.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in harness.WORDS)
    words.write_text("".join(f'"{word}"\n' for word in escaped))

    options = [corpus, f"-dict={words}", f"-artifact_prefix={work}/"]
    options += [f"-max_total_time={seconds}", f"-timeout={SECONDS_FOR_AN_INPUT}"]
    options += [f"-max_len={harness.MAX_BYTES}", "-entropic_scale_per_exec_time=1"]
    before = os.times()
    with log.open("w") as output:
        failed = subprocess.call(_child("under_atheris", *options), stdout=output, stderr=output)
    minutes = (sum(os.times()[2:4]) - sum(before[2:4])) / 60
    counts = re.findall(r"(?m)^#(\d+)\s", log.read_text(errors="replace"))
    print(f"perf: {minutes:.1f} min of CPU, {int(counts[-1]) if counts else 0:,} runs")
    if failed:
        raise TlbtrapError(f"the fuzzer found something: see {log}")
    sys.stdout.flush()
    return subprocess.call(_child("under_coverage", corpus))


def _child(function: str, *arguments: str | Path) -> list[str | Path]:
    """Each tool must see the parser being imported, and libFuzzer ends its process."""
    code = f"from package.costs.perf import fuzz; fuzz.{function}()"
    return [sys.executable, "-c", code, *arguments]


def under_atheris() -> None:
    import atheris

    with atheris.instrument_imports(include=["tlbtrap.costs.perf"]):
        from . import harness

    def check(data: bytes) -> None:
        try:
            harness.check(data)
        except Exception:
            # On an exception, atheris may end the process before libFuzzer has saved the input.
            Path(sys.argv[1]).with_name("finding").write_bytes(data)
            raise

    atheris.Setup(sys.argv, check)
    atheris.Fuzz()


def under_coverage() -> None:
    import coverage

    files = [f"*/tlbtrap/costs/perf/{name}.py" for name in AIMED_AT]
    measured = coverage.Coverage(data_file=None, include=files)
    with measured.collect():
        from . import harness

        for path in Path(sys.argv[1]).iterdir():
            harness.check(path.read_bytes())
    measured.report(show_missing=True)


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
