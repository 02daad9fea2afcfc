"""What the studio costs the live graph, how soon it lets go, and how soon it opens a dataset."""

import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from bag_reader import read_bag
from bench.live import wave
from browser import address, chromium, tab, until
from demoforge_core.streams.documents import TakeEvent
from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from demoforge_ros.messages import decode
from graph import Graph, find_executable
from studios import Rig, review

ROUNDS, ROUND_S = 3, 20
LEADER = load_calibration("gello_ur")


def link_to(url, **options):
    return connect(url.replace("http", "ws") + "link", proxy=None, max_size=None, **options)


def round_of(watcher):
    """Milliseconds from each leader reading to the first command that has seen it, and losses."""
    rest = np.array(LEADER.start_joints)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        graph = stack.enter_context(Graph(folder, namespace="/"))
        gello = stack.enter_context(EmulatedGello(LEADER, rest))
        words = f"port:={gello.port} out:=data video:=false studio_port:=0 studio_silence_s:=5"
        words += f" studio:={watcher != 'no studio'}"
        launch = graph.run(find_executable("demoforge"), "launch", "teleop_sim", *words.split())
        events = graph.listen(topics.TAKE_EVENTS)
        if watcher == "a browser elsewhere":
            script = Path(__file__).with_name("distant_browser.py")
            graph.run(sys.executable, "-P", script, address(graph, launch))
            graph.until(
                lambda: (
                    graph.health("studio") == "serving" and graph.values("studio")["tabs"] == "1"
                )
            )
        elif watcher != "no studio":
            page = stack.enter_context(
                tab(stack.enter_context(chromium(folder)), address(graph, launch))
            )
            until(page, "state.bodies")
        graph.until(lambda: graph.health("recorder") == "ready")
        time.sleep(3)
        for service in (topics.ENGAGE.format("arm"), topics.START):
            graph.press(service)
        wave(gello, rest, time.monotonic(), ROUND_S)
        assert graph.call(topics.STOP, True).success
        dataset = DatasetReader(folder / "data")
        (name,) = graph.until(dataset.take_names)
        assert dataset.read(name).arms["arm"].control.engaged.all()
        bag = list(read_bag(dataset.path / "bags" / name, {"/arm/command", "/arm/control_state"}))
        lost = sum(TakeEvent.from_json(events[-1].data, "the stop").lost.values())
    arrivals = {decode.stamp_ns(m.message): m.received_ns for m in bag if m.topic == "/arm/command"}
    first = {}
    for report in (decode.control(m.message) for m in bag if m.topic == "/arm/control_state"):
        if report.stamp_ns in arrivals:
            first.setdefault(report.leader_stamp_ns, arrivals[report.stamp_ns])
    return [(ns - stamp_ns) / 1e6 for stamp_ns, ns in first.items()][1:], lost


def cost():
    watchers = ("no studio", "a browser elsewhere", "Chromium drawing in software here")
    rounds = [[round_of(watcher) for watcher in watchers] for _ in range(ROUNDS)]
    p99s = [np.percentile(np.concatenate([r[i][0] for r in rounds]), 99) for i in range(3)]
    for i, (watcher, p99) in enumerate(zip(watchers, p99s, strict=True)):
        lost = sum(r[i][1] for r in rounds)
        yield f"p99, {watcher}", f"{p99:.2f} ms, {p99 / p99s[0]:.2f} times; {lost} lost"


def letting_go():
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), studio_silence_s=0.35) as rig:
        rig.graph.until(lambda: rig.graph.health("recorder") == "ready")
        for how in ("closed", "silent"):
            delays = []
            for _ in range(10):
                with link_to(rig.url, max_queue=None) as link:

                    def claim():
                        link.send(json.dumps({"type": "claim"}))
                        return rig.graph.call(topics.ENGAGE.format("arm")).success

                    rig.graph.retry(claim, "the arm to engage")
                    rig.becomes(engaged=True)
                    link.send(json.dumps({"type": "beat"}))
                    began_s = time.monotonic()
                    if how == "closed":
                        link.close()
                    rig.becomes(engaged=False)
                    delays.append(time.monotonic() - began_s)
            yield (
                f"{how} to disengaged: median, worst",
                f"{np.median(delays):.3f}, {max(delays):.3f} s",
            )


def copies(source, count, path):
    (name,) = source.take_names()
    shutil.copytree(source.path, path, ignore=shutil.ignore_patterns(name))
    metadata, names = source.metadata(), [f"take_{n + 1:04d}" for n in range(count)]
    for copy in names:
        shutil.copytree(source.take_folder(name), path / "takes" / copy, copy_function=os.link)
    takes = tuple(metadata.takes[0].model_copy(update={"name": copy}) for copy in names)
    metadata.model_copy(update={"takes": takes}).write(path)
    return path


def opening():
    with tempfile.TemporaryDirectory() as name, Graph(folder := Path(name)) as graph:
        words = ("dataset", "collect", "stack", "--takes", 1, "--no-video", "--out", "one")
        assert graph.run(find_executable("demoforge"), *words).wait() == 0
        paths = [
            copies(DatasetReader(folder / "one"), count, folder / str(count))
            for count in (10, 1000)
        ]

        def seconds(path):
            began_s = time.monotonic()
            with review(graph, path) as url, link_to(url) as link:
                while "clock" not in json.loads(link.recv()):
                    pass
                return time.monotonic() - began_s

        few, many = np.median([[seconds(path) for path in paths] for _ in range(5)], axis=0)
        yield (
            "to the first take: of 10, of 1000",
            f"{few:.2f}, {many:.2f} s: {many / few:.2f} times",
        )


def measure():
    yield from cost()
    yield from letting_go()
    yield from opening()
