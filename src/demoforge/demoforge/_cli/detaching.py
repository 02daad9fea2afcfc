"""Gives a long command `--detach` and `--dry-run`, and a second form for experiment files."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from demoforge._runs.job import OWN_PATIENCE_S, BackgroundJob, is_experiment, own_command

DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the command, and start nothing.")]
RunName = Annotated[str | None, typer.Option("--name", metavar="NAME", help="Names the run.")]
PASS_THROUGH = {"ignore_unknown_options": True}
"""Context settings of a command whose last argument takes whatever it does not know."""

_FLAGS = ("--detach", "--dry-run")
_WORDS = "demoforge.words"


def long_command(for_experiment: Callable[..., None] | None = None) -> type[TyperCommand]:
    """Make a command's `cls`. `for_experiment` runs instead if the argument is a YAML file."""

    class LongCommand(TyperCommand):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self.params = [*self.params, *_as_command(_flags).params]
            if for_experiment:
                self.epilog = "It can run a script of your own instead. See: EXPERIMENT.yaml -h"

        def make_context(self, info_name: Any, args: list[str], *more: Any, **extra: Any) -> Any:
            if for_experiment:
                other = _as_command(for_experiment)
                loose = (args[i] for i in _free_positions(args, [*self.params, *other.params]))
                if is_experiment(next((word for word in loose if word[:1] != "-"), "")):
                    return other.make_context(info_name, args, *more, **extra)
            flags = {i for i in _free_positions(args, self.params) if args[i] in _FLAGS}
            words = [word for i, word in enumerate(args) if i not in flags]
            context = super().make_context(info_name, args, *more, **extra)
            context.meta[_WORDS] = words
            return context

        def invoke(self, ctx: Any) -> Any:
            detach, dry_run = ctx.params.pop("detach"), ctx.params.pop("dry_run")
            return _detach(ctx, dry_run) if detach or dry_run else super().invoke(ctx)

    return LongCommand


def _flags(
    detach: Annotated[
        bool, typer.Option("--detach", help="Run in the background, as a tracked run.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    pass


def _as_command(function: Callable[..., None]) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(context_settings=PASS_THROUGH)(function)
    return typer.main.get_command(app)


def _free_positions(words: Sequence[str], parameters: Sequence[Any]) -> Iterator[int]:
    """Yield the places, before any `--`, of the words that are not an option's value."""
    options = (p for p in parameters if p.param_type_name == "option" and not p.is_flag)
    valued = {name for option in options for name in option.opts}
    places = iter(enumerate(words))
    for place, word in places:
        if word == "--":
            return
        yield place
        if word in valued:
            next(places, None)


def _detach(context: Any, dry_run: bool) -> None:
    from demoforge._cli.submit import submit

    names = context.command_path.removeprefix(context.find_root().command_path).split()
    command = own_command(*names, *context.meta[_WORDS])
    job = BackgroundJob(names[-1], names[0], command, patience_s=OWN_PATIENCE_S)
    submit(job, dry_run, context.params.get("json", False), out=context.params.get("out"))
