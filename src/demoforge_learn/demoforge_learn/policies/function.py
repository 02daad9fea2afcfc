"""A user's own policy, named as `module:callable`."""

import importlib
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_learn.policies.base import Candidate, Policy


def names_a_function(text: str) -> bool:
    module, colon, attribute = text.partition(":")
    return bool(colon) and all(map(str.isidentifier, f"{module}.{attribute}".split(".")))


def open_function(text: str) -> Candidate:
    """The module may be in the current folder. A class is made with no arguments."""
    _find(text, folder := Path.cwd())
    return Candidate(text, partial(_load, text, folder))


def _load(text: str, folder: Path) -> Policy:
    found = _find(text, folder)
    policy: Policy = found() if isinstance(found, type) else found
    return policy


def _find(text: str, folder: Path) -> Any:
    module, _, attribute = text.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        with redirect_stdout(sys.stderr):
            found: Any = importlib.import_module(module)
    except ImportError as error:
        raise DemoforgeError(f"{text}: {error}.") from None
    for name in attribute.split("."):
        found = getattr(found, name, None)
    if not callable(found):
        raise DemoforgeError(f"{text}: {module} has nothing callable named {attribute}.")
    return found
