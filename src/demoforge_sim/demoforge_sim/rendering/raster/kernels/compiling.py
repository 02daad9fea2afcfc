"""The three ways in which a function here is compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing here allocates, so Numba's runtime is left out. It would count references in every call.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"arcp", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]

as_int = cast(Callable[[Any], int], np.int64)
"""Numba's `int` keeps a narrow type, and a bare 0 would compile its callee once more."""
_njit: Any = numba.njit


def inlined(function: Function) -> Function:
    """Compile a function into each of its callers. Python cannot call it."""
    compiler = _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compiler(function))


def subroutine(function: Function) -> Function:
    """Compile a large function once for all its callers. Python cannot call it."""
    return cast(Function, _njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile a function at its first call, and cache it on disk. It runs without the GIL."""
    # Numba names the cache after the function, and would miss an edit to any other file.
    function.__qualname__ += f"_{_VERSION}"
    compiled = _njit(nogil=True, **_OPTIONS)(function)
    # If neither the package nor the user's cache can be written, each process compiles its own.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
