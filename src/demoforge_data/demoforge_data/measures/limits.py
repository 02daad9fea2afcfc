"""Reads the conditions of `--where`, such as `regrasps == 0`."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_data.measures.definitions import MEASURES, TakeMeasures

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_AS_TYPED = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\u2212": "-", "^": ""})
_CONDITION = re.compile(r"([^<>=!]+)([<>=!]+)([^<>=!]+)")
_AMOUNT = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(.*)", re.DOTALL)
_AND = re.compile(r"\band\b|&&")


@dataclass(frozen=True)
class MeasureLimit:
    """A comparison of one measure with a number."""

    measure: str
    comparison: str
    value: float

    def holds(self, measures: TakeMeasures) -> bool:
        """Compare a take's measure. One that is not known passes no comparison."""
        found = measures[self.measure]
        return found is not None and _COMPARISONS[self.comparison](found, self.value)


def parse_limits(text: str) -> list[MeasureLimit]:
    """Read one condition, or several that are joined by `and`."""
    try:
        return [_limit(part) for part in _AND.split(_plain(text))]
    except DemoforgeError as error:
        raise DemoforgeError(f"--where {text!r}: {error}") from None


def _plain(text: str) -> str:
    # Windows' shell passes single quotes on.
    return unicodedata.normalize("NFKC", text).translate(_AS_TYPED).lower().strip(" '\"")


def _limit(text: str) -> MeasureLimit:
    if not (parts := _CONDITION.fullmatch(text)):
        raise DemoforgeError(
            "give a measure, a comparison and a number, in quotes, such as 'regrasps == 0'. "
            f"Join several with 'and'. Measures: {', '.join(MEASURES)}."
        )
    name, comparison, amount = (part.strip() for part in parts.groups())
    spellings = {_letters(measure): measure for measure in MEASURES}
    if not (measure := spellings.get(_letters(name))):
        raise UnknownNameError("measure", name, MEASURES)
    comparison = "==" if comparison == "=" else comparison
    if comparison not in _COMPARISONS:
        raise UnknownNameError("comparison", comparison, _COMPARISONS)
    return MeasureLimit(measure, comparison, _value(measure, amount))


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name)


def _value(measure: str, amount: str) -> float:
    unit, parts = MEASURES[measure].unit, _AMOUNT.fullmatch(amount)
    is_share = measure == "idle_share"
    scales = {"": 1, _plain(unit): 1} | ({"%": 100} if is_share else {})
    if not parts or parts[2] not in scales or not math.isfinite(float(parts[1])):
        wanted = f"a number of {unit}" if unit else "a number"
        raise DemoforgeError(f"{amount!r} is not {wanted}, such as 2 or 0.5.")
    value = float(parts[1]) / scales[parts[2]]
    if is_share and value > 1:
        raise DemoforgeError(f"{measure} is from 0 to 1. Write 0.2 or 20%.")
    return value
