"""Starts the studio, to operate a rig or to review a dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from demoforge._workflows.running_rig import asker
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_studio.review.review import Review

_NEWCOMER = {"profile": "ik", "task": "carrot_in_pot"}
# What a running rig is asked, so that the studio shows that rig.
_ASKED = {
    "recorder": ("task", "robot", "profile", "cameras"),
    "metadata_writer": ("real",),
}


def operate(words: list[str], host: str, port: int, say: Callable[[str], None]) -> int:
    """Join the running rig, or else start a simulated one. Return the launch's exit status."""
    from demoforge_core.config.installed_files import share_folder
    from demoforge_ros.launch import launch

    serving = {"studio": "true", "studio_host": host, "studio_port": str(port)}
    given = dict(word.split(":=", 1) for word in words)
    if (running := _running_rig(given.get("namespace"))) is None:
        # A GELLO needs no profile, and a profile brings its own scene.
        usual = {} if given.keys() & {"profile", "leader", "port"} else _NEWCOMER
        file, values = "teleop_sim", usual | {"input": "studio"} | serving | given
    else:
        say("Joining the rig that is running.")
        if clashes := given.keys() & running.keys():
            raise DemoforgeError(f"that rig has its own {clashes.pop()}. End it to start another.")
        file, values = (
            str(share_folder() / "launch/parts/studio.launch.yaml"),
            running | serving | given,
        )
    return launch(file, [f"{name}:={value}" for name, value in values.items() if value])


def _running_rig(namespace: str | None) -> dict[str, str] | None:
    """Ask a running rig for the launch arguments that show it. Return None if none runs."""
    with asker(namespace) as rig:
        if not rig.finds("recorder"):
            return None
        values = {k: v for node, names in _ASKED.items() for k, v in rig.get(node, names).items()}
        led = values["profile"] and rig.finds("teleop_input")
        device = rig.get("teleop_input", ["input"])["input"] if led else "external"
    # Such a rig has a studio already, and two would each move the hands.
    values["input"] = "external" if device == "studio" else device
    return {name: str(v).lower() if isinstance(v, bool) else v for name, v in values.items()}


def open_review(
    query: str,
    host: str,
    port: int,
    robot: str,
    task: str | None,
    descriptor: Path | None,
    source_map: Path | None,
) -> "Review":
    """Start the server of a dataset's review page."""
    from demoforge._workflows.subtask_editor import StudioSubtaskEditor
    from demoforge._workflows.unread_formats import naming_unread_formats
    from demoforge_core.robot.description import load_robot
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_data.files.interrupts import uninterrupted
    from demoforge_generate.demos.source_map import load_source_map

    with naming_unread_formats():
        dataset = find_dataset(query)
    if not (dataset.has_metadata() or dataset.take_names()):
        raise DemoforgeError(f"{dataset.path} is not a dataset, and has no takes in it.")
    # trimesh's imports would swallow a Ctrl-C.
    with uninterrupted():
        from demoforge_studio.review.review import Review

    subtasks = StudioSubtaskEditor(dataset, task, descriptor, load_source_map(source_map))
    if task or descriptor:
        subtasks.signals()  # A mistake in these is refused now.
    return Review(dataset, subtasks, load_robot(robot) if robot else None, host, port)
