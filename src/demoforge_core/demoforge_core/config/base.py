"""Typed configs: the base model, and loading one by built-in name or by path."""

import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Sized
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.fields import FieldInfo

from demoforge_core.config.installed_files import expand_home, find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, UnknownNameError

_MAX_NAME = 64
_MAX_TOPIC = 200
_MAX_REPORTED = 5
_EXPECTED = {
    "model_type": "should be keys with values",
    "dict_type": "should be keys with values",
    "tuple_type": "should be a list",
    "string_type": "should be text",
    "bool_parsing": "should be true or false",
    "float_parsing": "should be a valid number",
    "int_parsing": "should be a valid integer",
    "too_short": "should have at least {min_length} item(s)",
    "too_long": "should have at most {max_length} item(s)",
}

M = TypeVar("M", bound=BaseModel)


class Config(BaseModel):
    """A frozen model that refuses unknown keys and non-finite numbers.

    The docstring under a field is its description, which nodes show for their parameters.
    """

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in keys:
                raise UnknownNameError("key", key, keys)
        return data


def plain_fields(config: Config, prefix: str = "") -> Iterator[tuple[str, Any, FieldInfo]]:
    """Yield the dotted name and the value of each number, truth value and text."""
    for name, value in config:
        if isinstance(value, Config):
            yield from plain_fields(value, f"{prefix}{name}.")
        elif isinstance(value, bool | int | float | str):
            yield prefix + name, value, type(config).model_fields[name]


def is_under(name: str, parents: Collection[str]) -> bool:
    """Whether a dotted name is one of those, or lies within one."""
    return any(f"{name}.".startswith(f"{parent}.") for parent in parents)


def config_folder(info: ValidationInfo) -> Path:
    """Give the folder of the file that is being loaded, inside a validator."""
    return info.context if isinstance(info.context, Path) else Path()


def _check_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and name[0] != "_" and len(name) <= _MAX_NAME):
        raise ValueError(
            f"{reprlib.repr(name)} cannot name a topic or a file. "
            f"Use up to {_MAX_NAME} letters, digits and underscores, starting with a letter."
        )
    return name


def as_name(text: str) -> str:
    """Turn any text into a `Name` that resembles it."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")
    return (name if name[:1].isalpha() else f"x{name}")[:_MAX_NAME]


def unused_name(text: str, taken: Collection[str]) -> str:
    """Make a safe name that resembles the text, and is not taken."""
    name, number = as_name(text), 1
    while name in taken:
        number += 1
        name = f"{as_name(text)[:56]}_{number}"
    return name


def unused_names(texts: Iterable[str], taken: Collection[str]) -> tuple[str, ...]:
    """Make an `unused_name` for each text, with no two alike."""
    names = list(taken)
    for text in texts:
        names.append(unused_name(text, names))
    return tuple(names[len(taken) :])


Name = Annotated[str, AfterValidator(_check_name)]
"""A name that is safe in topics, column names and paths."""


def _check_topic(name: str) -> str:
    if (
        not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII)
        or len(name) > _MAX_TOPIC
    ):
        raise ValueError(
            f"{reprlib.repr(name)} is not a ROS name. "
            "Use letters, digits and underscores between single slashes."
        )
    return name


TopicName = Annotated[str, AfterValidator(_check_topic)]

Vector = tuple[float, float, float]

ConfigPath = Annotated[
    Path,
    AfterValidator(lambda path, info: config_folder(info) / expand_home(path)),
    PlainSerializer(lambda path: path.name, return_type=str),
]
"""A path relative to its config. It is stored by name alone: datasets hold no machine's paths."""


def load_config(model: type[M], kind: str, name: str | Path, folder: Path = Path()) -> M:
    """Load the built-in config `name` of a kind such as "robot", or the file at that path."""
    path = find_config(kind, name, folder)
    return parse(model, read_yaml(path), str(path), path.absolute().parent)


def parse(model: type[M], data: object, where: str, folder: Path = Path()) -> M:
    """Validate `data`. An error names `where` it is from, the key and the value."""
    try:
        return model.model_validate(data, context=folder)
    except ValidationError as error:
        details = [detail for detail in error.errors() if not _only_lost_bad_items(detail)]
        problems = [_describe(where, detail) for detail in details[:_MAX_REPORTED]]
        raise ConfigError("\n".join(problems)) from None


def _only_lost_bad_items(detail: Any) -> bool:
    """Whether a list is called too short only for items that have errors of their own."""
    if detail["type"] != "too_short" or not isinstance(detail["input"], Sized):
        return False
    return bool(len(detail["input"]) >= detail["ctx"]["min_length"])


def _describe(where: str, detail: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
    if detail["type"] == "value_error":
        problem = str(detail["ctx"]["error"])
    elif detail["type"] == "missing":
        problem = "is missing."
    elif detail["input"] is None and key:
        problem = "has no value."
    elif detail["type"] == "string_type" and _is_bare_variable(detail["input"]):
        problem = f'YAML needs quotes round it: "{{{next(iter(detail["input"]))}}}".'
    else:
        own = _EXPECTED.get(detail["type"])
        expected = own.format(**detail.get("ctx", {})) if own else detail["msg"]
        problem = f"{expected.removeprefix('Input ')}; got {reprlib.repr(detail['input'])}."
    return f"{where}, {key.lstrip('.')}: {problem}" if key else f"{where}: {problem}"


def _is_bare_variable(value: object) -> bool:
    """Whether it is what YAML makes of `{name}` without quotes."""
    return isinstance(value, dict) and len(value) == 1 and not any(value.values())
