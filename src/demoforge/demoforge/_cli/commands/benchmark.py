"""`demoforge benchmark`."""

import os
import platform
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_table
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.text import plain


def benchmark(
    task: Annotated[str, typer.Option(metavar="T", help="A built-in task or a path.")] = "stack",
    layout: options.Layout = "",
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help="physics, rendering or generation. Repeatable."),
    ] = None,
    seconds: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to time each part.")
    ] = 5,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Measure this machine's physics, rendering and generation rates."""
    import mujoco

    from demoforge._doctor.benchmark import PARTS, BenchmarkSetup
    from demoforge_core.task import load_task
    from demoforge_core.workers import available_cores
    from demoforge_generate.run.recipe import GenerationRecipe

    if not 0 < seconds <= 3600:
        raise typer.BadParameter(f"--seconds {seconds} is not above 0 and at most 3600.")
    parts = {name: lookup("part", name, PARTS) for name in only or PARTS}
    described, cores, load = load_task(task), available_cores(), os.getloadavg()[0]
    layout = described.choose_layout(layout)
    setup = BenchmarkSetup(GenerationRecipe.of(described), layout, seconds, workers or cores)
    rates, unmeasured = {}, {}
    from demoforge._cli.progress import progress_bar

    with progress_bar() as bar:
        for name in bar.track(parts, description="benchmark"):
            try:
                rates[name] = parts[name](setup)
            except DemoforgeError as error:
                unmeasured[name] = str(error)
    if json:
        machine = {"arch": platform.machine(), "cores": cores, "load": load}
        versions = {"demoforge": __version__, "mujoco": mujoco.__version__}
        print_json(
            {"task": described.name, "layout": layout, "workers": setup.workers}
            | {"machine": machine, "versions": versions, "unmeasured": unmeasured}
            | {name: {rate.key: rate.value for rate in each} for name, each in rates.items()}
        )
    else:
        print(
            f"{described.name}, {layout} layout, MuJoCo {mujoco.__version__}, "
            f"{cores} {platform.machine()} core(s), load {load:.1f} beforehand"
        )
        rows = [(name, _figure(r.value), r.unit) for name, each in rates.items() for r in each]
        print_table(("part", "rate", ""), rows)
        for name, reason in unmeasured.items():
            print(plain(f"No figure for {name}: {reason}"))
    raise typer.Exit(bool(only and unmeasured))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.1f}"
