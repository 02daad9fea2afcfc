"""One long take over `teleop_sim`, with a leader that never rests."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from bag_reader import read_bag
from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from graph import Graph, find_executable

MINUTES = float(os.environ.get("BENCH_MINUTES", 10))


def usage(processes):
    return np.array([(sum(p.cpu_times()[:2]), p.memory_info().rss / 1e6) for p in processes])


def wave(gello, rest, began_s, until_s):
    while (t := time.monotonic() - began_s) < until_s:
        gello.move(rest + 0.15 * np.sin(t * np.linspace(0.5, 1.0, len(rest))), np.sin(t / 3) ** 2)
        time.sleep(0.01)


def record(folder):
    calibration = load_calibration("gello_ur")
    rest = np.array(calibration.start_joints)
    with Graph(folder, namespace="/") as graph, EmulatedGello(calibration, rest) as gello:
        arguments = (f"port:={gello.port}", "out:=data", "video:=false")
        launch = graph.run(find_executable("demoforge"), "launch", "teleop_sim", *arguments)
        for service in (topics.ENGAGE.format("arm"), topics.START):
            graph.until(lambda service=service: graph.call(service).success, service)
        runner = psutil.Process(launch.popen.pid)
        processes, began_s = [runner, *runner.children(recursive=True)], time.monotonic()
        wave(gello, rest, began_s, 6 * MINUTES)
        before = usage(processes)
        wave(gello, rest, began_s, 60 * MINUTES)
        after = usage(processes)
        cores = (after - before)[:, 0] / (54 * MINUTES)
        shares = (f"{p.name()} {share:.2f}" for p, share in zip(processes, cores, strict=True))
        yield "cores", f"{cores.sum():.2f} ({', '.join(shares)})"
        yield (
            "memory, early and at the end",
            f"{before[:, 1].sum():.0f}, {after[:, 1].sum():.0f} MB",
        )
        graph.call(topics.STOP, True)
        graph.until(lambda: graph.health("metadata_writer").startswith("building"))
        while not DatasetReader(folder / "data").take_names():
            time.sleep(1)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from record(Path(folder))
        dataset = DatasetReader(Path(folder, "data"))
        (name,) = dataset.take_names()
        take = dataset.read(name)
        arm = take.arms["arm"]
        assert arm.control.engaged.all()
        streams = (arm.joints, arm.command, arm.tcp, arm.wrench, take.sim.state)
        gap_s = max(np.diff(stream.t).max() for stream in streams)
        yield f"largest gap in {take.meta.duration_s:.0f} s", f"{gap_s * 1000:.3f} ms"
        messages = read_bag(dataset.path / "bags" / name, {"/arm/joint_states"})
        intervals = np.diff([message.received_ns for message in messages]) / 1e6
        jitter = np.percentile(abs(intervals - 8), (50, 99, 100))
        yield "arrival jitter: p50, p99, worst", ", ".join(f"{ms:.2f}" for ms in jitter) + " ms"
