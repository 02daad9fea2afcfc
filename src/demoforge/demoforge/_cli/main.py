"""The `demoforge` command."""

import signal
import sys
from typing import Annotated

import typer

from demoforge._cli.commands import (
    annotate,
    benchmark,
    camera,
    collect,
    config,
    convert,
    demo,
    doctor,
    download,
    draft,
    evaluate,
    experiment,
    generate,
    importing,
    improve,
    inspect,
    launch,
    leader,
    listing,
    mark,
    merge,
    profiles,
    prune,
    recover,
    render,
    replay,
    report,
    robots,
    runs,
    stats,
    studio,
    tasks,
    teleop,
    train,
    upload,
    validate,
)
from demoforge._cli.detaching import PASS_THROUGH, long_command
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain


def _group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


app = _group("Record, check and multiply robot demonstrations.")
app.command(cls=long_command())(demo.demo)
app.command(cls=long_command())(launch.launch)
app.command(cls=long_command())(studio.studio)
app.command(cls=long_command(experiment.train))(train.train)
app.command(cls=long_command(experiment.evaluate))(evaluate.evaluate)
app.command(cls=long_command(), short_help="Mend a policy where it fails.")(improve.improve)

_take = _group("Work with one take.")
_take.command(cls=long_command())(replay.replay)
app.add_typer(_take, name="take")

_dataset = _group("Make, check, multiply, export and share datasets.")
_dataset.command(cls=long_command())(collect.collect)
_dataset.command("list")(listing.list_)
_dataset.command()(inspect.inspect)
_dataset.command(cls=long_command())(validate.validate)
_dataset.command(cls=long_command())(stats.stats)
_dataset.command(cls=long_command())(report.report)
_dataset.command()(mark.mark)
_dataset.command(cls=long_command())(merge.merge)
_dataset.command(cls=long_command())(recover.recover)
_dataset.command()(prune.prune)
_dataset.command("import", cls=long_command())(importing.import_)
_dataset.command(cls=long_command())(convert.convert)
_dataset.command(cls=long_command())(annotate.annotate)
_dataset.command(
    cls=long_command(experiment.generate), short_help="Make many takes from a few, in new layouts."
)(generate.generate)
_dataset.command(cls=long_command())(render.render)
_dataset.command(context_settings=PASS_THROUGH)(download.download)
_dataset.command(cls=long_command())(upload.upload)
app.add_typer(_dataset, name="dataset")

_leader = _group("Find, calibrate and try a leader arm.")
_leader.command()(leader.scan)
_leader.command()(leader.calibrate)
_leader.command()(leader.show)
_leader.command("set-id")(leader.set_id)
app.add_typer(_leader, name="leader")

_camera = _group("Print a board, and calibrate cameras with it.")
_camera.command()(camera.board)
_camera.command(cls=long_command())(camera.calibrate)
app.add_typer(_camera, name="camera")

_robot = _group("List the built-in robots, or try one out.")
_robot.command("list")(robots.list_)
_robot.command()(robots.validate)
app.add_typer(_robot, name="robot")

_profile = _group("List, check, tune and save profiles.")
_profile.command("list")(profiles.list_)
_profile.command()(profiles.validate)
_profile.command()(profiles.tune)
_profile.command()(profiles.save)
app.add_typer(_profile, name="profile")

_task = _group("List tasks, draft one, and check your own.")
_task.command("list")(tasks.list_)
_task.command(short_help="Try a task's scene, layouts, operator script and subtasks.")(
    tasks.validate
)
_task.command()(draft.draft)
app.add_typer(_task, name="task")

_teleop = _group("Drive a robot, and record and replay it, as tracked runs.")
_teleop.command(context_settings=PASS_THROUGH)(teleop.start)
_teleop.command(context_settings=PASS_THROUGH)(teleop.record)
_teleop.command()(teleop.stop)
_teleop.command(context_settings=PASS_THROUGH)(teleop.replay)
app.add_typer(_teleop, name="teleop")

_runs = _group("List, show and stop tracked runs.")
_runs.callback(invoke_without_command=True, no_args_is_help=False)(runs.overview)
_runs.command("list")(runs.list_)
_runs.command()(runs.show)
_runs.command()(runs.stop)
app.add_typer(_runs, name="runs")
app.command()(runs.logs)

_config = _group("Show and change paths, and the catalog of upstream tools.")
_config.callback(invoke_without_command=True, no_args_is_help=False)(config.overview)
_config.command()(config.show)
_config.command()(config.get)
_config.command("set")(config.set_)
_config.command()(config.unset)
_config.command()(config.catalog)
app.add_typer(_config, name="config")
app.command()(doctor.doctor)
app.command(cls=long_command())(benchmark.benchmark)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"demoforge {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # So that work which is cleaned up after Ctrl-C is also cleaned up after `kill`.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="demoforge")
    except DemoforgeError as error:
        # It may quote names from a file.
        sys.exit("\n".join(map(plain, f"Error: {error}".split("\n"))))
