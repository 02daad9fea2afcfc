"""Gives an imported take's cameras the names that a mapping asks for."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import UnknownNameError
from demoforge_data.take.contents import VIDEO, Take
from demoforge_data.take.units.mapping import MappingError


def check_camera_names(take: Take, names: Mapping[str, str]) -> None:
    """Refuse new names, given by the old ones, that this take's cameras cannot have."""
    for old in names:
        if old not in take.cameras:
            raise MappingError(f"camera_names: {UnknownNameError('camera', old, take.cameras)}")
    after = [names.get(camera, camera) for camera in take.cameras]
    if twice := [name for name in after if after.count(name) > 1]:
        raise MappingError(f"camera_names: two cameras would be named {twice[0]!r}.")
    if names and take.meta.record_depth:
        raise MappingError("camera_names: a take with depth keeps its cameras' names.")


def with_camera_names(take: Take, names: Mapping[str, str]) -> Take:
    streams = {names.get(old, old): each for old, each in take.cameras.items()}
    stated = {names.get(old, old): each for old, each in take.meta.cameras.items()}
    return replace(take, cameras=streams).with_meta(cameras=stated)


def rename_videos(folder: Path, names: Mapping[str, str]) -> None:
    """Rename a take's videos by way of other names, since two cameras may swap theirs."""
    aside = {
        new: (folder / VIDEO.format(old)).rename(folder / f".{new}") for old, new in names.items()
    }
    for new, path in aside.items():
        path.rename(folder / VIDEO.format(new))
