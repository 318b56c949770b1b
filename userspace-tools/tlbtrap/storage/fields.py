"""Typed values out of a JSON document that nobody has checked. A bad one is a ValueError."""

from typing import Any


def value(fields: dict[str, Any], key: str, *types: type | None) -> Any:
    """The value at key, of exactly one of the types: to isinstance(), True is an int."""
    found = fields.get(key)
    if (None if found is None else type(found)) not in types:
        raise ValueError(f"'{key}' {'has the wrong type' if key in fields else 'is missing'}")
    return found


def unsigned(fields: dict[str, Any], key: str) -> int:
    number: int = value(fields, key, int)
    if not 0 <= number < 2**64:
        raise ValueError(f"'{key}' is not an unsigned 64-bit integer")
    return number


def strings(fields: dict[str, Any], key: str) -> list[str]:
    values: list[str] = value(fields, key, list)
    if not all(isinstance(one, str) for one in values):
        raise ValueError(f"'{key}' is not a list of strings")
    return values


def objects(fields: dict[str, Any], key: str) -> list[dict[str, Any]]:
    values: list[dict[str, Any]] = value(fields, key, list)
    if not all(isinstance(one, dict) for one in values):
        raise ValueError(f"'{key}' is not a list of objects")
    return values


def tuples(fields: dict[str, Any], key: str, length: int) -> list[list[int]]:
    rows: list[list[int]] = value(fields, key, list)
    for row in rows:
        if type(row) is not list or len(row) != length:
            raise ValueError(f"'{key}' is not a list of {length} numbers to a row")
        for number in row:
            unsigned({key: number}, key)
    return rows


def counters(fields: dict[str, Any], key: str, *, signed: bool = False) -> dict[str, int]:
    values: dict[str, int] = value(fields, key, dict)
    least, kind = (-(2**64), "a") if signed else (0, "an unsigned")
    for name, count in values.items():
        if type(count) is not int or not least <= count < 2**64:
            raise ValueError(f"counter '{name}' is not {kind} 64-bit integer")
    return values
