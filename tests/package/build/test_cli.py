"""How the command line ends."""

import pytest

import tlbtrap

VERB = """
from tlbtrap.errors import TlbtrapError
HELP = "a verb for the test"
def add_arguments(parser):
    pass
def main(args):
    {}
"""


def add_verb(checkout, body):
    checkout.write({"userspace-tools/tlbtrap/commands/verb.py": VERB.format(body)})


@pytest.mark.parametrize(
    ("body", "status", "stderr"),
    [
        ("return 7", 7, ""),
        ("raise TlbtrapError('[bold]no', status=3)", 3, "tlbtrap: [bold]no\n"),
        ("open('/nonexistent')", 1, "tlbtrap: /nonexistent: No such file or directory\n"),
        ("raise KeyboardInterrupt", 130, ""),
    ],
)
def test_a_verb_is_discovered_and_its_end_reported(checkout, body, status, stderr):
    add_verb(checkout, body)
    done = checkout.tlbtrap("verb")
    assert (done.returncode, done.stderr) == (status, stderr)


def test_a_broken_pipe_is_quiet(checkout):
    add_verb(checkout, "while True: print('line')")
    child = checkout.start("-m", "tlbtrap", "verb")
    child.stdout.close()
    assert (child.stderr.read(), child.wait()) == ("", 141)


def test_options_cannot_be_abbreviated(checkout):
    assert checkout.tlbtrap("build", "--deb").returncode == 2


def test_start_up_does_not_import_rich(checkout):
    done = checkout.python("-X", "importtime", "-m", "tlbtrap", "--version")
    assert done.stdout == f"tlbtrap {tlbtrap.__version__}\n"
    assert " rich" not in done.stderr
