"""The whole chain, through the command line: does generated data teach a policy?"""

import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from graph import find_executable

SEEDS = (0, 1, 2)


def measure():
    for task in ("stack", "carrot_in_pot"):
        with tempfile.TemporaryDirectory() as folder:
            yield from one_task(task, Path(folder))


def one_task(task, folder):
    began, sources, generated = time.perf_counter(), folder / "sources", folder / "generated"
    demoforge("dataset", "collect", task, "--takes", 10, "--no-video", "--out", sources)
    demoforge(
        "dataset", "generate", sources, "--episodes", 1000, "--layout", "wide", "--out", generated
    )
    rates = {(generated, 0): success_rate(generated, 0, workers=2)}
    minutes = (time.perf_counter() - began) / 60
    yield f"{task}: collect, generate, train and evaluate", f"{minutes:.1f} min"
    rest = [
        (data, seed) for data in (sources, generated) for seed in SEEDS if (data, seed) not in rates
    ]
    with ThreadPoolExecutor(2) as pool:
        rates |= zip(rest, pool.map(lambda each: success_rate(*each, workers=1), rest), strict=True)
    for data, what in ((generated, "1,000 generated takes"), (sources, "the 10 sources")):
        each = [rates[data, seed] for seed in SEEDS]
        listed = ", ".join(f"{rate:.0%}" for rate in each)
        yield f"{task}: from {what}", f"{sum(each) / len(each):.0%} ({listed})"


def success_rate(dataset, seed, workers):
    policy = f"{dataset}-{seed}"
    demoforge("train", dataset, "--seed", seed, "--out", policy)
    options = ("--layout", "wide", "--episodes", 100, "--workers", workers)
    return demoforge("evaluate", policy, *options)["success_rate"]


def demoforge(*words):
    command = [find_executable("demoforge"), *map(str, words), "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
