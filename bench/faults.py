"""Seeded kills, stalls and unplugs during takes. Each round ends by killing every node."""

import os
import random
import tempfile
from collections import Counter
from pathlib import Path

from campaign import Fault, Verdicts, run_round

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 10))
FAULTS_A_ROUND = 11


def measure():
    verdicts, kinds = Verdicts(), Counter()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        faults = [Fault.draw(rng, last=n == FAULTS_A_ROUND) for n in range(1, FAULTS_A_ROUND + 1)]
        kinds.update(fault.kind for fault in faults)
        with tempfile.TemporaryDirectory() as folder:
            run_round(Path(folder), "stack", faults).judge(verdicts)
    yield "faults", f"{kinds.total()}: " + ", ".join(f"{n} {kind}" for kind, n in kinds.items())
    yield "takes that were finished; that were invalid", f"{verdicts.finished}; {verdicts.invalid}"
    yield "the most that a killed recorder lost", f"{verdicts.worst_loss_s:.2f} s"
    yield "failures", "; ".join(verdicts.failures) or "none"
