"""Lets every command that expects a dataset name a format that cannot be imported."""

from collections.abc import Iterator
from contextlib import contextmanager

from demoforge_core.errors import NotADatasetError


@contextmanager
def naming_unread_formats() -> Iterator[None]:
    """Where a path is no dataset and importing it would not help, say what it is instead."""
    try:
        yield
    except NotADatasetError as error:
        from demoforge_formats.imports.unread_formats import refuse_unread_format

        refuse_unread_format(error.path)
        raise
