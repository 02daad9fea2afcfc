"""Shows a workflow's progress on standard error. Import it inside a command: rich loads slowly."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import typer
from rich import progress as bars
from rich.console import Console, RenderableType

from demoforge._cli.output import remark
from demoforge._workflows.progress import Progress, ProgressCallback
from demoforge._workflows.usage import UsageError
from demoforge_core.text import plain

_LOG_PERIOD_S = 10


class _LoggedProgress(bars.Progress):
    """Logs a line of progress now and then, for a tracked run, which has no terminal."""

    _logged_s = 0.0

    def get_renderables(self) -> Iterable[RenderableType]:
        for task in self.tasks[-1:]:
            if (task.elapsed or 0) > self._logged_s + _LOG_PERIOD_S:
                self._logged_s = task.elapsed or 0
                remark(plain(f"{task.description} {task.completed:.0f}/{task.total or 0:.0f}"))
        return super().get_renderables()


def progress_bar() -> bars.Progress:
    label = bars.TextColumn("{task.description}", markup=False)
    columns = (label, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    kind = _LoggedProgress if "DEMOFORGE_RUN_ID" in os.environ else bars.Progress
    return kind(*columns, console=Console(stderr=True), redirect_stdout=False)


@contextmanager
def running_workflow() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar for each stage, and print the notes of what stops it."""
    bar, lines, started = progress_bar(), dict[str, bars.TaskID](), ExitStack()

    def show(progress: Progress) -> None:
        if progress.message:
            remark(plain(progress.message))
            return
        if not lines:
            started.enter_context(bar)
        if progress.stage not in lines:
            lines[progress.stage] = bar.add_task(progress.stage, total=progress.total)
        label = f"{progress.stage}, {progress.detail}" if progress.detail else progress.stage
        line = lines[progress.stage]
        bar.update(line, completed=progress.done, total=progress.total, description=label)

    try:
        with started:
            yield show
    except UsageError as error:
        raise typer.BadParameter(str(error)) from None
    except BaseException as error:
        for note in getattr(error, "__notes__", ()):
            remark(plain(note))
        raise
