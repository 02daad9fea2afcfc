"""SkillGen against MimicGen on `stack_in_bin`: the same ten sources, and the same wide layouts."""

import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.generation import SOURCES, job_of, success_rate
from demoforge_core.task import load_task
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_rollout.scripted.collect import collect
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.physics.simulation import Simulation
from transits import unintended_contacts

ALGOS = ("skillgen", "mimicgen")


def measure(attempts=200):
    with tempfile.TemporaryDirectory() as name:
        collect(
            ScriptedRig(load_task("stack_in_bin")),
            DatasetOutput(Path(name, "bins")),
            SOURCES,
            "narrow",
        )
        jobs = {algo: job_of(Path(name, "bins"), "wide", algo) for algo in ALGOS}
    generators = {algo: AttemptRunner(job.recipe, job.pool) for algo, job in jobs.items()}
    job = jobs["skillgen"]
    witness = Simulation(job.recipe.task, job.recipe.scene)
    cpu_s, simulated_s, touched = Counter(), Counter(), Counter()
    reasons = {algo: Counter() for algo in ALGOS}
    for number in range(attempts):
        for algo, generator in generators.items():
            began_s = time.process_time()
            outcome = generator.attempt(job.layout, job.seed, number, job.started_at)
            cpu_s[algo] += time.process_time() - began_s
            simulated_s[algo] += outcome.take.meta.duration_s
            touched[algo] += bool(unintended_contacts(witness, outcome.take))
            if failure := outcome.attempt.failure:
                reasons[algo][failure.reason] += 1

    for algo in ALGOS:
        yield f"{algo}, success", success_rate(attempts - reasons[algo].total(), attempts)
        yield f"{algo}, failures", dict(reasons[algo].most_common())
        yield f"{algo}, attempts with an unintended contact in a transit", touched[algo]
        means = f"{cpu_s[algo] / attempts:.2f} s for {simulated_s[algo] / attempts:.1f} s of motion"
        yield f"{algo}, CPU for an attempt", means
    ratio = cpu_s["skillgen"] / cpu_s["mimicgen"]
    for_each_second = ratio * simulated_s["mimicgen"] / simulated_s["skillgen"]
    yield "CPU, planned against interpolated", f"{ratio:.2f} times an attempt"
    yield "the same, for each second of motion", f"{for_each_second:.2f} times"
