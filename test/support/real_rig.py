"""A stand-in for a real arm's drivers, and a probe's view of the rig around it."""

import json
import sys
import time
from functools import cached_property

import numpy as np
import yaml
from std_msgs.msg import String

import stand_in
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.samples import Mode
from demoforge_leader.arms.dialects import load_calibration
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.node.polled import Polled
from demoforge_ros.topics import Delivery, Topic
from graph import NOT_YET

HOME = np.array(stand_in.ARM.home)
LEADER = load_calibration("gello_ur").model_copy(
    update={"joint_offsets": (3.142, 1.571, 1.571, 0.0, 4.712, 1.571), "gripper_open_deg": 205.0}
)
REST = np.array(LEADER.start_joints)


def own_leader(folder, gello):
    """Write what `leader calibrate` would."""
    values = LEADER.model_dump(mode="json") | {"port": gello.port}
    (path := folder / "my_gello.yaml").write_text(yaml.safe_dump(values))
    return path


class RealRig:
    def __init__(self, graph, **options):
        self.graph = graph
        self.stand_in = graph.run(sys.executable, stand_in.__file__, json.dumps(options))
        self._settings = graph.publisher(
            Topic("/stand_in/set", topics.SETUP.type, Delivery.HISTORY)
        )
        self._statuses = graph.listen(topics.CONTROL_STATUS.of("arm"))
        self._states = Polled(graph.probe, topics.JOINT_STATES.of("arm").newest())

    @cached_property
    def _real(self):
        return Polled(self.graph.probe, Topic("/joint_states", topics.JOINT_STATES.type).newest())

    def set(self, **options):
        self._settings.publish(String(data=json.dumps(options)))

    def joints(self):
        """The next reading."""
        ((_, data),) = self.graph.until(self._states.take, "the arm's joints")
        return decode.joints(self._states.parse(data), stand_in.ARM.joints)

    def press(self, service, value=None):
        return self.graph.press(service.format("arm"), value)

    def press_when_ready(self, service):
        self.graph.until(lambda: self.graph.health("arm_bridge").startswith("ready"), "the bridge")
        # The controller hears of that in its own time.
        self.graph.until(lambda: self.status() and self.status().mode != Mode.FAULT, "no fault")
        return self.press(service)

    def run_policy(self, once_past):
        """Hand the arm to the policy, when the runner no longer gives these refusals."""

        def accepted():
            reply = self.graph.call(topics.RUN_POLICY.format("arm"))
            assert reply.success or reply.message.startswith((*once_past, *NOT_YET)), reply.message
            return reply.success

        self.graph.retry(accepted, "the policy to drive")

    def status(self):
        return self._statuses and StatusDocument.from_json(self._statuses[-1].data, "")

    def real_joints(self, after_s=0.0):
        """The driver's own reading, after this much of its time. It needs no bridge."""
        end_ns = time.time_ns() + after_s * 1e9

        def reading():
            messages = (self._real.parse(data) for _, data in self._real.take())
            return next((m for m in messages if decode.stamp_ns(m) > end_ns), None)

        message = self.graph.until(reading, "the driver's joints")
        return np.array([message.position[message.name.index(n)] for n in stand_in.ARM.joints])

    def until_steady(self):
        """Wait until the driver has kept time for 3 s.

        Fast DDS can block a new process for a third of a second whenever it first writes to a peer.
        """
        steady_from_ns = time.time_ns()

        def steady():
            nonlocal steady_from_ns
            for received_ns, _ in self._real.take():
                if received_ns - heard[-1] > 1e8:
                    steady_from_ns = received_ns
                heard.append(received_ns)
            return heard[-1] - steady_from_ns > 3e9

        heard = [0]
        self.graph.until(steady, "the driver to keep time")

    def refused(self, service, cause):
        def said():
            reply = self.graph.call(service.format("arm"))
            if reply.success:
                self.press(topics.DISENGAGE)
            return cause in reply.message and reply.message

        return self.graph.retry(said, f"{service} to be refused for {cause}")

    def until_mode(self, mode, note=""):
        def reached():
            status = self.status()
            return status and status.mode == mode and note in status.note

        self.graph.until(reached, f"{mode.name} {note}")

    def moves(self, joint, by):
        began = self.joints().position[joint]
        self.graph.until(lambda: abs(self.joints().position[joint] - began) > by, "a move")

    def runs(self, seconds):
        end_ns = self.joints().stamp_ns + seconds * 1e9
        self.graph.until(lambda: self.joints().stamp_ns > end_ns)
