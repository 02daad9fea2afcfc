"""Gets numbers out of a message of any type."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.streams.samples import NS

MAX_COLUMNS = 256

_INDEX = r"-?\d{1,9}"
_BRACKETS = rf"\[({_INDEX}|(?:{_INDEX})?:(?:{_INDEX})?)\]"
_STEP = re.compile(rf"([A-Za-z]\w*)(?:{_BRACKETS})?")
_BOOKKEEPING = ("header", "layout", "stamp")


class FieldError(DemoforgeError):
    """A message does not have what was asked of it. The text is a clause."""


def check_field(field: str) -> str:
    if field and not all(map(_STEP.fullmatch, field.split("."))):
        raise ValueError(f"{field!r} is not a field. Write one like pose.position or data[0:6]")
    return field


def header_stamp_ns(message: Any) -> int | None:
    try:
        return int(message.header.stamp.sec * NS + message.header.stamp.nanosec)
    except (AttributeError, TypeError):
        return None


def header_frame(message: Any) -> str:
    return str(getattr(getattr(message, "header", None), "frame_id", ""))


def joint_names(message: Any) -> list[str]:
    for field in ("name", "joint_names"):
        names = getattr(message, field, None)
        if isinstance(names, list) and names and isinstance(names[0], str):
            return names
    return []


def numbers(message: Any, field: str) -> dict[str, float]:
    """List a message's numbers in its own order, by their paths below `field`."""
    value = _select(message, field or _usual_field(message))
    found = dict(islice(_flatten(value, ""), MAX_COLUMNS + 1))
    if len(found) > MAX_COLUMNS:
        raise FieldError(f"it has more than {MAX_COLUMNS} numbers (choose some with `field`)")
    return found


def by_joint(message: Any, field: str, wanted: Sequence[str]) -> list[float] | None:
    """Pick the values of the wanted joints from a message.

    None if the message is about other joints altogether. Without names, order counts.
    """
    names = joint_names(message)
    if names and not any(name in names for name in wanted):
        return None
    values = list(numbers(message, field).values())
    if len(values) != len(names or wanted):
        fix = "" if names else " (choose some with `field`, such as data[0:6])"
        raise FieldError(f"it has {len(values)} numbers for {len(names or wanted)} joints{fix}")
    if not names:
        return values
    if missing := [name for name in wanted if name not in names]:
        raise FieldError(f"it lacks the joints {', '.join(missing)} and has {', '.join(names)}")
    return [values[names.index(name)] for name in wanted]


def _usual_field(message: Any) -> str:
    if hasattr(message, "name") and isinstance(getattr(message, "position", None), list):
        return "position"
    return "points[0].positions" if joint_names(message) and hasattr(message, "points") else ""


def _select(value: Any, field: str) -> Any:
    for step in _STEP.finditer(field):
        name, index = step.groups()
        if name not in _fields(value):
            raise FieldError(f"it has {UnknownNameError('field', name, _fields(value))}"[:-1])
        value = getattr(value, name)
        if index is None:
            continue
        if not isinstance(value, list | bytes):
            raise FieldError(f"its {name} is not an array")
        if ":" in index:
            value = value[slice(*(int(bound) if bound else None for bound in index.split(":")))]
        elif -len(value) <= int(index) < len(value):
            value = value[int(index)]
        else:
            raise FieldError(f"its {name} has no entry {index}")
    return value


def _fields(value: Any) -> Sequence[str]:
    return getattr(type(value), "__slots__", ())


def _flatten(value: Any, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, int | float):
        yield path.lstrip("_") or "value", float(value)
    elif isinstance(value, list | bytes):
        for index, entry in enumerate(value):
            yield from _flatten(entry, f"{path or 'value'}_{index}")
    else:
        for name in _fields(value):
            if name not in _BOOKKEEPING:
                yield from _flatten(getattr(value, name), f"{path}_{name}")
