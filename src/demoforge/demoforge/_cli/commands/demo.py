"""`demoforge demo`."""

import importlib.util
import os
from pathlib import Path

import typer

from demoforge._cli.commands.convert import print_export
from demoforge._cli.commands.generate import print_generation
from demoforge._cli.commands.survey import print_takes
from demoforge._cli.commands.validate import print_validation
from demoforge._cli.options import Force, NoVideo, Out, Takes
from demoforge._cli.output import remark
from demoforge_core.errors import DemoforgeError

_TASK = "carrot_in_pot"
_VIDEO_SIZE = "640x360"
_GENERATED_A_TAKE = 12


def demo(
    takes: Takes = 3, out: Out = None, no_video: NoVideo = False, force: Force = False
) -> None:
    """Try the whole chain, with no hardware.

    It records scripted takes of carrot_in_pot, and checks, multiplies and exports them.
    """
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.collect import collect
    from demoforge._workflows.generate import generate
    from demoforge_data.dataset.catalog import new_path
    from demoforge_data.dataset.reader import DatasetReader

    out = out or new_path(_TASK)
    generated = Path(f"{out.resolve()}-generated")
    _refuse_taken_places(out, generated, force=force)
    if importlib.util.find_spec("rclpy"):
        _record_live(takes, out, no_video, force)
    else:
        remark(
            "ROS 2 is not installed, so the demo runs in one process and writes no bags. "
            "For the live graph: pip install 'demoforge[ros]'"
        )
        with running_workflow() as progress:
            collect(
                _TASK,
                takes,
                video=not no_video,
                video_size=_VIDEO_SIZE,
                out=out,
                force=force,
                progress=progress,
            )
    print()
    print_takes(DatasetReader(out).metadata().takes)
    print(f"The takes are in {(out / 'takes').absolute()}")
    valid, *pages = _report_and_export(out, force)

    if valid:
        episodes = _GENERATED_A_TAKE * takes
        print(f"\nGenerating {episodes} more from them, in the wide layout.", flush=True)
        with running_workflow() as progress:
            result = generate(
                out, episodes, layout="wide", out=generated, force=force, progress=progress
            )
        print_generation(result)
        valid, page = _report_and_export(generated, force)
        pages.append(page)
    print("\nOpen in a browser:", *(page.absolute().as_uri() for page in pages), sep="\n  ")
    raise typer.Exit(not valid)


def _refuse_taken_places(*datasets: Path, force: bool) -> None:
    """Refuse now what a later step would refuse, so that no recording is made in vain."""
    from demoforge_data.dataset.destination import DatasetOutput
    from demoforge_data.dataset.reader import DatasetReader
    from demoforge_formats.exports.destination import export_output
    from demoforge_formats.registry import find_exporter

    for path in datasets:
        export_output(_export_of(path), DatasetReader(path), find_exporter("lerobot"), force)
        DatasetOutput(path, force)


def _report_and_export(path: Path, force: bool) -> tuple[bool, Path]:
    """Report on a dataset, and export it if it is valid. Return whether it is, and its page."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.convert import convert
    from demoforge._workflows.report import report
    from demoforge_data.stats.destination import PAGE

    validation = report(path).validation
    print_validation(validation)
    if validation.valid:
        print("\nExporting them as a LeRobot dataset.", flush=True)
        with running_workflow() as progress:
            out = _export_of(path)
            exported = convert(path, to="lerobot", out=out, force=force, progress=progress)
        print_export(exported)
    return validation.valid, path / PAGE


def _export_of(dataset: Path) -> Path:
    return Path(f"{dataset.resolve()}-lerobot")


def _record_live(takes: int, out: Path, no_video: bool, force: bool) -> None:
    from demoforge_data.dataset.destination import DatasetOutput
    from demoforge_data.dataset.reader import DatasetReader
    from demoforge_ros.launch import launch

    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    # Out of the default domain, where a rig with the same topics may be running.
    domain = os.environ.setdefault("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    remark(f"A script drives an emulated GELLO over ROS 2, on this machine, in domain {domain}.")
    with DatasetOutput(out, force).writing(delegated=True) as folder:
        arguments = {
            "task": _TASK,
            "takes": takes,
            "out": folder.absolute(),
            "video": str(not no_video).lower(),
            "video_size": _VIDEO_SIZE,
        }
        if launch("demo", [f"{name}:={value}" for name, value in arguments.items()]):
            raise DemoforgeError("a node failed. Its message is above.")
        successes = sum(bool(take.success) for take in DatasetReader(folder).metadata().takes)
        if successes < takes:
            raise DemoforgeError(f"the demo ended with {successes} of {takes} successful takes.")
