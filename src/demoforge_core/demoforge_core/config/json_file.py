"""Reads a small JSON file as people save it."""

import json
from pathlib import Path
from typing import Any

from demoforge_core.config.yaml_file import read_bytes
from demoforge_core.errors import ConfigError


def read_json(path: Path) -> Any:
    """Read the file in any of Unicode's encodings, and refuse a key that stands twice."""
    raw = read_bytes(path)
    if not raw.strip():
        raise ConfigError(f"{path}: the file is empty.")
    try:
        return json.loads(raw, object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}, line {error.lineno}: not JSON. {error.msg}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8. Save the file as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply.") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}.") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"duplicate key {key!r}")
        values[key] = value
    return values
