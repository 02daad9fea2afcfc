"""The product's control loop under a profile, with hands that a test moves."""

from dataclasses import replace
from functools import cache

import numpy as np

from demoforge_control.loop import ControlLoop
from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.retargeter import InputRetargeter
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_control.retargeting.space import conversion
from demoforge_core.config.rig import RigConfig
from demoforge_core.geometry.poses import flatten, invert
from demoforge_core.profile import Profile
from demoforge_core.streams.refusal import refusal_text
from demoforge_core.streams.samples import NS, JointSample, Mode, Request
from demoforge_core.streams.tracked_input import SIDES, WORLD, Controls, TrackedPose
from demoforge_record.playback import InputPlayback
from demoforge_record.playback.lead_in import RigPose, lead_in
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import build_scene

PERIOD_S = 0.004


@cache
def names_of(profile, robot=""):
    return SceneNames(RigConfig(profile=profile, robot=robot).load_brief())


def edited(profile, **changes):
    """A key is its path, with two underscores for each dot."""
    data = profile.model_dump()
    for key, value in changes.items():
        *sections, last = key.split("__")
        level = data
        for section in sections:
            level = level[section]
        level[last] = value
    return Profile.model_validate(data)


class Loop:
    """`poses` and `controls` are sent every `every` ticks. Without physics, arms follow exactly."""

    def __init__(self, name, robot="", physics=False, every=4, **changes):
        rig, self.every = RigConfig(profile=name, robot=robot), every
        self.names, self.profile = names_of(name, robot), edited(rig.load_profile(), **changes)
        self.binding = ProfileBinding(self.profile, self.names)
        assert not self.binding.errors
        self.retargeter, self.arms = InputRetargeter(self.binding), self.names.robot.arms
        self._loop = ControlLoop(
            self.names.chains, self.binding.configs, lambda: self.ticks * PERIOD_S, self.retargeter
        )
        self.controllers = {arm: each.controller for arm, each in self._loop.arms.items()}
        self.poses, self.frame = {}, WORLD
        self.controls = dict.fromkeys(SIDES, Controls())
        self.ticks, self.simulation = 0, None
        self.inputs, self.outputs = ({arm: [] for arm in self.arms} for _ in range(2))
        self.followers = {n: JointSample(0, np.array(a.home), 0.0) for n, a in self.arms.items()}
        self.silent, self.contested, self.second_publisher = set(), False, None
        """The arms that do not report, and the controllers' inputs about rivals."""
        self.leaders = {}
        """A JointSample for each arm that a GELLO drives."""
        self.closes_to = 1.0
        """How far an object lets a gripper close, without physics."""
        if physics:
            self.simulation = Simulation(task := rig.load_task(), build_scene(task))
            self.simulation.reset("", 0, 0)
        self.run(0.05)

    @property
    def stamp_ns(self):
        return 1_800_000_000 * NS + round(self.ticks * PERIOD_S * NS)

    def tune(self, **changes):
        self.profile = edited(self.profile, **changes)
        self.binding = ProfileBinding(self.profile, self.names)
        assert not self.binding.errors
        self._loop.rebind(self.binding)

    def hands_at_the_tools(self):
        for arm, role in self.binding.roles.items():
            if role.side:
                self.poses[role.side] = self.tool(arm) @ invert(role.offset)
        return self

    def to_frame(self, frame):
        """From the world into a hand's frame."""
        session = self.profile.session
        room = self.retargeter.space.pose(session) @ conversion(session)
        return np.eye(4) if frame == WORLD else invert(room)

    def engage(self):
        self.run(0.05)
        self.tick(Request.ENGAGE)
        self.run(0.8)
        assert any(self.mode(arm).engaged for arm in self.arms)
        return self

    def on_input(self, side, sample):
        stamped = replace(sample, stamp_ns=self.stamp_ns)
        self.retargeter.on_input(side, stamped, self.ticks * PERIOD_S)

    def request(self, arm, request):
        return self._loop.arms[arm].ask(request)

    def ask(self, arm, request):
        """Make a request of one arm, and return the text of its refusal."""
        refusal, count = self.request(arm, request), len(self.outputs[arm])
        while len(self.outputs[arm]) == count:
            self.tick()
        return refusal_text(refusal)

    def lead_to(self, playback, anchors=None):
        """Engage, and bring the tools to a recording's start as input_player does."""
        tools = {arm: controller.tool for arm, controller in self.controllers.items()}
        rig = RigPose(self.binding, self.retargeter.space.pose(self.profile.session), tools)
        way = InputPlayback(lead_in(rig, playback.upcoming(), {}, anchors or {}))
        self.hold(way.upcoming(), 0.1)
        self.tick(Request.ENGAGE)
        self.play(way)
        self.hold(playback.upcoming(), 1)

    def hold(self, samples, seconds):
        for _ in range(round(seconds / PERIOD_S / self.every)):
            self._send_all(samples)
            self.run(self.every * PERIOD_S)

    def play(self, playback):
        while not playback.ended:
            self._send_all(playback.advance(PERIOD_S))
            self.tick()

    def _send_all(self, samples):
        for part, sample in samples:
            if part in SIDES:
                self.on_input(part, sample)

    def tick(self, request=Request.NONE):
        for arm in self.arms if request else ():
            self.request(arm, request)
        hands_are_due = self.ticks % self.every == 0
        if hands_are_due and not self.second_publisher:
            for side, pose in self.poses.items():
                self.on_input(side, TrackedPose(0, flatten(pose), self.frame))
            for side, controls in self.controls.items():
                self.on_input(side, controls)
        readings = self.simulation.observe()[1] if self.simulation else {}
        for arm, control in self._loop.arms.items():
            control.second_publisher = self.second_publisher
            control.follower_contested = self.contested
            if arm not in self.silent:
                follower = readings[arm].joints if readings else self.followers[arm]
                control.follower.put(replace(follower, stamp_ns=self.stamp_ns))
            if arm in self.leaders and hands_are_due:
                control.leader.put(replace(self.leaders[arm], stamp_ns=self.stamp_ns))
        for arm, (inputs, outputs) in self._loop.tick(self.stamp_ns):
            self.inputs[arm].append(inputs)
            self.outputs[arm].append(outputs)
            if command := self.command(arm):
                self.followers[arm] = replace(command, gripper=min(command.gripper, self.closes_to))
                if self.simulation:
                    self.simulation.command(arm, command)
        if self.simulation:
            self.simulation.step(2)
        self.ticks += 1

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD_S)):
            self.tick()

    def mode(self, arm):
        return Mode(self.outputs[arm][-1].report.mode)

    def command(self, arm):
        return self.outputs[arm][-1].command

    def goal(self, arm):
        return next(inputs.goal for inputs in reversed(self.inputs[arm]) if inputs.goal)

    def commands(self, arm, start=0):
        return np.array([outputs.command.position for outputs in self.outputs[arm][start:]])

    def tool(self, arm):
        """As commanded, in the world."""
        described = self.arms[arm]
        own = described.carrier_T_base() @ self.controllers[arm].tool
        return self.tool(described.carrier) @ own if described.carrier else own

    def error(self, arm):
        """Of the tool from where a hand in the world frame wants it, in metres and radians."""
        role = self.binding.roles[arm]
        return gap(self.tool(arm), self.poses[role.side] @ role.offset)


def gap(first, second):
    chord = np.linalg.norm(first[:3, :3] - second[:3, :3])
    return np.array([np.linalg.norm((first - second)[:3, 3]), 2 * np.arcsin(chord / np.sqrt(8))])
