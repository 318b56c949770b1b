"""Where a hook goes in a Linux that has changed around it, and when that is a conflict."""

import difflib
import random

import pytest

from tlbtrap.build.patching import fit

BODY = "\tone();\n\ttwo();\n\tthree();\n\tfour();\n\tfive();\n\tsix();\n"
HOOK = "\thook();\n"


def function(name, body=BODY):
    return f"static void {name}(void)\n{{\n\tenter_{name}();\n{body}\tleave();\n}}\n\n"


def hooked(text):
    return text.replace("\tthree();\n", f"\tthree();\n{HOOK}")


def patch(old, new, heading="static void fault(void)"):
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), "a/f.c", "b/f.c")
    diff = "".join(line.replace("@@\n", f"@@ {heading}\n") for line in lines)
    return f"Subject: a hook\n\ndiff --git a/f.c b/f.c\n{diff}".encode()


def outcome(diff, linux):
    """The patched file, or None. A merged patch must itself apply with no merge."""
    fitted = fit({"ours": diff}, {"f.c": linux.encode()})
    if fitted.conflicts:
        assert (fitted.conflicts, fitted.files["f.c"]) == ([("ours", "f.c")], linux.encode())
        return None
    again = fit(fitted.patches, {"f.c": linux.encode()})
    assert (again.files, again.merged) == (fitted.files, [])
    return fitted.files["f.c"].decode()


FAULT = function("fault")
OURS = patch(FAULT, hooked(FAULT))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("one", "uno"),
        ("two", "dos"),
        ("five", "cinco"),
        ("\tfive();\n", ""),
        ("\ttwo();\n", "\ttwo();\n\tnew();\n"),
        ("(void)\n{\n\tenter_fault();\n\tone", "(int more)\n{\n\tuno"),
    ],
)
def test_a_change_that_does_not_touch_the_hook_merges(old, new):
    linux = function("before", "") + FAULT.replace(old, new)
    assert outcome(OURS, linux) == hooked(linux)


@pytest.mark.parametrize(
    "linux",
    [
        pytest.param(FAULT.replace("three", "tres"), id="the line above"),
        pytest.param(FAULT.replace("four", "cuatro"), id="the line below"),
        pytest.param(FAULT.replace("\tfour", "\tlock();\n\tfour"), id="a line in its place"),
        pytest.param(FAULT.replace("two", "dos").replace("six", "seis"), id="half the context"),
        pytest.param(function("other").replace("one", "uno"), id="another function"),
        pytest.param(function("fault", 2 * BODY.replace("one", "uno")), id="two places"),
    ],
)
def test_any_doubt_is_a_conflict(linux):
    assert outcome(OURS, linux) is None


@pytest.mark.parametrize(
    "twin", [function("twin"), function("twin").replace("one", "uno")], ids=["same", "changed"]
)
@pytest.mark.parametrize("own", [FAULT, FAULT.replace("two", "dos")], ids=["same", "changed"])
def test_a_twin_in_another_function_does_not_get_the_hook(twin, own):
    assert outcome(OURS, twin + own) == twin + hooked(own)


def test_a_line_that_the_patch_replaces_must_be_unchanged():
    ours = patch(FAULT, FAULT.replace("three()", "our_three()"))
    assert outcome(ours, FAULT.replace("three()", "three(1)")) is None
    assert "\tuno();\n\ttwo();\n\tour_three();\n" in outcome(ours, FAULT.replace("one", "uno"))


def test_a_hook_at_the_end_of_a_file_stays_at_the_end():
    header = "int one(void);\nint two(void);\n\n#endif\n"
    ours = patch(header, f"{header}{HOOK}", "int zero(void);")
    grown = header.replace("\n#endif", "int three(void);\n\n#endif")
    assert outcome(ours, grown) == grown + HOOK
    assert outcome(ours, f"{grown}int four(void);\n") is None


@pytest.mark.parametrize("seed", range(20))
def test_a_merge_keeps_all_of_linux_and_puts_each_hook_between_its_own_lines(seed):
    rng = random.Random(seed)
    lines = [f"\tstep_{n}();\n" for n in range(40)]
    places = sorted(rng.sample(range(4, 36), 3))

    def with_hooks(body):
        return [
            part
            for line in body
            for part in ([HOOK, line] if line in [lines[at] for at in places] else [line])
        ]

    # Two lines from one hook, and beside none.
    near = {at + step for at in places for step in (-2, 1)}
    changed = rng.choice(sorted(near - {at + step for at in places for step in (-1, 0)}))
    linux = [*lines[:changed], "\tchanged();\n", *lines[changed + 1 :]]
    old, new, theirs, both = (
        function("fault", "".join(body))
        for body in (lines, with_hooks(lines), linux, with_hooks(linux))
    )
    assert outcome(patch(old, new), theirs) == both
