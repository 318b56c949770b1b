"""Configures the kernel from fragments on top of allnoconfig, and checks each line's effect."""

import re
from typing import NamedTuple

from tlbtrap.build.files import PROJECT
from tlbtrap.errors import TlbtrapError

OUR_PREFIX = "CONFIG_TLBTRAP_"
FRAGMENTS = {
    "default": ("mm-patches/config/default.config",),
    "debug": ("mm-patches/config/default.config", "mm-patches/config/debug.config"),
    "package": ("mm-patches/config/package.config",),
}


class Setting(NamedTuple):
    value: str
    origin: str  # file:line, for messages


Settings = dict[str, Setting]


def read_settings(variant: str) -> Settings:
    """Returns the variant's fragments, merged. Later lines win."""
    settings: Settings = {}
    for name in FRAGMENTS[variant]:
        settings |= parse((PROJECT / name).read_text(), name)
    return settings


def stock_settings() -> Settings:
    """Returns the default variant's settings, without the options that the patches add."""
    settings = read_settings("default")
    return {name: value for name, value in settings.items() if not name.startswith(OUR_PREFIX)}


def parse(text: str, name: str) -> Settings:
    settings = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        origin = f"{name}:{number}"
        if match := re.fullmatch(r"(CONFIG_\w+)=(.+)", line):
            settings[match[1]] = Setting(match[2], origin)
        elif match := re.fullmatch(r"# (CONFIG_\w+) is not set", line):
            settings[match[1]] = Setting("n", origin)
        elif line and not line.startswith("#"):
            raise TlbtrapError(f"{origin}: expected CONFIG_NAME=value, found {line!r}")
    return settings


def render(settings: Settings) -> str:
    return "".join(f"{option}={setting.value}\n" for option, setting in settings.items())


def verify(settings: Settings, config: str) -> None:
    """Fail unless every setting took effect.

    Kconfig silently drops a line that is misspelt or whose dependencies are unmet.
    """
    actual = {option: setting.value for option, setting in parse(config, ".config").items()}
    ignored = [
        f"{origin}: {option}={value} did not take effect (it is {actual.get(option, 'unset')})"
        for option, (value, origin) in settings.items()
        if actual.get(option, "n") != value
    ]
    if ignored:
        raise TlbtrapError("; ".join(ignored))
