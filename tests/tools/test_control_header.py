"""tlbtrap_control.h where nothing is trapped."""

import subprocess

import pytest

from tlbtrap.measure.machines import tools_folder

PROGRAM = """#include <tlbtrap_control.h>
int main(void) { return !(tlbtrap_start() < 0 && tlbtrap_stop() < 0 && tlbtrap_reset() < 0); }
"""


@pytest.mark.parametrize("language", ["-xc -std=c99", "-xc++ -std=c++98 -Wold-style-cast"])
def test_it_needs_no_other_header_and_warns_of_nothing(tmp_path, language):
    flags = ["-O2", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", "-nostdinc"]
    flags += [f"-I{tools_folder().parent}/include", "-o", tmp_path / "program"]
    subprocess.run(["gcc", *flags, *language.split(), "-"], input=PROGRAM, text=True, check=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 0


def test_an_untrapped_program_is_refused_and_keeps_its_errno(sweeper):
    assert subprocess.check_output([sweeper, "start", "stop", "reset"]) == b"refused " * 3
