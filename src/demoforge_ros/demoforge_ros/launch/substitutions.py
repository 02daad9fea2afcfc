"""Expands the substitutions that our launch files use."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping

from demoforge_core.config.installed_files import share_folder
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_ros.launch.file import UnsupportedError

BOOLEANS = {"true": True, "1": True, "false": False, "0": False}

_PROCESS_TOKEN = f"{os.getpid()}_{secrets.token_hex(4)}"
_FORMS = (
    "$(var NAME), $(env NAME DEFAULT), $(find-pkg-share PACKAGE), $(anon NAME), "
    "$(equals A B), $(not-equals A B), $(and A B), $(or A B)"
)


def expand(text: str, values: Mapping[str, str], source: str) -> str:
    """Replace each substitution in a text with its value.

    What a substitution gives is never expanded again, so a user's text stays as typed.
    """
    tokens = iter(re.split(r"(\$\(|[) ])", text))
    try:
        if "\\" in text:
            raise _FormError("a backslash")
        return "".join(_substitute(tokens, values) if token == "$(" else token for token in tokens)
    except _FormError as error:
        problem = f"{source}: cannot expand {error} in {text!r}. Substitutions: {_FORMS}."
        raise UnsupportedError(problem) from None


class _FormError(Exception):
    pass


def _substitute(tokens: Iterator[str], values: Mapping[str, str]) -> str:
    words = [""]
    for token in tokens:
        if token == ")":
            return _evaluate(words, values)
        if token == " ":
            words.append("")
        elif token == "$(":
            words[-1] += _substitute(tokens, values)
        elif "'" in token or '"' in token:
            raise _FormError(f"quotes inside $({words[0]} ...)")
        else:
            words[-1] += token
    raise _FormError("an unclosed $(")


def _evaluate(words: list[str], values: Mapping[str, str]) -> str:
    match words:
        case ["var", name]:
            return lookup("argument", name, values)
        case ["env", name, default]:
            return os.environ.get(name, default)
        case ["anon", name]:
            return f"{name}_{_PROCESS_TOKEN}"
        case ["find-pkg-share", package]:
            return str(share_folder(package))
        case ["equals" | "not-equals" as test, first, second]:
            return str((first == second) == (test == "equals")).lower()
        case ["and" | "or" as test, first, second]:
            return str((all if test == "and" else any)([_truth(first), _truth(second)])).lower()
    raise _FormError(f"$({' '.join(words)})")


def _truth(text: str) -> bool:
    if text.lower() not in BOOLEANS:
        raise DemoforgeError(f"an argument should be true or false; got {text!r}.")
    return BOOLEANS[text.lower()]
