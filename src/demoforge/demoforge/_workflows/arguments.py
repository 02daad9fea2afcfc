"""Checks a public function's arguments against its annotations."""

import inspect
import os
import reprlib
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import Field, ValidationError, validate_call

from demoforge._workflows.progress import ProgressReporter
from demoforge._workflows.unread_formats import naming_unread_formats
from demoforge._workflows.usage import MAX_SEED, UsageError
from demoforge_core.config.installed_files import expand_home
from demoforge_data.files.output import Output

P = ParamSpec("P")
R = TypeVar("R")

PathLike = str | Path
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Workers = Annotated[int, Field(ge=1, le=1024)]
TakeNames = Sequence[str | int]
"""Names, numbers, or ranges of numbers such as "3-7"."""


def workflow(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function refuse arguments of the wrong type or range with a `UsageError`."""
    signature = inspect.signature(function)

    @validate_call
    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return args, kwargs

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        given = signature.bind(*args, **kwargs).arguments
        try:
            _, valid = checked(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            raise UsageError(f"{name} {reprlib.repr(given[name])}: {problem['msg']}.") from None
        with naming_unread_formats():
            return function(**valid)  # type: ignore[call-arg]

    return call


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else expand_home(path)


def existing_paths(*given: PathLike | None) -> list[Path]:
    """Keep those arguments that are paths, where each may also be a built-in name."""
    paths = (expand_home(each) for each in given if each)
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110 (it may be too long)


def check_resume(resume: bool, force: bool, out: PathLike | None) -> None:
    if resume and (force or not out):
        raise UsageError("--resume needs --out, and does not go with --force.")


@contextmanager
def explaining_resume(
    source: Path, output: Output, reporter: ProgressReporter, *more: Path
) -> Iterator[None]:
    """Say when a resumed run is a replacement, and note on an error how to resume the run.

    Args:
        more: Its other sources, if it has several.
    """
    if output.resumes and output.replaces:
        reporter.say(
            f"Going on with the run that --force began, which will replace {output.path}. "
            f"To keep that instead, stop this and remove {output.location}"
        )
    try:
        yield
    except BaseException as error:
        if output.can_be_resumed():
            # It names the source, since by now `latest` may be the output.
            words = shlex.join([*map(str, (source, *more)), "--out", str(output.path), "--resume"])
            old = f"{output.path} stays as it was until the new one is whole. "
            error.add_note(
                f"{old if output.replaces else ''}What is finished is kept. "
                f"To go on, run it again with the same options, without --force, and: {words}"
            )
        raise
