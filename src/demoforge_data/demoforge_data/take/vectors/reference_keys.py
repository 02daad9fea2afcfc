"""The keys of `sim_meta` that the reference rig's tools read, and that ours never read back."""

from typing import Any

from demoforge_core.source_commit import source_commit
from demoforge_core.streams.series import FrameStream
from demoforge_data.take.contents import Take


def reference_keys(take: Take) -> dict[str, Any]:
    """Work out each key that has a true value for this take."""
    keys = {"git_commit": source_commit()} | _camera_keys(take) | _scene_keys(take)
    return {key: value for key, value in keys.items() if value}


def _camera_keys(take: Take) -> dict[str, Any]:
    rates = {name: _frame_rate(frames) for name, frames in take.cameras.items()}
    keys: dict[str, Any] = {"achieved_fps_take": rates, "achieved_fps": rates}
    if rates:
        keys["capture_fps"] = take.meta.camera_fps
        keys["capture"] = {"achieved_fps": rates}
    return keys


def _frame_rate(frames: FrameStream) -> float | None:
    if len(frames) < 2 or frames.t[-1] <= frames.t[0]:
        return None
    return round((len(frames) - 1) / float(frames.t[-1] - frames.t[0]), 2)


def _scene_keys(take: Take) -> dict[str, Any]:
    if not take.sim:
        return {}
    scene = take.sim.scene
    keys = {"objects": scene.task.get("objects")} | _container_keys(take, scene.task)
    summary = {"robot": take.meta.robot, "layout_seed": scene.layout_seed}
    return keys | {"config": scene.task, "scene_config": scene.task, "scene_meta": summary | keys}


def _container_keys(take: Take, task: dict[str, Any]) -> dict[str, Any]:
    """Name what goes into what, if the task is to put one object into another."""
    rules = [rule for rule in task.get("success", ()) if rule.get("test") == "inside"]
    if len(rules) != 1 or not {rules[0]["object"], rules[0]["container"]} <= set(take.objects):
        return {}
    return {"chosen_food": rules[0]["object"], "container": rules[0]["container"]}
