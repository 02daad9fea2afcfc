"""Does generated data teach a policy that has only cameras?

`python -m bench.vision ROW ...` runs some rows, and saves each as bench/results/vision/ROW.md.
A hard task's row learns from the takes that its row of bench/generation.py left, and runs that
first if there are none.
"""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import yaml

import demoforge
from bench import generation, learning
from bench.rows import run_from_command_line, saved
from demoforge_core.config.installed_files import find_config

RESULTS = Path(__file__).with_name("results") / "vision"
MEAN_OF = ("square", "stack_three", "threading", "coffee", "mug_cleanup")
STACK_TAKES, SEEDS, VARIED_STEPS = 500, 3, 6000
MOVED = {"type": "camera", "cameras": ["cam1"], "position": 0.03, "angle_deg": 5, "fovy_deg": 0}


def measure(rows=None):
    rates = {}
    for row in rows or ROWS:
        with tempfile.TemporaryDirectory() as folder:
            yield from saved(RESULTS, row, ROWS[row](Path(folder), rates))
    if set(MEAN_OF) <= set(rates):
        yield "the mean of five", f"{statistics.mean(rates[task] for task in MEAN_OF):.1%}"


def stack(folder, rates):
    """The README's chain. Each seed's time includes the one run of collect and generate."""
    takes, making_min = timed(stack_takes, folder)
    for seed in range(SEEDS):
        policy, training_min = timed(trained, takes, seed=seed, out=RESULTS / "stack-policy")
        result, evaluating_min = timed(evaluated, policy)
        minutes = making_min + training_min + evaluating_min
        yield (
            f"seed {seed}",
            f"{rate_of(result)}, in {minutes:.1f} min ({training_min:.1f} training)",
        )


def looks(folder, rates):
    """Train on drawn patterns. Evaluate on robosuite's photographs, and in the other renderer."""
    varied = yaml.safe_load(find_config("render", "varied").read_text())["randomisers"]
    seen = [MOVED if each["type"] == "camera" else each for each in varied]
    photographs = {"images": str(generation.ROBOSUITE / "textures")}
    unseen = [e | photographs if e["type"] in ("textures", "background") else e for e in seen]
    for name, randomisers in (("seen", seen), ("unseen", unseen)):
        (folder / f"{name}.yaml").write_text(yaml.safe_dump({"randomisers": randomisers}))
    options = {
        "render_config": folder / "seen.yaml",
        "steps": VARIED_STEPS,
        "out": folder / "policy",
    }
    policy, minutes = timed(trained, stack_takes(folder), **options)
    yield "training", f"{minutes:.1f} min"
    yield (
        "a moved camera, and unseen looks",
        rate_of(evaluated(policy, render_config=folder / "unseen.yaml")),
    )
    yield "in the high quality", rate_of(evaluated(policy, quality="high"))


def hard_task(task, folder, rates):
    takes = generation.RESULTS / task / "takes"
    if not takes.is_dir():
        yield from generation.measure([task])
    policy, minutes = timed(trained, takes, out=RESULTS / f"{task}-policy")
    yield "training", f"{minutes:.1f} min"
    result = evaluated(policy)
    rates[task] = result.success_rate
    yield from learning.figures(result)


def stack_takes(folder):
    sources = generation.collected("stack", folder / "sources", imperfect=True)
    return demoforge.generate(sources, STACK_TAKES, layout="wide", out=folder / "takes").path


def trained(takes, **options):
    return demoforge.train(takes, recipe="images", force=True, **options).path


def evaluated(policy, **options):
    return demoforge.evaluate(policy, learning.EPISODES, layout="wide", **options)


def rate_of(result):
    return generation.success_rate(result.successes, result.episodes)


def timed(function, *arguments, **options):
    began_s = time.perf_counter()
    return function(*arguments, **options), (time.perf_counter() - began_s) / 60


ROWS = {"stack": stack, "looks": looks} | {t: partial(hard_task, t) for t in generation.HARD}

if __name__ == "__main__":
    run_from_command_line(measure, ROWS)
