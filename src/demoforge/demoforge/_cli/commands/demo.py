"""`demoforge demo`."""

import importlib.util
import os
from pathlib import Path

import typer

from demoforge._cli.commands.collect import run_collection
from demoforge._cli.commands.convert import print_export, run_export
from demoforge._cli.commands.report import claim_files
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
    from demoforge._cli.generation_summary import run_generation
    from demoforge_data.dataset.catalog import new_path
    from demoforge_data.dataset.owner import check_replaceable
    from demoforge_data.dataset.reader import Dataset
    from demoforge_formats.exports.destination import check_destination
    from demoforge_formats.registry import EXPORTERS
    from demoforge_generate.run.request import Request

    out = out or new_path(_TASK)
    generated = Path(f"{out.resolve()}-generated")
    for path in (out, generated):
        check_destination(_export_of(path), Dataset(path), EXPORTERS["lerobot"], force)
        check_replaceable(path, force)
    if importlib.util.find_spec("rclpy"):
        _record_live(takes, out, no_video, force)
    else:
        remark(
            "ROS 2 is not installed, so the demo runs in one process and writes no bags. "
            "For the live graph: pip install 'demoforge[ros]'"
        )
        run_collection(_TASK, takes, out, force, None if no_video else _VIDEO_SIZE)

    dataset = Dataset(out)
    summaries = dataset.metadata().takes
    print()
    print_takes(summaries)
    print(f"The takes are in {(out / 'takes').absolute()}")
    if (successes := sum(bool(take.success) for take in summaries)) < takes:
        raise DemoforgeError(f"the demo ended with {successes} of {takes} successful takes.")
    valid, *pages = _hand_over(out, force)

    if valid:
        episodes = _GENERATED_A_TAKE * takes
        print(f"\nGenerating {episodes} more from them, in the wide layout.", flush=True)
        request = Request(layout="wide", episodes=episodes, out=generated, force=force)
        valid, page = _hand_over(run_generation(dataset, request), force)
        pages.append(page)
    print("\nOpen in a browser:", *(page.absolute().as_uri() for page in pages), sep="\n  ")
    raise typer.Exit(not valid)


def _hand_over(path: Path, force: bool) -> tuple[bool, Path]:
    """Checks, exports and reports on a dataset. Whether it is valid, and its report."""
    from demoforge_data.checks import validate
    from demoforge_data.dataset.reader import Dataset
    from demoforge_data.dataset.selection import Selection
    from demoforge_data.features.settings import ExportSettings
    from demoforge_data.report import write_report
    from demoforge_data.stats import measure
    from demoforge_data.stats.destination import PAGE
    from demoforge_formats.exports.convert import choose_takes

    dataset, exported = Dataset(path), _export_of(path)
    validation = validate(dataset)
    print_validation(validation)
    if validation.valid:
        print("\nExporting them as a LeRobot dataset.", flush=True)
        choice = choose_takes(dataset, Selection())
        provenance = run_export(dataset, choice, "lerobot", ExportSettings(), exported, force, None)
        print_export(provenance, choice, exported)
    files = claim_files(dataset)
    write_report(dataset, measure(dataset), validation, files)
    return validation.valid, files[PAGE]


def _export_of(dataset: Path) -> Path:
    return Path(f"{dataset.resolve()}-lerobot")


def _record_live(takes: int, out: Path, no_video: bool, force: bool) -> None:
    from demoforge_data.dataset.owner import clear_destination
    from demoforge_ros.launch import launch

    clear_destination(out, force)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    # Out of the default domain, where a rig with the same topics may be running.
    domain = os.environ.setdefault("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    remark(f"A script drives an emulated GELLO over ROS 2, on this machine, in domain {domain}.")
    arguments = {
        "task": _TASK,
        "takes": takes,
        "out": out.absolute(),
        "video": str(not no_video).lower(),
        "video_size": _VIDEO_SIZE,
    }
    if launch("demo", [f"{name}:={value}" for name, value in arguments.items()]):
        raise DemoforgeError("a node failed. Its message is above.")
