"""A profile's mention of another config: a built-in name, or a path from the profile's folder."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo

from demoforge_core.config.base import config_folder
from demoforge_core.config.installed_files import expand_home

BUILT_IN = "builtin://"


def _locate(text: str, info: ValidationInfo) -> str:
    if text.startswith(BUILT_IN) or not ("/" in text or "." in text):
        return text
    return str((config_folder(info) / expand_home(text)).absolute())


def _from_folder(text: str, info: SerializationInfo) -> str:
    if isinstance(info.context, Path) and text.startswith("/"):
        return f"./{os.path.relpath(text, info.context)}"
    return text


Reference = Annotated[str, AfterValidator(_locate), PlainSerializer(_from_folder)]
