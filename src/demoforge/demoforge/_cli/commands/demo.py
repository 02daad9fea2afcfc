"""`demoforge demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from demoforge._cli.commands.convert import print_export
from demoforge._cli.commands.generate import print_generation
from demoforge._cli.commands.inspect import print_takes
from demoforge._cli.commands.validate import print_validation
from demoforge._cli.options import Force, NoVideo, Out, Takes

if TYPE_CHECKING:
    from demoforge._workflows.demo import DemoRun


def demo(
    takes: Takes = 3, out: Out = None, no_video: NoVideo = False, force: Force = False
) -> None:
    """Try the whole chain, with no hardware.

    It records scripted takes of carrot_in_pot, and checks, multiplies and exports them.
    """
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.demo import DemoRun
    from demoforge_data.dataset.reader import TAKES, DatasetReader
    from demoforge_data.stats.destination import PAGE

    run = DemoRun(takes, out, not no_video, force)
    with running_workflow() as progress:
        run.record(progress)
    print()
    print_takes(DatasetReader(run.path).metadata().takes)
    print(f"The takes are in {(run.path / TAKES).absolute()}")
    datasets, valid = [run.path], _report_and_export(run, run.path)

    if valid:
        print(f"\nGenerating {run.episodes} more from them, in the wide layout.", flush=True)
        with running_workflow() as progress:
            generated = run.multiply(progress)
        print_generation(generated)
        datasets.append(generated.path)
        valid = _report_and_export(run, generated.path)
    pages = ((path / PAGE).absolute().as_uri() for path in datasets)
    print("\nOpen in a browser:", *pages, sep="\n  ")
    raise typer.Exit(not valid)


def _report_and_export(run: "DemoRun", path: Path) -> bool:
    """Report on a dataset, and export it if it is valid. Return whether it is."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.report import report

    validation = report(path).validation
    print_validation(validation)
    if validation.valid:
        print("\nExporting them as a LeRobot dataset.", flush=True)
        with running_workflow() as progress:
            exported = run.export(path, progress)
        print_export(exported)
    return validation.valid
