"""`dataset generate`: success rates, smoothness and speed.

`python -m bench.generation ROW ...` runs some rows, and saves each as
bench/results/generation/ROW.md. A task's row leaves its `sources` and its generated `takes` in
bench/results/generation/ROW/. BENCH_ATTEMPTS (200) and BENCH_TAKES (1000) shorten a run.
"""

import os
import shutil
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import yaml

import demoforge
from bench import generation_speed as speed
from bench.rows import run_from_command_line, saved
from demoforge_core.config.installed_files import find_config
from demoforge_core.streams.action import RATE_HZ
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.stats.generation import wilson_interval
from demoforge_generate.run.request import GenerationRequest, prepare

RESULTS = Path(__file__).with_name("results") / "generation"
ROBOSUITE = Path(__file__).parent.parent / ".robosuite/robosuite/models/assets"
ATTEMPTS = int(os.environ.get("BENCH_ATTEMPTS", 200))
TAKES = int(os.environ.get("BENCH_TAKES", 1000))
SOURCES, SINGLE_SOURCES, WORKERS = 10, 5, 2
HARD = ("stack_three", "threading", "coffee", "mug_cleanup", "sort", "square")
WITH_SUBTASKS = ("stack", "square", "carrot_in_pot", "stack_in_bin", "tray_lift", "handover")
NEEDLE_RADIUS_M = 0.004


def measure(rows=None):
    RESULTS.mkdir(parents=True, exist_ok=True)
    for row in rows or ROWS:
        shutil.rmtree(RESULTS / row, ignore_errors=True)
        (RESULTS / row).mkdir()
        yield from saved(RESULTS, row, ROWS[row](RESULTS / row))


def hard_task(name, folder):
    """Wide layouts, from imperfect sources on the narrow one."""
    sources = collected(name, folder / "sources", imperfect=True)
    yield from many_takes(sources, folder / "takes")
    yield from speed.over_bare_stepping(sources, folder / "timed", ATTEMPTS // 5)
    each = [
        attempted(sources, folder / "single", ATTEMPTS // 5, takes=[take], seed=seed)
        for seed, take in enumerate(DatasetReader(sources).take_names()[:SINGLE_SOURCES], 2)
    ]
    for what, key in (("from one source", "success_rate"), ("at the first try", "first_try_rate")):
        rates = [getattr(summary, key) for summary in each]
        listed = ", ".join(f"{rate:.0%}" for rate in rates)
        yield f"{what}, median of {len(rates)}", f"{statistics.median(rates):.1%} ({listed})"


def many_takes(sources, out, takes=TAKES, **options):
    options = {"layout": "wide", "workers": WORKERS, "out": out} | options
    began_s = speed.cpu_s()
    summary = summary_of(sources, takes, **options)
    minutes = (speed.cpu_s() - began_s) / 60
    yield "success", success_rate(summary.successes, summary.attempts)
    yield "at the first try", success_rate(summary.first_try_successes, summary.attempts)
    yield "successes a CPU-minute, with start-up", f"{summary.successes / minutes:.0f}"
    yield "failures", "; ".join(f"{f.count} {f.reason}" for f in summary.failures) or "none"
    grids = [g for c in summary.coverage for g in (c.position_cells, c.yaw_sectors) if g]
    yield "cells covered", f"{sum(g.visited for g in grids)} of {sum(g.cells for g in grids)}"
    made = DatasetReader(out)
    if names := made.take_names()[:ATTEMPTS]:
        request = GenerationRequest(task=options.get("task") and str(options["task"]))
        pool = prepare(DatasetReader(sources), request).job.pool
        theirs = statistics.median(source.demo.peak_acceleration for source in pool)
        ours = statistics.median(peak_acceleration(made.read(name)) for name in names)
        figure = f"{ours:.2f} m/s² against {theirs:.2f}: {ours / theirs:.2f} times"
        yield "median peak commanded acceleration, against the sources'", figure


def threading_clearance(folder):
    for millimetres in (5, 2, 1):
        task = built_in("threading")
        task["objects"]["tripod"]["parts"][0]["size"][0] = NEEDLE_RADIUS_M + millimetres / 1000
        file = written(task, folder / f"{millimetres}mm")
        sources = collected(file, file.with_name("sources"), imperfect=True)
        yield f"{millimetres} mm", both_rates(attempted(sources, file.with_name("takes"), ATTEMPTS))


def found_subtasks(folder):
    """Each task that has subtasks, as it is and without them, from the same sources."""
    for name in WITH_SUBTASKS:
        task = {k: v for k, v in built_in(name).items() if k not in ("subtasks", "signals")}
        file = written(task, folder / name)
        sources, out = collected(name, file.with_name("sources")), file.with_name("takes")
        yield f"{name}, as given", both_rates(attempted(sources, out, ATTEMPTS))
        yield f"{name}, found", both_rates(attempted(sources, out, ATTEMPTS, task=file))


def stack(folder):
    sources = collected("stack", folder / "sources")
    yield from speed.over_bare_stepping(sources, folder / "timed", ATTEMPTS)
    yield from speed.against_release(folder, ATTEMPTS)
    yield "a take of 12 s", f"{speed.size_of_12_s(sources) / 1e6:.2f} MB"
    yield from speed.two_workers(sources, folder, ATTEMPTS)
    yield from speed.memory(sources, folder, (TAKES // 10, TAKES))


def robosuite(file, takes, placements, folder):
    """People's demonstrations, in their own scene, with the task that is drafted for them."""
    demos = ROBOSUITE / "demonstrations" / file
    sources = demoforge.import_dataset(
        demos, assets=[ROBOSUITE], video=False, out=folder / "sources"
    ).path
    draft = demoforge.draft_task(sources, out=folder / "task.yaml").path
    task = yaml.safe_load(draft.read_text())
    drafted = next(iter(task["layouts"].values()))
    task["layouts"]["wide"] = {name: place | placements for name, place in drafted.items()}
    draft.write_text(yaml.safe_dump(task, sort_keys=False))
    yield from many_takes(sources, folder / "takes", takes, task=draft)


def collected(task, out, imperfect=False):
    options = {"layout": "narrow", "imperfect": imperfect, "workers": WORKERS, "video": False}
    return demoforge.collect(task, SOURCES, out=out, **options).path


def attempted(sources, out, attempts, **options):
    """Make exactly that many attempts on the wide layout, and keep only their summary."""
    options |= {"layout": "wide", "workers": WORKERS, "out": out, "max_attempts": attempts}
    summary = summary_of(sources, attempts, **options)
    shutil.rmtree(out)
    return summary


def summary_of(sources, episodes, **options):
    try:
        return demoforge.generate(sources, episodes, **options).summary
    except demoforge.AttemptsExhaustedError as error:
        return error.result.summary


def built_in(name):
    return yaml.safe_load(find_config("task", name).read_text())


def written(task, folder):
    """Write a changed built-in task where it finds its files."""
    shutil.copytree(find_config("task", task["name"]).with_name("assets"), folder / "assets")
    (folder / "task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    return folder / "task.yaml"


def peak_acceleration(take):
    changes = (np.diff(arm.target.values[:, :3], 2, axis=0) for arm in take.arms.values())
    return max(np.linalg.norm(each, axis=1).max() for each in changes) * RATE_HZ**2


def success_rate(successes, attempts):
    low, high = wilson_interval(successes, attempts)
    return f"{successes} of {attempts}: {successes / attempts:.1%} ({low:.1%} to {high:.1%})"


def both_rates(summary):
    rate = success_rate(summary.successes, summary.attempts)
    return f"{rate}, and {summary.first_try_rate:.1%} at the first try"


ROWS = {name: partial(hard_task, name) for name in HARD} | {
    "lift": partial(
        robosuite, "lift/demo.hdf5", TAKES, {"spread": [0.1, 0.1], "yaw_spread": 3.1416}
    ),
    "handover": partial(robosuite, "handover/panda_panda/demo.hdf5", ATTEMPTS, {}),
    "clearance": threading_clearance,
    "found": found_subtasks,
    "stack": stack,
}

if __name__ == "__main__":
    run_from_command_line(measure, ROWS)
