"""What every C tool does with --help and with an option that it does not know."""

import pytest

from tlbtrap.build.files import PROJECT
from tools.support import assert_refused, tool

# Only tlbtrap itself starts these two, and they have no options.
INTERNAL = {"tlbtrap-agent", "tlbtrap-layout"}
TOOLS = sorted({path.name for path in (PROJECT / "userspace-tools/tools").iterdir()} - INTERNAL)


@pytest.mark.parametrize("name", TOOLS)
def test_help(name):
    short, long = tool(name, "-h"), tool(name, "--help")
    assert (long.returncode, long.stderr) == (0, b"")
    assert short.stdout == long.stdout
    assert long.stdout.startswith(f"Usage: {name} [OPTION...]".encode())


@pytest.mark.parametrize("name", TOOLS)
def test_an_unknown_option_gets_one_line(name):
    assert_refused(tool(name, "--no-such"), "unrecognized option '--no-such'", 2)


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_a_commands_own_options_are_left_to_it(dashes):
    done = tool("tlbtrap-launch", *dashes, "4K", "echo", "--null-streams", "-h", "--", "x")
    assert done.stdout == b"--null-streams -h -- x\n"
