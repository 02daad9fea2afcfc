"""What a file of episodes says that each of them holds."""

import json
from collections import Counter
from typing import Any, Literal

import h5py
from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import open_array
from demoforge_data.take.meta import Record

SCHEMA_VERSION = 2
EPISODES = "episodes"
OURS = "demoforge"
"""A key of the session, and of each episode's `user_metadata`, in what we export."""

TIME = "sim_time"
ARTICULATION = "articulation"
RIGID_BODY = "rigid_body"
XFORM = "xform"
CAMERA = "camera"
ATTRIBUTE = "usd_attribute"
CONTROLLER = "teleop_controller"
HEADSET = "teleop_head"
POSED = (ARTICULATION, RIGID_BODY, XFORM, CAMERA)

_PARTS = ("tracks", "session", "sampling", "coord_conventions")
_MAX_TRACKS = 10_000
_MAX_TEXT_BYTES = 2**24


class Track(Record):
    """One recorded thing in a manifest. Which of the fields it has depends on its type."""

    type: str
    group: str = Field(min_length=1)
    prim_path: str | None = None
    link_paths: tuple[str, ...] | None = None
    include_root: bool | None = None
    resolution: tuple[PositiveInt, PositiveInt] | None = None
    side: Literal["left", "right"] | None = None
    record_aim_pose: bool | None = None
    attribute_name: str | None = None
    shape: tuple[NonNegativeInt, ...] | None = None
    dtype: str | None = None
    columns: tuple[str, ...] | None = None
    """Our addition: the names of an attribute's parts."""

    @property
    def name(self) -> str:
        return self.group.rpartition("/")[2]

    @property
    def paths(self) -> tuple[str, ...]:
        """List the paths of the prims whose poses it holds."""
        if self.type == ARTICULATION:
            return self.link_paths or ()
        return (self.prim_path,) if self.prim_path and self.type in POSED else ()


class Conventions(Record):
    quaternion_order: Literal["wxyz"] = "wxyz"
    position_units: Literal["meters"] = "meters"
    angle_units: Literal["radians"] = "radians"


class Manifest(Record):
    tracks: tuple[Track, ...] = Field(max_length=_MAX_TRACKS)
    session: dict[str, Any]
    sampling: dict[str, Any]
    coord_conventions: Conventions = Conventions()

    @field_validator("tracks")
    @classmethod
    def _are_complete(cls, tracks: tuple[Track, ...]) -> tuple[Track, ...]:
        counts = Counter(track.group for track in tracks)
        if twice := [group for group, count in counts.items() if count > 1]:
            raise ValueError(f"two tracks have the group {twice[0]!r}.")
        if not any(track.type == TIME for track in tracks):
            raise ValueError(f"none is of type {TIME}, so its frames have no times.")
        for track in tracks:
            if track.type in POSED and not track.paths:
                raise ValueError(f"{track.group!r} names no prim.")
            if track.type == CONTROLLER and not track.side:
                raise ValueError(f"{track.group!r} names no side.")
        return tracks


def holds_episodes(file: Any) -> bool:
    return "data" not in file and ("manifest" in file or "schema_version" in file.attrs)


def read_manifest(file: Any) -> Manifest:
    if not holds_episodes(file):
        raise DemoforgeError("it has no manifest, so it is not from Isaac Sim's recorder.")
    if (version := str(file.attrs.get("schema_version", "missing"))) != str(SCHEMA_VERSION):
        raise DemoforgeError(
            f"its schema_version is {version}, and this demoforge reads only {SCHEMA_VERSION}. "
            "Record it with an Isaac Sim that writes that, or upgrade demoforge."
        )
    return parse(Manifest, {part: _json(file, f"manifest/{part}") for part in _PARTS}, "manifest")


def write_manifest(file: Any, manifest: Manifest) -> None:
    for part, content in manifest.model_dump(mode="json", exclude_none=True).items():
        file[f"manifest/{part}"] = json.dumps(content, sort_keys=True)
    file.attrs["schema_version"] = SCHEMA_VERSION


def _json(file: Any, name: str) -> Any:
    if not isinstance(file.get(name), h5py.Dataset):
        raise DemoforgeError(f"it has no {name}. Was its session closed?")
    stored = h5py.Dataset(open_array(file, name))
    text = stored[()] if stored.shape == () and stored.nbytes <= _MAX_TEXT_BYTES else None
    if not isinstance(text, bytes) or len(text) > _MAX_TEXT_BYTES:
        raise DemoforgeError(f"{name} is not one string of at most {_MAX_TEXT_BYTES >> 20} MiB.")
    return load_json(text, name)
