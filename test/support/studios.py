"""Studios for tests and benchmarks: one on a live simulation, and one on a dataset."""

from contextlib import ExitStack, contextmanager

import numpy as np

from browser import address, on_screen
from demoforge_core.geometry.poses import unflatten
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.samples import Mode
from demoforge_data.dataset.reader import DatasetReader
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.node.polled import Polled
from graph import Graph, find_executable

ANCHOR = np.array([0.15, 0.35, -0.85])
"""Of the profile `ik`."""
JOINTS = load_robot("ur7e").arms["arm"].joints
# Chromium draws in software here, at the lowest priority, so its heartbeat may be seconds late.
STARVED_BROWSER_S = 5


class Rig(ExitStack):
    """`demoforge studio`, with the controller's shipped watchdogs."""

    def __init__(self, folder, *options, **arguments):
        super().__init__()
        self.graph = graph = self.enter_context(Graph(folder, namespace="/"))
        self.dataset, self._feeds = DatasetReader(folder / "data"), {}
        usual = {"out": "data", "keys": False}
        words = (f"{name}:={value}" for name, value in (usual | arguments).items())
        self.launch = graph.run(
            find_executable("demoforge"), "studio", "--port", 0, *options, *words
        )
        self._statuses = graph.listen(topics.CONTROL_STATUS.of("arm"))
        try:
            self.url = address(graph, self.launch)
        except BaseException:
            # A rig that is left running would be joined by the next test's studio.
            self.close()
            raise

    def next(self, topic):
        """One that comes after this call."""
        if topic not in self._feeds:
            self._feeds[topic] = Polled(self.graph.probe, topic.newest())
        feed = self._feeds[topic]
        feed.take()
        ((_, data),) = self.graph.until(feed.take, topic.name)
        return feed.parse(data)

    def tool(self):
        return unflatten(decode.pose(self.next(topics.TCP_POSE.of("arm"))).values)

    def joints(self):
        return decode.joints(self.next(topics.JOINT_STATES.of("arm")), JOINTS)

    def state(self):
        return decode.sim_state(self.next(topics.SIM_STATE))

    def still_tool(self):
        """Once the arm has rested for a third of a second of its own time."""
        poses = []

        def rested():
            poses.append(self.tool())
            return len(poses) > 40 and np.ptp(poses[-40:], axis=0).max() < 0.001

        self.graph.until(rested, "the arm to rest")
        return poses[-1]

    def feels(self, side, **wanted):
        """Wait until a hand's published controls have these values."""

        def controls():
            now = decode.controls(self.next(topics.INPUT_JOYS[side]))
            return all(abs(getattr(now, name) - value) < 1e-6 for name, value in wanted.items())

        self.graph.until(controls, f"{side} {wanted}")

    def becomes(self, engaged):
        def mode():
            return Mode(StatusDocument.from_json(self._statuses[-1].data, "").mode)

        self.graph.until(lambda: self._statuses and mode().engaged == engaged, f"engaged={engaged}")


def drag(page, start, end):
    """From one point of the world to another."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=3)
    page.mouse.up()


@contextmanager
def review(graph, *words, port=0, **options):
    process = graph.run(find_executable("demoforge"), "studio", *words, "--port", port, **options)
    try:
        yield address(graph, process)
    finally:
        status = process.stop()
    assert (status, "Traceback" in process.output) == (0, False), process.output
