"""Which other tool's format a path is in."""

from collections.abc import Callable
from pathlib import Path

from demoforge_data.sources.base import Source

_OPENERS: tuple[Callable[[Path], Source | None], ...] = ()


def open_foreign(path: Path) -> Source | None:
    """None for any other path. The reference rig's folders open as a `Dataset`."""
    return next(filter(None, (opener(path) for opener in _OPENERS)), None)
