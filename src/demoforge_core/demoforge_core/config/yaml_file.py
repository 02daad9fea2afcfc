"""Reads YAML as people save it.

Scalars stay text, and the model that receives them decides what they are. So `1e-3` is a number
where a number is wanted, and `007` or `no` stays as typed where a name is wanted.
"""

import re
from pathlib import Path
from typing import Any

import yaml
from yaml.parser import ParserError
from yaml.reader import ReaderError
from yaml.scanner import ScannerError

from demoforge_core.errors import ConfigError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        first: [resolver for resolver in resolvers if resolver[0] in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_yaml(path: Path, may_be_empty: bool = False) -> Any:
    """Read the file's one document, as dicts, lists, strings and None."""
    # `ros2 topic echo` ends a message with the mark that begins another document.
    raw = re.sub(rb"(?<=\n)---\s*\Z", b"", read_bytes(path))
    try:
        _check_events(raw)
        loader = _Loader(raw)
        root = loader.get_single_node()
        if root is None and may_be_empty:
            return None
        if root is None:
            raise ConfigError(f"{path}: the file is empty.")
        _check_keys(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise ConfigError(f"{path}{line}: {problem}.{_hint(error)}") from None
    except ReaderError as error:
        raise _unreadable(path, raw, error) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise ConfigError(f"{path}: {str(error).splitlines()[0]}.") from None


def _unreadable(path: Path, raw: bytes, error: ReaderError) -> ConfigError:
    if error.encoding == "unicode":
        return ConfigError(f"{path}: unacceptable character #x{error.character:04x}.")
    line = raw.count(b"\n", 0, error.position) + 1
    return ConfigError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.")


def _hint(error: yaml.MarkedYAMLError) -> str:
    """Say what a syntax error may owe to text pasted from a web page or a chat."""
    mark = error.problem_mark
    if not (mark and mark.buffer):
        return ""
    text = mark.buffer
    if isinstance(error, ScannerError) and text[mark.pointer] == "\t":
        return " Indent with spaces, not tabs."
    if text.removeprefix("\N{BOM}").lstrip().startswith("```"):
        return " Remove the ``` lines around the text."
    if isinstance(error, ScannerError | ParserError) and _NO_BREAK_SPACE in text:
        line = text.count("\n", 0, text.index(_NO_BREAK_SPACE)) + 1
        return f" Line {line} has a no-break space. Replace it with a plain one."
    return ""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise ConfigError(f"{path}: larger than the limit of {MAX_BYTES // 1024} kB.")
    return raw


def _refuse(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_events(raw: bytes) -> None:
    """Refuse tags, and bound the nesting before the composer, which recurses, sees it."""
    depth = 0
    for event in yaml.parse(raw, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise _refuse(f"nested deeper than the limit of {MAX_DEPTH}", event.start_mark)
        if (tag := getattr(event, "tag", None)) not in (None, "tag:yaml.org,2002:str"):
            problem = f"the tag {tag!r} is not supported. Remove it, or quote the value"
            raise _refuse(problem, event.start_mark)


def _check_keys(root: yaml.Node) -> None:
    """Refuse duplicate keys, and aliases that expand past the limits."""
    pending, visited = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        visited += 1
        if visited > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES} values or {MAX_DEPTH} levels"
            raise _refuse(f"expands past the limit of {limits}", node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise _refuse("a key must be plain text", key.start_mark)
                if key.value in lines:
                    problem = f"duplicate key {key.value!r}, first on line {lines[key.value]}"
                    raise _refuse(problem, key.start_mark)
                lines[key.value] = key.start_mark.line + 1
                pending.append((value, depth + 1))
