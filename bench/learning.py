"""Does generated data teach a policy?

`python -m bench.learning ROW ...` runs some rows, and saves each as bench/results/learning/ROW.md.
A task's row learns from the takes that its row of bench/generation.py left, and runs that first if
there are none. `chain` is the README's, from nothing.
"""

import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import demoforge
from bench import generation
from bench.rows import run_from_command_line, saved

RESULTS = Path(__file__).with_name("results") / "learning"
ROWS = (*generation.HARD, "lift", "chain")
EPISODES = 100


def measure(rows=ROWS):
    tasks, rates = [row for row in rows if row != "chain"], {}
    for task in tasks:
        if not (generation.RESULTS / task / "takes").is_dir():
            yield from generation.measure([task])
    with ProcessPoolExecutor(generation.WORKERS, get_context("spawn")) as pool:
        for task, result in zip(tasks, pool.map(policy_of, tasks), strict=True):
            rates[task] = result.success_rate
            yield from saved(RESULTS, task, figures(result))
    if set(generation.HARD) <= set(rates):
        mean = statistics.mean(rates[task] for task in generation.HARD)
        yield "the mean of the hard tasks", f"{mean:.1%}"
    if "chain" in rows:
        with tempfile.TemporaryDirectory() as folder:
            yield from saved(RESULTS, "chain", chain(Path(folder)))


def policy_of(task):
    folder = generation.RESULTS / task
    policy = demoforge.train(folder / "takes", out=folder / "policy", force=True).path
    drafted = next(folder.glob("task.yaml"), None)
    return demoforge.evaluate(policy, EPISODES, task=drafted, layout="wide", workers=1)


def figures(result):
    yield "success", generation.success_rate(result.successes, result.episodes)
    for each in result.by_instruction:
        yield each.instruction, f"{each.successes} of {each.episodes}"


def chain(folder):
    def rate(dataset):
        policy = demoforge.train(dataset, out=f"{dataset}-policy").path
        result = demoforge.evaluate(policy, EPISODES, layout="wide")
        return generation.success_rate(result.successes, EPISODES)

    began_s = time.perf_counter()
    sources = demoforge.collect("stack", 10, video=False, workers=None, out=folder / "sources").path
    takes = demoforge.generate(sources, 1000, layout="wide", out=folder / "takes").path
    yield "stack, from 1,000 generated takes", rate(takes)
    yield "collect, generate, train and evaluate", f"{(time.perf_counter() - began_s) / 60:.1f} min"
    yield "stack, from the 10 sources", rate(sources)


if __name__ == "__main__":
    run_from_command_line(measure, ROWS)
