"""Numbers that a task may give as a range, from which each attempt draws one."""

import math
import reprlib
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

Amount = float | tuple[float, float]
"""A number, or the lowest and the highest."""


def ends(amount: Amount) -> tuple[float, float]:
    return amount if isinstance(amount, tuple) else (amount, amount)


def middle(amount: Amount) -> float:
    return sum(ends(amount)) / 2


def _read(given: Any) -> Amount:
    is_range = isinstance(given, list | tuple)
    try:
        low, high = map(float, given if is_range else (given, given))
    except (TypeError, ValueError, OverflowError):
        low = high = math.nan
    if not (math.isfinite(low) and math.isfinite(high)) or isinstance(given, bool):
        raise ValueError(f"should be a number or [lowest, highest]; got {reprlib.repr(given)}.")
    if low > high:
        raise ValueError(f"a range is the lowest and then the highest; got [{low:g}, {high:g}].")
    return (low, high) if is_range else low


def _positive(amount: Amount) -> Amount:
    if ends(amount)[0] <= 0:
        raise ValueError(f"should be greater than 0; got {ends(amount)[0]:g}.")
    return amount


def _not_negative(amount: Amount) -> Amount:
    if ends(amount)[0] < 0:
        raise ValueError(f"should be at least 0; got {ends(amount)[0]:g}.")
    return amount


def _read_friction(given: Any) -> Any:
    if isinstance(given, list | tuple) and len(given) == 3:
        if any(isinstance(each, list | tuple) for each in given[1:]):
            raise ValueError("only the first, the sliding friction, can be a range.")
        return tuple(_not_negative(_read(each)) for each in given)
    return _not_negative(_read(given))


AnyAmount = Annotated[Amount, BeforeValidator(_read)]
PositiveAmount = Annotated[AnyAmount, AfterValidator(_positive)]
Friction = Annotated[Amount | tuple[Amount, float, float], BeforeValidator(_read_friction)]
"""The sliding friction alone, or the sliding, torsional and rolling ones."""

DEFAULT_FRICTION = (1.0, 0.005, 0.0001)


def coefficients(friction: Friction) -> tuple[Amount, float, float]:
    """Give the sliding, torsional and rolling friction."""
    if isinstance(friction, tuple) and len(friction) == 3:
        return friction
    return friction, *DEFAULT_FRICTION[1:]
