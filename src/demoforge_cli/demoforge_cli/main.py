"""The `demoforge` command."""

import signal
import sys
from typing import Annotated

import typer

from demoforge_cli.commands import (
    annotate,
    collect,
    convert,
    demo,
    generate,
    importing,
    launch,
    mark,
    merge,
    replay,
    report,
    stats,
    survey,
    tasks,
    validate,
)
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError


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
app.command()(demo.demo)
app.command()(launch.launch)

_take = _group("Work with one take.")
_take.command()(replay.replay)
app.add_typer(_take, name="take")

_dataset = _group("Make, list and check datasets.")
_dataset.command()(collect.collect)
_dataset.command("list")(survey.list_)
_dataset.command()(survey.inspect)
_dataset.command()(validate.validate)
_dataset.command()(stats.stats)
_dataset.command()(report.report)
_dataset.command()(mark.mark)
_dataset.command()(merge.merge)
_dataset.command("import")(importing.import_)
_dataset.command()(convert.convert)
_dataset.command()(annotate.annotate)
_dataset.command()(generate.generate)
app.add_typer(_dataset, name="dataset")

_task = _group("List tasks, and check your own.")
_task.command("list")(tasks.list_)
_task.command()(tasks.validate)
app.add_typer(_task, name="task")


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
        sys.exit(f"Error: {error}")
