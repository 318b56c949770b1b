"""Lines of `key value`, the text of our /proc files and of our C tools."""

from collections.abc import Iterator


def pairs(text: str) -> Iterator[tuple[str, str]]:
    """A key may repeat, and a value may hold spaces. Only a line feed ends a line."""
    return (line.partition(" ")[::2] for line in text.split("\n") if line)


def numbers(text: str) -> dict[str, int]:
    """Raises ValueError if a value is no whole number."""
    return {key: int(value) for key, value in pairs(text)}
