"""A controller between a leader that a test moves and an arm that follows perfectly."""

import numpy as np
import pytest

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_core.geometry.poses import make_pose, rotation_matrix
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.samples import NS, JointSample, Mode, Request
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics

ARM = load_robot("ur7e").arms["arm"]
CHAIN = measure_chain(ARM)
TICKS_A_LEADER_SAMPLE = 8


class ControllerBench:
    """Set `leader` or `arm` to None to silence it, and `blocked` to stop the arm following."""

    home = np.array(ARM.home)
    kinematics, ik = Kinematics(CHAIN), AnalyticIk(CHAIN)

    def __init__(self, arm=home, leader=home, **settings):
        self.config = ControllerConfig(home=ARM.home, **settings)
        self.controller = Controller(CHAIN, self.config)
        self.leader, self.arm = (None if q is None else np.array(q, float) for q in (leader, arm))
        self.trigger = self.fingers = 0.0
        self.pos_scale, self.deadman_held, self.blocked = self.config.pos_scale, False, False
        self.noise_rad, self._rng = 0.0, np.random.default_rng(0)
        self.action, self.follower_fault, self.policy_fault = None, None, None
        """The action is the joints and the gripper."""
        self.second_publisher, self.contested = None, False
        self.inputs, self.outputs = [], []
        self._leader_age_s = self._follower_age_s = np.inf

    @classmethod
    def engaged(cls, *poses, **settings):
        bench = cls(*poses, **settings)
        bench.deadman_held = True
        bench.run(0.2)
        assert bench.ask(Request.ENGAGE) == ""
        return bench

    def tick(self, request=Request.NONE, leader=None):
        """`leader` is a sample to send whether or not one is due."""
        count, period_s, follower = len(self.inputs), self.config.period_s, None
        stamp_ns = 1_800_000_000 * NS + round(count * period_s * NS)
        if not leader and self.leader is not None and count % TICKS_A_LEADER_SAMPLE == 0:
            noise = self._rng.uniform(-self.noise_rad, self.noise_rad, len(self.leader) + 1)
            # A trigger's travel is about 0.73 rad.
            trigger = min(max(self.trigger + noise[-1] / 0.73, 0), 1)
            leader = JointSample(stamp_ns, self.leader + noise[:-1], trigger)
        action = None
        if self.action is not None and count % TICKS_A_LEADER_SAMPLE == 0:
            action = JointSample(stamp_ns, np.array(self.action[0], float), self.action[1])
        if self.arm is not None and count % 2 == 0:
            follower = JointSample(stamp_ns, self.arm, self.fingers)
        self._leader_age_s = 0.0 if leader else self._leader_age_s + period_s
        self._follower_age_s = 0.0 if follower else self._follower_age_s + period_s
        ages = (self._leader_age_s, self._follower_age_s)
        rest = (request, self.deadman_held, action, self.follower_fault, self.policy_fault)
        rest += (None, self.second_publisher, self.contested)
        self.inputs.append(TickInputs(stamp_ns, self.pos_scale, leader, follower, *ages, *rest))
        self.outputs.append(self.controller.step(self.inputs[-1]))
        driven = self.report.mode.engaged or self.report.mode in (Mode.HOMING, Mode.POLICY)
        if driven and self.arm is not None and not self.blocked:
            self.arm = self.command.position

    def run(self, seconds):
        for _ in range(round(seconds * self.config.rate_hz)):
            self.tick()

    def until(self, condition, seconds=20):
        for _ in range(round(seconds * self.config.rate_hz)):
            self.tick()
            if condition():
                return
        raise AssertionError(f"gave up in mode {self.report.mode.name}; {self.controller.note}")

    def ask(self, request):
        """Make a request, and return the code of its refusal, if any."""
        refusal = self.controller.refusal(request)
        self.tick(request)
        return refusal.code if refusal else ""

    def move_leader(self, shift=(0, 0, 0), turn=(0, 0, 0)):
        """Move the leader's tool at once, along and about the base's axes."""
        tool = self.kinematics.forward(self.leader)
        rotation = rotation_matrix(np.array(turn, float)) @ tool[:3, :3]
        self.leader = next(self.ik.solutions(make_pose(tool[:3, 3] + shift, rotation), self.leader))

    def settle(self):
        """Run until the tool is within about a micrometre of where it will stop."""
        self.run(0.1)
        self.until(lambda: abs(np.diff(self.commands(-2), axis=0)).max() < 2e-8)

    def commands(self, start=0):
        return np.array([out.command.position for out in self.outputs[start:] if out.command])

    def tools(self, start=0):
        return np.array([self.kinematics.forward(joints) for joints in self.commands(start)])

    def speeds(self, start=0):
        """The commanded tool's, in m/s and in rad/s, from each tick to the next."""
        tools, rate_hz = self.tools(start), self.config.rate_hz
        shifts = np.linalg.norm(np.diff(tools[:, :3, 3], axis=0), axis=1)
        chords = np.linalg.norm(np.diff(tools[:, :3, :3], axis=0), axis=(1, 2))
        return shifts * rate_hz, 2 * np.arcsin(chords / np.sqrt(8)) * rate_hz

    @property
    def report(self):
        return self.outputs[-1].report

    @property
    def command(self):
        return self.outputs[-1].command

    @property
    def tool(self):
        return self.kinematics.forward(self.command.position)

    @property
    def cause(self):
        note = self.controller.note
        return note.code if note else ""


@pytest.fixture(scope="session", name="bench_type")
def _bench_type():
    return ControllerBench


@pytest.fixture
def bench():
    """Engaged at home, with the default settings."""
    return ControllerBench.engaged()
