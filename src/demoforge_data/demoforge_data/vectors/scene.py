"""The `sim_scene` group: the exact model, and the layout that the take began with."""

import json
from collections.abc import Mapping
from typing import Any

from demoforge_core.config import parse
from demoforge_core.documents import SceneDocument, load_json
from demoforge_core.poses import unflatten, yaw_of
from demoforge_core.streams import VectorStream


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


def read_scene(group: Any) -> SceneDocument:
    attributes = group.attrs
    layout = load_json(attributes["layout"], "its layout")
    content = {
        "xml": group["xml"].asstr()[()],
        "assets": load_json(attributes["assets_manifest"], "its assets_manifest"),
        "task": load_json(attributes["config"], "its config"),
        "servo": attributes["servo"],
        "mujoco_version": attributes["mujoco_version"],
        "timestep": attributes["timestep"],
        "layout": layout["_name"],
        "layout_seed": attributes["layout_seed"],
        "layout_attempt": layout["_attempt"],
    }
    return parse(SceneDocument, content, group.name)
