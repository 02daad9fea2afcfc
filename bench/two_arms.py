"""Two arms by IK, recording, with two hands that never rest and report at 72 Hz."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from bag_reader import read_bag
from bench.live import usage
from demoforge_core.geometry.poses import flatten, moved
from demoforge_core.streams.tracked_input import MOTION, SIDES, Controls, TrackedPose
from demoforge_data.dataset.reader import DatasetReader
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from graph import Graph, find_executable

MINUTES = float(os.environ.get("BENCH_MINUTES", 2))
PERIOD_S = 1 / 72
PAIR = """
scene: {task: stack, robot: ur7e_pair}
ik:
  left: {enabled: true, settings: {robot_path: left}}
  right: {enabled: true, settings: {robot_path: right}}
grasp:
  left: {enabled: true, prim_path: left}
  right: {enabled: true, prim_path: right}
"""


def hands(graph):
    outlets = [
        [graph.publisher(t[side]) for t in (topics.INPUT_POSES, topics.INPUT_JOYS)]
        for side in SIDES
    ]

    def publish():
        now_ns = time.time_ns()
        wave = np.sin(now_ns / 1e9 * np.array([0.9, 1.3, 1.7]))
        pose = flatten(moved(np.eye(4), 0.06 * wave, 0.2 * wave[::-1]))
        for poses, joys in outlets:
            poses.publish(encode.tracked(TrackedPose(now_ns, pose, MOTION)))
            joys.publish(encode.tracked(Controls(now_ns, trigger=wave[0] ** 2)))

    return publish


def run(profile, arms):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pair.yaml").write_text(PAIR)
        with Graph(Path(folder), namespace="/") as graph:
            arguments = (f"profile:={profile}", "input:=external", "out:=data", "video:=false")
            launch = graph.run(find_executable("demoforge"), "launch", "teleop_sim", *arguments)
            graph.probe.create_timer(PERIOD_S, publish := hands(graph))
            for service in (*map(topics.ENGAGE.format, arms), topics.START):
                graph.press(service)
            runner = psutil.Process(launch.popen.pid)
            processes = [runner, *runner.children(recursive=True)]
            before, began_s = usage(processes), time.monotonic()
            while (now_s := time.monotonic()) < began_s + 60 * MINUTES:
                time.sleep(PERIOD_S - now_s % PERIOD_S)
                publish()
            cores = (usage(processes) - before)[:, 0] / (60 * MINUTES)
            shares = (f"{p.name()} {share:.2f}" for p, share in zip(processes, cores, strict=True))
            yield "cores", f"{cores.sum():.2f} ({', '.join(shares)})"
            graph.press(topics.STOP, True)
        dataset = DatasetReader(Path(folder, "data"))
        take = dataset.read(*dataset.take_names())
        let_go = [line for line in launch.output.splitlines() if "holding;" in line]
        assert all(arm.control.engaged.all() for arm in take.arms.values()), let_go
        rates = (len(take.arms[arm].servo_inputs) / take.meta.duration_s for arm in arms)
        (bag,) = dataset.path.glob("bags/take_*")
        stamps = [decode.stamp_ns(each.message) for each in read_bag(bag, {"/left/command"})]
        yield "the controller's rate", f"{1e9 / np.diff(stamps).mean():.1f} Hz"
        yield "commands that each servo took", ", ".join(f"{hz:.1f} Hz" for hz in rates)
        yield "problems", "; ".join(take.meta.problems) or "none"


def measure():
    for profile, arms in (("pair.yaml", ("left", "right")), ("ik_pair", ("left", "right", "base"))):
        yield from ((f"{profile}: {what}", figure) for what, figure in run(profile, arms))
