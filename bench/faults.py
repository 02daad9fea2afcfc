"""Seeded faults during takes: in simulation, and on a stand-in for a real arm."""

import os
import random
import tempfile
from collections import Counter
from pathlib import Path

import real_arm_campaign
from campaign import Fault, Verdicts, run_round

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 4))
FAULTS_A_ROUND = 11
REAL_REPEATS = 3


def measure():
    yield from simulated()
    yield from real_arm()


def simulated():
    """Each round ends by killing every node."""
    verdicts, kinds = Verdicts(), Counter()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        faults = [Fault.draw(rng, last=n == FAULTS_A_ROUND) for n in range(1, FAULTS_A_ROUND + 1)]
        kinds.update(fault.kind for fault in faults)
        with tempfile.TemporaryDirectory() as folder:
            run_round(Path(folder), "stack", faults).judge(verdicts)
    yield "faults", f"{kinds.total()}: " + ", ".join(f"{n} {kind}" for kind, n in kinds.items())
    yield "takes that were finished; that were invalid", f"{verdicts.finished}; {verdicts.invalid}"
    yield "finished but ruined; told of while they ran", f"{verdicts.ruined}; {verdicts.warned}"
    yield "the most that a killed recorder lost", f"{verdicts.worst_loss_s:.2f} s"
    yield "failures", "; ".join(verdicts.failures) or "none"


def real_arm():
    rng = random.Random(0)
    kinds = [*real_arm_campaign.KINDS] * REAL_REPEATS
    rng.shuffle(kinds)
    with tempfile.TemporaryDirectory() as folder:
        trials = real_arm_campaign.run_real_round(Path(folder), kinds, rng)
    for kind in real_arm_campaign.KINDS:
        own = [trial for trial in trials if trial.kind == kind]
        moved_mrad = max(trial.unintended_rad for trial in own) * 1000
        verdicts = ", ".join(trial.verdict for trial in own)
        yield f"real arm, {kind}", f"moved at most {moved_mrad:.2f} mrad afterwards; {verdicts}"
