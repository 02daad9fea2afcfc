"""People's demonstrations in the robosuite wheel: import, draft, multiply, and learn from Lift.

BENCH_ATTEMPTS and BENCH_TAKES shorten a run, as for bench/generation.py.
"""

import demoforge
from bench import generation

EPISODES = 100


def measure():
    yield from generation.measure(["lift", "handover"])
    folder = generation.RESULTS / "lift"
    policy = demoforge.train(folder / "takes", out=folder / "policy").path
    result = demoforge.evaluate(
        policy,
        task=folder / "task.yaml",
        layout="wide",
        episodes=EPISODES,
        workers=generation.WORKERS,
    )
    yield "lift, the baseline", generation.success_rate(result.successes, EPISODES)


if __name__ == "__main__":
    for line in measure():
        print(*line, sep=": ", flush=True)
