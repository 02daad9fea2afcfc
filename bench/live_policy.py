"""The baseline on `stack`: `evaluate` against `policy_sim` over ROS, on the same layouts."""

import os
import tempfile
from pathlib import Path

import numpy as np

import demoforge
from demoforge_core.streams.samples import NS
from demoforge_core.task.success import SETTLED_S
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.node.polled import Polled
from graph import Graph, find_executable

EPISODES = int(os.environ.get("BENCH_EPISODES", 50))
MAX_SECONDS = 30
SEED = 1_000_003


def trained(folder):
    if given := os.environ.get("BENCH_POLICY"):
        return Path(given).absolute()
    sources, generated, policy = (folder / name for name in ("sources", "generated", "policy"))
    demoforge.collect("stack", 10, video=False, out=sources)
    demoforge.generate(sources, 1000, layout="wide", out=generated)
    demoforge.train(generated, out=policy)
    return policy


def following(graph, states):
    return decode.sim_state(states.parse(graph.until(states.take, "a state")[0][1]))


def reset(graph, states):
    """And wait until the controller has seen the arm jump, which would stop a policy."""
    resets = following(graph, states).resets
    graph.press(topics.RESET)
    while (state := following(graph, states)).resets == resets or state.time < 0.3:
        pass


def roll_out(graph, states):
    """The seconds until the task's rule had held for a while with the objects at rest, or None."""

    graph.press(topics.RUN_POLICY.format("arm"))
    began = since = state = following(graph, states)
    while state.stamp_ns - began.stamp_ns < MAX_SECONDS * NS:
        state = following(graph, states)
        if not state.success or abs(state.object_poses - since.object_poses).max() > 0.0025:
            since = state
        elif state.stamp_ns - since.stamp_ns >= SETTLED_S * NS:
            return (state.stamp_ns - began.stamp_ns) / NS
    return None


def measure():
    with tempfile.TemporaryDirectory() as name, Graph(Path(name), namespace="/") as graph:
        policy = trained(Path(name))
        offline = demoforge.evaluate(policy, EPISODES, layout="wide", seed=SEED)
        yield "evaluate", f"{offline.success_rate:.0%}, in {offline.median_success_s:.1f} s"

        arguments = {"policy": policy, "task": "stack", "layout": "wide", "seed": SEED}
        words = (f"{key}:={value}" for key, value in (arguments | {"with_leader": "false"}).items())
        graph.run(find_executable("demoforge"), "launch", "policy_sim", "video:=false", *words)
        states, seconds = Polled(graph.probe, topics.SIM_STATE.newest()), []
        for _ in range(EPISODES):
            seconds.append(roll_out(graph, states))
            graph.press(topics.DISENGAGE.format("arm"))
            reset(graph, states)
        good = [each for each in seconds if each]
        yield "live", f"{len(good) / EPISODES:.0%} of {EPISODES}, in {np.median(good):.1f} s"
