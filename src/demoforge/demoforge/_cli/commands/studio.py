"""`demoforge studio`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import remark
from demoforge._workflows.running_rig import asker
from demoforge_core.errors import DemoforgeError

_NEWCOMER = {"profile": "ik", "task": "carrot_in_pot"}
# What a running rig is asked, so that the studio shows that rig.
_ASKED = {
    "recorder": ("task", "robot", "profile", "cameras"),
    "metadata_writer": ("real",),
}


def studio(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATASET | ARG:=VALUE",
            help="A dataset to review, or arguments for teleop_sim.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="P", help="The TCP port. 0 picks a free one.")
    ] = 8080,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Serve beyond this machine, with HTTPS and a token."),
    ] = "127.0.0.1",
    robot: Annotated[
        str, typer.Option(metavar="R", help="What to draw for takes that hold no scene.")
    ] = "",
    task: options.TaskOption = None,
    descriptor: options.DescriptorOption = None,
    source_map: options.SourceMapOption = None,
) -> None:
    """Operate or review in a browser.

    Without a dataset, it joins the rig that is running, or else starts the simulation.
    """
    from demoforge_studio.extra import check_extra

    check_extra()
    words = words or []
    if not host.strip():
        raise typer.BadParameter("--host needs an address.")
    if all(":=" in word for word in words):
        if descriptor or source_map:
            raise typer.BadParameter("--descriptor and --source-map are for reviewing a dataset.")
        given = [f"{name}:={value}" for name, value in (("task", task), ("robot", robot)) if value]
        raise typer.Exit(_operate([*given, *words], host, port))
    if len(words) > 1:
        raise typer.BadParameter("give one dataset, or only arguments of the form ARG:=VALUE.")
    _review(words[0], host, port, robot, task, descriptor, source_map)


def _operate(words: list[str], host: str, port: int) -> int:
    from demoforge_core.config.installed_files import share_folder
    from demoforge_ros.launch import launch

    serving = {"studio": "true", "studio_host": host, "studio_port": str(port)}
    given = dict(word.split(":=", 1) for word in words)
    if (running := _running_rig(given.get("namespace"))) is None:
        # A GELLO needs no profile, and a profile brings its own scene.
        usual = {} if given.keys() & {"profile", "leader", "port"} else _NEWCOMER
        file, values = "teleop_sim", usual | {"input": "studio"} | serving | given
    else:
        remark("Joining the rig that is running.")
        if clashes := given.keys() & running.keys():
            raise DemoforgeError(f"that rig has its own {clashes.pop()}. End it to start another.")
        file, values = (
            str(share_folder() / "launch/parts/studio.launch.yaml"),
            running | serving | given,
        )
    return launch(file, [f"{name}:={value}" for name, value in values.items() if value])


def _running_rig(namespace: str | None) -> dict[str, str] | None:
    with asker(namespace) as rig:
        if not rig.finds("recorder"):
            return None
        values = {k: v for node, names in _ASKED.items() for k, v in rig.get(node, names).items()}
        led = values["profile"] and rig.finds("teleop_input")
        device = rig.get("teleop_input", ["input"])["input"] if led else "external"
    # Such a rig has a studio already, and two would each move the hands.
    values["input"] = "external" if device == "studio" else device
    return {name: str(v).lower() if isinstance(v, bool) else v for name, v in values.items()}


def _review(
    query: str,
    host: str,
    port: int,
    robot: str,
    task: str | None,
    descriptor: Path | None,
    source_map: Path | None,
) -> None:
    from demoforge._workflows.subtask_editor import StudioSubtaskEditor
    from demoforge_core.robot.description import load_robot
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_data.files.interrupts import uninterrupted
    from demoforge_generate.demos.source_map import load_source_map

    dataset = find_dataset(query)
    if not (dataset.has_metadata() or dataset.take_names()):
        raise DemoforgeError(f"{dataset.path} is not a dataset, and has no takes in it.")
    # trimesh's imports would swallow a Ctrl-C.
    with uninterrupted():
        from demoforge_studio.review.review import Review

    subtasks = StudioSubtaskEditor(dataset, task, descriptor, load_source_map(source_map))
    if task or descriptor:
        subtasks.signals()  # A mistake in these is refused now.
    review = Review(dataset, subtasks, load_robot(robot) if robot else None, host, port)
    print(f"The studio is at {review.server.url}", flush=True)
    with suppress(KeyboardInterrupt):
        review.run()
