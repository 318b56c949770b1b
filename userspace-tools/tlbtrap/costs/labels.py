"""Works out which configuration a perf file was counted in, and refuses to guess when in doubt."""

import re
from pathlib import Path
from typing import NamedTuple

from tlbtrap import pages
from tlbtrap.costs import perf
from tlbtrap.costs.perf import header
from tlbtrap.errors import TlbtrapError
from tlbtrap.terminal.text import printable

_OFF = r"off|never|disabled?|false|none"
# The spellings that can only mean that THP was off.
_WITHOUT_THP = re.compile(
    rf"(?<![a-z0-9])(?:(?:no|non|without|{_OFF})[ _-]?thp|thp[ _=-]?(?:{_OFF}))(?![a-z0-9])"
)
# Words that may negate a page size, or that speak of a setting for which there is no label.
_DENIAL = re.compile(
    rf"no|non|not|n|wo|o|without|sans|sin|sem|senza|ohne|keine?|minus|except|anti|before|pre"
    rf"|dis|deny|{_OFF}|madvise|madv|vs|versus"
)
_OF_PAGES = re.compile(
    r"thp.*|.*thp|.*huge.*|(?:.*\D)?(?:[48]k|16k|64k|2m|1g)i?b?(?:pages?)?|4096b?pages?|shadow"
    r"|(?:large|small|base|big|super|giant|jumbo)pages?|never|always|madvise"
)
_OF_GUESTS = re.compile(
    r"(?:guest|host|vm|kvm|qemu|xen|vmware|virt|virtual|virtuali[sz]ed|nested|ept|npt|2d)\d*"
)
# No list can hold every word that may say what was done to THP, so a word that is merely shaped
# like one ("un...", "...ed", "...off") raises a doubt too.
_STATE = r"(?!enabled)(?:(?:de|dis|in|un)[a-z]{3,}|[a-z]*off|[a-z]{3,}ed)(?![a-z])"
# After "thp", any word except these may say that THP was off.
_HARMLESS = r"(?:always|on|enabled|yes|true|perf|stats?|run|counters?|results?|out)(?![a-z])"
_THP_IN_DOUBT = re.compile(
    rf"thp[ _=-]0(?![0-9])|[!~]thp|thp[ _=-](?!{_HARMLESS})[a-z]|thp\.{_STATE}"
    rf"|(?<![a-z])(?:{_STATE}|skip|bypass|avoid|block|for|base(?:line)?)[ _-]thp"
)


class Label(NamedTuple):
    """What is known of a file's configuration before the file is matched with results."""

    label: str | None = None
    doubt: str | None = None  # why no label may be implied, as a clause
    guest: str | None = None  # why the label cannot be a native one, as a clause
    is_from_name: bool = False


def find(given: str | None, path: Path, file: perf.PerfFile, found: perf.Quantities) -> Label:
    guest = "its events are a guest's (:G)" if found.of_guest else None
    if label := pages.parse(given) if given else file.configuration:
        if guest and not pages.is_virtualized(label):
            raise ask(path, f"it is labelled {label}, but {guest}", pages.virtualized(label))
        return Label(label)

    if not guest and file.fields.get("machine") == header.VIRTUAL:
        guest = "it was counted inside a virtual machine"
    if "huge-share" in file.fields:
        return Label(None, "`tlbtrap counters` could not confirm its page sizes", guest)

    # The folder's name counts only if all its words are about pages or guests, as in thp/perf.txt.
    folder = _unmistakable(path.parent.name)
    is_telling = all(_OF_PAGES.fullmatch(w) or _OF_GUESTS.fullmatch(w) for w in _words(folder))
    names = [*([folder] if is_telling else []), _unmistakable(path.name)]
    of_guests = [word for name in names for word in _words(name) if _OF_GUESTS.fullmatch(word)]
    if of_guests and not guest:
        guest = f"'{of_guests[0]}' in its name suggests a virtual machine"

    said = {_label_in(name) for name in names if any(map(_OF_PAGES.fullmatch, _words(name)))}
    if len(said) > 1 or None in said:
        return Label(None, "its name does not say its page size beyond doubt", guest)
    label = said.pop() if said else None
    if label and guest and not pages.is_virtualized(label):
        raise ask(path, f"its name gives one page size, but {guest}", pages.LABELS[2:])
    return Label(label, None, guest, is_from_name=bool(label))


def ask(path: Path, reason: str, choices: tuple[str, ...]) -> TlbtrapError:
    options = " or ".join(f"{label}={path}" for label in choices[:2])
    if choices[2:]:
        options += f" (or {', '.join(choices[2:])})"
    if any(map(pages.is_virtualized, choices)):
        options += "; a guest's page size comes before its host's"
    return TlbtrapError(printable(f"{path} needs a label, as {reason}: write --perf {options}"), 2)


def _unmistakable(name: str) -> str:
    """Returns the name in lower case, with "4k" in place of each way to say that THP was off."""
    return _WITHOUT_THP.sub("4k", name.lower())


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9+]+", name)


def _label_in(name: str) -> str | None:
    """Returns the label in a name such as perf-thp.txt or gups.4K+4K.csv, or None if in doubt."""
    words = _words(name)
    sizes = [word for word in words if _OF_PAGES.fullmatch(word)]
    if sizes == ["thp", "always"]:
        sizes.pop()
    if len(sizes) > 1 or any(map(_DENIAL.fullmatch, words)) or _THP_IN_DOUBT.search(name):
        return None
    return pages.find(sizes[0])
