"""Reads a model's file as XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

from demoforge_core.errors import ConfigError

_MAX_XML_MB = 20


def read_xml(path: Path) -> ElementTree.Element:
    try:
        if path.stat().st_size > _MAX_XML_MB * 1e6:
            raise ConfigError(f"{path}: a model's XML may have up to {_MAX_XML_MB} MB.")
        # MuJoCo allows what XML does not: leading space, and two hyphens within a comment.
        text = re.sub(rb"<!--.*?-->", _keep_lines, path.read_bytes().lstrip(), flags=re.DOTALL)
        return ElementTree.fromstring(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path}: not XML ({error}).") from None


def _keep_lines(comment: re.Match[bytes]) -> bytes:
    return b"\n" * comment[0].count(b"\n")
