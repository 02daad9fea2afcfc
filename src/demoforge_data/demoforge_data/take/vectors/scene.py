"""The `sim_scene` group: the exact model, and the layout that the take began with."""

import json
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, unflatten, yaw_of
from demoforge_core.streams.documents import SceneDocument, load_json
from demoforge_core.streams.series import VectorStream
from demoforge_data.files.confinement import open_array

_OF_THE_ATTEMPT = {"variables", "instruction", "physics", "parts", "joints", "contacts"}


def write_scene(group: Any, scene: SceneDocument, objects: Mapping[str, VectorStream]) -> None:
    layout: dict[str, object] = {
        name: {
            "pos": poses.values[0, :3].tolist(),
            "quat_xyzw": poses.values[0, 3:].tolist(),
            "yaw": yaw_of(unflatten(poses.values[0])),
        }
        for name, poses in objects.items()
    }
    layout |= {"_name": scene.layout, "_seed": scene.layout_seed, "_attempt": scene.layout_attempt}
    group["xml"] = scene.xml
    group.attrs.update(
        xml_sha256=scene.xml_sha256(),
        assets_manifest=json.dumps({name: a.model_dump() for name, a in scene.assets.items()}),
        layout=json.dumps(layout),
        config=json.dumps(scene.task),
        layout_seed=scene.layout_seed,
        mujoco_version=scene.mujoco_version,
        timestep=scene.timestep,
        servo=scene.servo,
    )
    if attempt := scene.model_dump(include=_OF_THE_ATTEMPT, exclude_defaults=True):
        group.attrs["attempt"] = json.dumps(attempt)


def read_scene(group: Any) -> tuple[SceneDocument, dict[str, Array]]:
    """Read the scene, and each object's position in its layout."""
    attributes = group.attrs
    layout = load_json(attributes.get("layout", "{}"), "its layout") or {}
    content = {
        "xml": h5py.Dataset(open_array(group, "xml")).asstr()[()],
        "assets": load_json(attributes.get("assets_manifest", "{}"), "its assets_manifest"),
        "task": load_json(attributes.get("config", "{}"), "its config") or {},
        "servo": attributes.get("servo", "reference"),
        "mujoco_version": attributes["mujoco_version"],
        "timestep": attributes["timestep"],
        "layout": layout.get("_name", ""),
        # In this layout, -1 stands for 0.
        "layout_seed": max(attributes.get("layout_seed", 0), 0),
        "layout_attempt": layout.get("_attempt", 0),
    }
    attempt = load_json(attributes.get("attempt", "{}"), "its attempt")
    content |= {key: attempt[key] for key in _OF_THE_ATTEMPT if key in attempt}
    scene = parse(SceneDocument, content, group.name)
    if attributes.get("xml_sha256") not in (None, "", scene.xml_sha256()):
        raise DemoforgeError("its scene's XML was altered: it does not have the stored hash.")
    places = {name: place for name, place in layout.items() if isinstance(place, dict)}
    return scene, {name: np.array(place["pos"], float) for name, place in places.items()}
