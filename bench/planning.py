"""SkillGen against MimicGen on `stack_in_bin`: the same ten sources, and the same wide layouts."""

import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.generation import collected, success_rate
from bench.generation_speed import job_of
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_sim.physics.simulation import Simulation
from transits import unintended_contacts

ALGOS = ("skillgen", "mimicgen")


def measure(attempts=200):
    with tempfile.TemporaryDirectory() as name:
        sources = collected("stack_in_bin", Path(name, "bins"))
        jobs = {algo: job_of(sources, algo) for algo in ALGOS}
    generators = {algo: AttemptRunner(job.recipe, job.pool) for algo, job in jobs.items()}
    job = jobs["skillgen"]
    witness = Simulation(job.recipe.task, job.recipe.scene)
    cpu_s, simulated_s, touched, at_once = Counter(), Counter(), Counter(), Counter()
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
            elif outcome.attempt.tries == 1:
                at_once[algo] += 1

    for algo in ALGOS:
        yield f"{algo}, success", success_rate(attempts - reasons[algo].total(), attempts)
        yield f"{algo}, at the first try", success_rate(at_once[algo], attempts)
        yield f"{algo}, failures", dict(reasons[algo].most_common())
        yield f"{algo}, attempts with an unintended contact in a transit", touched[algo]
        means = f"{cpu_s[algo] / attempts:.2f} s for {simulated_s[algo] / attempts:.1f} s of motion"
        yield f"{algo}, CPU for an attempt", means
    ratio = cpu_s["skillgen"] / cpu_s["mimicgen"]
    for_each_second = ratio * simulated_s["mimicgen"] / simulated_s["skillgen"]
    yield "CPU, planned against bridged", f"{ratio:.2f} times an attempt"
    yield "the same, for each second of motion", f"{for_each_second:.2f} times"
