"""The examples in --help, and shell completion."""

import pkgutil
import shlex
import subprocess

import pytest

from tlbtrap import commands
from tlbtrap.commands import make_parser
from tools.support import tlbtrap

VERBS = [one.name for one in pkgutil.iter_modules(commands.__path__) if one.name[0] != "_"]


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_shows_examples_that_it_accepts(verb, capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args([verb, "--help"])
    examples = capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example.partition(" >")[0])
        assert words[:2] == ["tlbtrap", verb] and make_parser().parse_args(words[1:])


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tlbtrap swe", "sweep"),
        ("tlbtrap run --pag", "--paging"),
        ("tlbtrap run --thp ne", "never"),
    ],
)
def test_bash_completes_verbs_options_and_choices(typed, offered):
    ask = f"""
    COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}
    $(complete -p tlbtrap | sed -E 's/.*-F ([^ ]+).*/\\1/'); echo "${{COMPREPLY[@]}}"
    """
    script = tlbtrap("completion", "bash").stdout + ask.encode()
    assert subprocess.run(["bash"], input=script, capture_output=True).stdout.split() == [
        offered.encode()
    ]
