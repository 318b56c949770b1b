"""Specs: what they mean, how they are refused, and the tlbtrap-spec command."""

import errno
import random
import subprocess

import pytest

from .driver import Refused, walk_in

UNSHAREABLE_LEVELS = ["l1_4k", "itlb_4k", "l2", "l2_1g"]


def specs_of(description: str) -> tuple[str, str]:
    kinds, specs = zip(*(line.split(" ") for line in description.splitlines()), strict=True)
    assert kinds == ("tlb", *["model"] * (len(kinds) - 1))
    return specs[0], " ".join(specs[1:])


def refusal(emu, *specs, **options) -> str:
    with pytest.raises(Refused) as caught:
        emu.create(*specs, **options)
    assert caught.value.errno == errno.EINVAL
    return str(caught.value)


def test_defaults(emu):
    assert emu.create().splitlines() == [
        "tlb broadwell:l1_4k=64x4,l1_2m=32x4,l1_1g=4x4,itlb_4k=128x8,itlb_2m=8x8,"
        "l2=1536x6,l2_2m=shared,l2_1g=16x4,l1_policy=fifo,seed=1,scale=1",
        "model range:name=range,entries=32,min_pages=8,table=1024",
        "model spot:name=spot,entries=32,ways=4,min_pages=32",
        "model segment:name=segment,regions=4096",
    ]


def test_the_minimal_preset(emu):
    assert specs_of(emu.create("minimal"))[0].startswith(
        "minimal:l1_4k=1x1,l1_2m=1x1,l1_1g=1x1,itlb_4k=1x1,itlb_2m=1x1,"
        "l2=1536x6,l2_2m=shared,l2_1g=16x4,"
    )


def test_no_models_at_all(emu):
    assert specs_of(emu.create(models="None"))[1] == "none"
    emu.access(walk_in(0, 64))
    assert {key.split(".")[0] for key in emu.read()} == {"tlb"}


def test_letter_case_is_ignored(emu):
    specs = ("BroadWell:L1_4K=12X3,L1_Policy=RANDOM", "SpOT:Name=Small,ENTRIES=8")
    assert emu.create(*specs) == emu.create(*map(str.lower, specs))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("scale=0.03125", "l1_4k=8x4 l1_2m=8x4 l1_1g=4x4 itlb_4k=8x8 l2=48x6 l2_1g=8x4 scale=1"),
        ("scale=0.000000001", "l2=12x6"),
        ("scale=0.3", "l1_4k=16x4 itlb_4k=32x8 l2=456x6"),
        ("scale=2.5", "l1_4k=160x4 l1_1g=8x4 l2=3840x6"),
        ("scale=0.5,l1_4k=50,l2=0", "l1_4k=25 l2=0"),
    ],
)
def test_scale(emu, settings, expected):
    tlb, _ = specs_of(emu.create(f"broadwell:{settings}"))
    assert set(expected.split()) <= set(tlb.removeprefix("broadwell:").split(","))


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("skylake", ["unknown preset 'skylake'", "broadwell, minimal"]),
        ("", ["unknown preset ''"]),
        ("broadwell:l3=8", ["unknown key 'l3'", "l1_4k", "scale"]),
        ("broadwell:name=x", ["unknown key 'name'"]),
        ("broadwell:", ["empty"]),
        ("broadwell:l2=8,,seed=1", ["empty"]),
        ("broadwell:l2", ["'l2' has no value"]),
        ("broadwell:l2=", ["'l2=' has no value"]),
        ("broadwell:l2=8,L2=8", ["'L2' is set twice"]),
        ("broadwell:l2=100x6", ["'l2=100x6'", "6 ways do not divide 100 entries"]),
        ("broadwell:l2=8x0", ["0 ways"]),
        ("broadwell:l2=8x", ["ENTRIESxWAYS"]),
        ("broadwell:l2=8x2x2", ["ENTRIESxWAYS"]),
        ("broadwell:l1_4k=0", ["'l1_4k=0'", "use 1 to 262144"]),
        *((f"zen4:{level}=shared", [f"'{level}=shared'"]) for level in UNSHAREABLE_LEVELS),
        ("broadwell:l1_2m=0", ["'l1_2m=0'", "use 1 to 262144"]),
        ("broadwell:l2_2m=share", ["'l2_2m=share'", "shared"]),
        ("broadwell:l2=4097", ["4097 ways", "4096"]),
        (f"broadwell:l2={2**32 + 8}x4", ["use 1 to 262144"]),
        (f"broadwell:seed={2**64}", [f"0 to {2**64 - 1}"]),
        ("broadwell:l1_policy=mru", ["'l1_policy=mru'", "fifo, random, lru"]),
        ("broadwell:l1_policy=lru", ["'l1_policy=lru'", "hits, which do not trap", "replay"]),
        ("broadwell:scale=0", ["'scale=0'", "above 0"]),
        ("broadwell:scale=1024.1", ["at most 1024"]),
        ("broadwell:scale=18446744074", ["at most 1024"]),
        ("broadwell:scale=1.0000000001", ["9 decimals"]),
        ("broadwell:scale=1000", ["the scale gives l2 1536000 entries"]),
        ("broadwell\n", ["character 10 is 0x0a"]),
        ("broadwell:\u00e9", ["character 11 is 0xc3"]),
        pytest.param("x" * 16383, ["xx...'", "broadwell"], id="long"),
        pytest.param("x" * 16384, ["too long", "16383"], id="too long"),
    ],
)
def test_bad_tlb(emu, spec, words):
    message = refusal(emu, spec)
    assert message.startswith("tlb: ")
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("spit", ["unknown model 'spit'", "asap, clustered, direct, distance", "spot, walker"]),
        ("", ["unknown model ''"]),
        ("range  spot", ["unknown model ''"]),
        ("range\tspot", ["0x09"]),
        ("range spot:size=1", ["model spot: unknown key 'size'", "ways, min_pages, name"]),
        ("spot:entries=7", ["4 ways do not divide 7 entries"]),
        ("range:entries=0", ["'entries=0'", "1 to 4096"]),
        ("range:entries=4097", ["1 to 4096"]),
        ("range:entries=-1", ["whole number"]),
        ("range:table=0", ["'table=0'", "1 to 65536"]),
        ("range:table=65537", ["1 to 65536"]),
        ("range_sizes:entries=8", ["unknown key 'entries'", "min_pages"]),
        ("range_sizes:min_pages=0", ["'min_pages=0'"]),
        ("spectlb:entries=4097", ["0 to 4096"]),
        ("spectlb:entries_1g=4097", ["0 to 4096"]),
        ("spectlb:marking=pte", ["'marking=pte'", "heuristic, explicit"]),
        ("spectlb:replacement=fifo", ["'replacement=fifo'", "lru, random"]),
        ("distance:entries=0", ["1 to 4096"]),
        ("distance:buffer=0", ["1 to 4096"]),
        ("distance:slots=0", ["1 to 8"]),
        ("distance:slots=9", ["1 to 8"]),
        ("escape:bad_pages=257", ["0 to 256"]),
        ("escape:hashes=0", ["1 to 8"]),
        ("escape:hashes=16", ["1 to 8"]),
        ("escape:bits=8192", ["to 4096"]),
        ("escape:bits=192", ["power of two"]),
        ("escape:bits=257", ["power of two"]),
        ("escape:bits=2", ["power of two"]),
        ("escape:bits=1,hashes=1", ["2 to 4096"]),
        ("escape:bits=4096,hashes=8", ["at most 2^8"]),
        ("spot spot", ["two models are named 'spot'", "name="]),
        ("range:name=a spot:name=A", ["two models are named 'a'"]),
        ("spot:name=a,name=b", ["'name' is set twice"]),
        ("spot:name=a.b", ["'name=a.b'", "letters"]),
        ("spot none", ["'none' must be the only one"]),
        ("spot:name=1", ["a letter"]),
        ("spot:name=" + "n" * 32, ["up to 30"]),
        *(
            (f"spot:name={name}", [f"'{name}' is reserved"])
            for name in ("tlb", "traps", "footprint", "process", "engine", "threads", "trace")
        ),
        pytest.param(" ".join(f"spot:name=s{i}" for i in range(17)), ["s16", "is 16"], id="17"),
    ],
)
def test_bad_models(emu, spec, words):
    message = refusal(emu, None, spec)
    assert [word for word in words if word not in message] == []


def test_the_limits_themselves_are_accepted(emu):
    tlb = f"broadwell:l2=262144x4096,seed={2**64 - 1}"
    models = " ".join(f"range:name={'n' * 29}{i:02},entries=4096" for i in range(16))
    description = emu.create(tlb, models)
    assert description.count("entries=4096") == 16
    assert emu.create(*specs_of(description)) == description


def test_the_most_models_of_each_kind_are_accepted_as_they_are_spelt_out(emu):
    """The commands pass that form to the kernel, and a trace stores it."""
    for line in emu.create(None, "all", nested=True).splitlines()[1:]:
        kind = line.removeprefix("model ").partition(":")[0]
        models = " ".join(f"{kind}:name={'n' * 29}{i:02}" for i in range(16))
        description = emu.create(None, models, nested=True)
        assert emu.create(*specs_of(description), nested=True) == description


def test_a_message_is_cut_to_fit(emu):
    whole = refusal(emu, "broadwell:l2=7x2")
    for size in range(len(whole) + 2):
        assert refusal(emu, "broadwell:l2=7x2", error_size=size) == whole[: max(size - 1, 0)]


def mutate(rng: random.Random, spec: bytes) -> bytes:
    fragments = [b"", *b": , = x . 0 1 7 name=".split(), b" ", b"%s%n", b"9" * 25, b"a" * 99]
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(spec) + 1)
        inserted = rng.choice([*fragments, bytes([rng.randint(1, 255)])])
        spec = spec[:at] + inserted + spec[at + rng.randrange(3) :]
    return spec


def test_a_mangled_spec_round_trips_or_gets_one_whole_line(emu):
    rng, accepted, trials = random.Random(0), 0, 1500
    for _ in range(trials):
        tlb = mutate(rng, b"broadwell:l1_4k=12x3,l2=40,scale=0.75,l1_policy=random,seed=77")
        models = mutate(rng, b"range:entries=10 spot:name=small,ways=2 segment:regions=100")
        try:
            description = emu.create(tlb, models, error_size=1024)
        except Refused as error:
            assert error.errno == errno.EINVAL
            assert str(error).isprintable() and 0 < len(str(error)) < 256
        else:
            accepted += 1
            emu.access(walk_in(0, 64))
            assert emu.create(*specs_of(description)) == description
    assert 0 < accepted < trials


@pytest.fixture
def tlbtrap_spec(sanitized_emulator_dir):
    def run(*arguments):
        command = [sanitized_emulator_dir / "tlbtrap-spec", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode, result.stdout, result.stderr

    return run


def test_command_prints_the_description(emu, tlbtrap_spec):
    assert tlbtrap_spec() == (0, emu.create(), "")
    arguments = ["--model", "spot", "--tlb", "broadwell:l2=0", "--model", "range:entries=4"]
    assert tlbtrap_spec(*arguments) == (0, emu.create("broadwell:l2=0", "spot range:entries=4"), "")


@pytest.mark.parametrize("engine", ["precise", "hardware"])
def test_command_takes_an_engine_and_sees_hits(emu, tlbtrap_spec, engine):
    tlb = "broadwell:l2=0,l1_policy=lru"
    expected = (0, emu.create(tlb, sees_hits=True), "")
    assert tlbtrap_spec("--engine", engine, "--sees-hits", "--tlb", tlb) == expected


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "spit"], "unknown model 'spit'"),
        (["--model", "", "--model", "spot"], "unknown model ''"),
        (["--model", "range spot"], "'range spot' contains whitespace"),
        (["--tlb", "broadwell\n"], "0x0a"),
        (["--tlb", "broadwell", "--tlb", "broadwell"], "twice"),
        (["--model", "range:entries=" + "0" * 16368 + "1", "--model", "spot"], "too long"),
        (["--tlb"], "'--tlb' requires an argument"),
        (["--threads", "shared"], "unrecognized option '--threads'"),
        (["--sees-hits", "--engine"], "'--engine' requires an argument"),
        (["spot"], "only options are taken"),
        (["--engine", "slow"], "precise, fast, hardware"),
        (["--engine", "fast", "--tlb", "broadwell:l2=0"], "'l2=0' leaves none"),
        (["--tlb", "broadwell:l1_policy=lru"], "needs to see hits"),
    ],
)
def test_command_refuses_in_one_line(tlbtrap_spec, arguments, words):
    status, stdout, stderr = tlbtrap_spec(*arguments)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert words in stderr
