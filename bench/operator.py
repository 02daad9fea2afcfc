"""How often the scripted operator succeeds, and how much faster than real time it collects."""

import time

from demoforge_core.task import load_task
from demoforge_rollout.teleoperation import ScriptedRig

SEEDS = 100


def measure():
    rig = ScriptedRig(load_task("carrot_in_pot"))
    began = time.perf_counter()
    metas = [rig.attempt("narrow", seed, 0).meta for seed in range(SEEDS)]
    elapsed_s, durations = time.perf_counter() - began, [meta.duration_s for meta in metas]
    yield "successes", f"{sum(meta.task_success_at_stop for meta in metas)} of {SEEDS}"
    yield "length of a take", f"{min(durations):.1f} to {max(durations):.1f} s"
    yield "speed without video", f"{sum(durations) / elapsed_s:.1f} times real time"
