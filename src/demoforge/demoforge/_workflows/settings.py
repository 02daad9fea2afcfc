"""Reads and changes the user's settings by dotted key."""

from collections.abc import Sequence
from typing import Any

import yaml

from demoforge._doctor.catalog import DEFAULT, DOMAINS, Tool, capabilities
from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.user_settings import (
    UserSettings,
    load_settings,
    settings_file,
    stored_settings,
)
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_data.files.durable import write_whole

_LISTS = [name for name, field in Tool.model_fields.items() if field.default == ()]


def in_force(settings: UserSettings) -> dict[str, Any]:
    """Return every key that can be set, as a tree, with its value."""
    catalog = {
        domain: {DEFAULT: settings.catalog.get(domain, {}).get(DEFAULT)}
        | {n: c.tool.model_dump(mode="json") for n, c in capabilities(domain, settings).items()}
        for domain in DOMAINS
    }
    # Only among the teleop stacks is there a choice.
    for domain in DOMAINS.keys() - {"teleop"}:
        del catalog[domain][DEFAULT]
    return {"paths": settings.paths.model_dump(mode="json"), "catalog": catalog}


def get_value(key: str, settings: UserSettings | None = None) -> Any:
    value = in_force(settings or load_settings())
    for part in key.split("."):
        try:
            value = lookup("key", part, value if isinstance(value, dict) else {})
        except DemoforgeError as error:
            raise ConfigError(f"{key!r} is not a setting: {error}") from None
    return value


def set_value(key: str, words: Sequence[str]) -> None:
    """Change a setting. Nothing is written unless all the settings are then valid."""
    if isinstance(below := get_value(key, UserSettings()), dict):
        raise ConfigError(f"{key} is a group. Set one of its keys: {', '.join(below)}.")
    *groups, last = key.split(".")
    node = stored = _stored()
    for group in groups:
        if not isinstance(node.get(group), dict):
            node[group] = {}
        node = node[group]
    node[last] = _value(key, words)
    try:
        in_force(parse(UserSettings, stored, str(settings_file())))
    except ConfigError as error:
        raise ConfigError(f"{error} Nothing was changed.") from None
    _write(stored)


def unset_value(key: str) -> bool:
    """Remove a setting, even one with a wrong key, and return whether it was set."""
    stored = _stored()
    if removed := _remove(stored, key.split(".")):
        _write(stored)
    else:
        get_value(key, UserSettings())
    return removed


def _value(key: str, words: Sequence[str]) -> str | list[str]:
    if key.startswith("catalog.") and key.rpartition(".")[2] in _LISTS:
        # Unquoted, `[a, b]` arrives as two words.
        text = " ".join(words).strip()
        if not text.startswith("["):
            return list(words)
        try:
            names = yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            names = None
        if not isinstance(names, list):
            raise ConfigError(f"{key}: {text!r} is not a list. Write it as '[first, second]'.")
        return names
    if len(words) != 1:
        raise ConfigError(f"{key} takes one value, not {len(words)}. Quote one that has spaces.")
    is_path = key.startswith("paths.") and words[0].strip()
    return str(expand_home(words[0]).absolute()) if is_path else words[0]


def _stored() -> dict[str, Any]:
    if not isinstance(stored := stored_settings(), dict):
        raise ConfigError(f"{settings_file()}: should be keys with values. Mend or remove it.")
    return stored


def _remove(node: Any, parts: Sequence[str]) -> bool:
    first, *rest = parts
    if not (isinstance(node, dict) and first in node) or (rest and not _remove(node[first], rest)):
        return False
    if not (rest and node[first]):
        del node[first]
    return True


def _write(stored: dict[str, Any]) -> None:
    # The file may be a link into a repository of dotfiles.
    write_whole(settings_file().resolve(), yaml.safe_dump(stored, allow_unicode=True).encode())
