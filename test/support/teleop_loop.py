"""A profile's controllers in one process, with hands that a test moves."""

from dataclasses import replace
from functools import cache

import numpy as np

from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_control.modes import LED
from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.retargeter import InputRetargeter
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_control.retargeting.schedule import Schedule
from demoforge_control.retargeting.space import conversion
from demoforge_core.config.rig import RigConfig
from demoforge_core.geometry.poses import flatten, invert
from demoforge_core.profile import Profile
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
        self.conductor, self.arms = InputRetargeter(self.binding), self.names.robot.arms
        self.controllers = {
            arm: Controller(self.names.chains[arm], config)
            for arm, config in self.binding.configs.items()
        }
        self._schedule, self._requests = Schedule(self.binding.configs), {}
        self.poses, self.frame = {}, WORLD
        self.controls = dict.fromkeys(SIDES, Controls())
        self.ticks, self.simulation = 0, None
        self.inputs, self.outputs = ({arm: [] for arm in self.arms} for _ in range(2))
        self.followers = {n: JointSample(0, np.array(a.home), 0.0) for n, a in self.arms.items()}
        self.silent, self.contested, self.second_publisher = set(), False, ""
        """The arms that do not report, and the controllers' inputs about rivals."""
        self.leaders, self._leader_s = {}, dict.fromkeys(self.arms, -np.inf)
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
        self.conductor.rebind(self.binding)
        for arm, config in self.binding.configs.items():
            self.controllers[arm].tune(config)

    def hands_at_the_tools(self):
        for arm, role in self.binding.roles.items():
            if role.side:
                self.poses[role.side] = self.tool(arm) @ invert(role.offset)
        return self

    def to_frame(self, frame):
        """From the world into a hand's frame."""
        session = self.profile.session
        room = self.conductor.space.pose(session) @ conversion(session)
        return np.eye(4) if frame == WORLD else invert(room)

    def engage(self):
        self.run(0.05)
        self.tick(Request.ENGAGE)
        self.run(0.8)
        assert any(self.mode(arm).engaged for arm in self.arms)
        return self

    def hear(self, side, sample):
        self.conductor.hear(side, replace(sample, stamp_ns=self.stamp_ns), self.ticks * PERIOD_S)

    def request(self, arm, request):
        self._requests[arm] = request

    def ask(self, arm, request):
        """Make a request of one arm, and return its refusal."""
        refusal, self._requests[arm] = self.controllers[arm].refusal(request), request
        while arm in self._requests:
            self.tick()
        return refusal

    def lead_to(self, playback, anchors=None):
        """Engage, and bring the tools to a recording's start as input_player does."""
        tools = {arm: controller.tool for arm, controller in self.controllers.items()}
        rig = RigPose(self.binding, self.conductor.space.pose(self.profile.session), tools)
        way = InputPlayback(lead_in(rig, playback.upcoming(), {}, anchors or {}))
        self.hold(way.upcoming(), 0.1)
        self.tick(Request.ENGAGE)
        self.play(way)
        self.hold(playback.upcoming(), 1)

    def hold(self, samples, seconds):
        for _ in range(round(seconds / PERIOD_S / self.every)):
            self._hear_all(samples)
            self.run(self.every * PERIOD_S)

    def play(self, playback):
        while not playback.ended:
            self._hear_all(playback.advance(PERIOD_S))
            self.tick()

    def _hear_all(self, samples):
        for part, sample in samples:
            if part in SIDES:
                self.hear(part, sample)

    def tick(self, request=Request.NONE):
        self._requests |= dict.fromkeys(self.arms if request else (), request)
        now_s, conductor = self.ticks * PERIOD_S, self.conductor
        if self.ticks % self.every == 0 and not self.second_publisher:
            for side, pose in self.poses.items():
                self.hear(side, TrackedPose(0, flatten(pose), self.frame))
            for side, controls in self.controls.items():
                self.hear(side, controls)
        tools = {arm: c.tool for arm, c in self.controllers.items() if c.tool is not None}
        engaged = any(controller.engaged for controller in self.controllers.values())
        seeds = sum(controller.seeds for controller in self.controllers.values())
        goals = conductor.goals(self.stamp_ns, now_s, tools, engaged, seeds)
        readings = self.simulation.observe()[1] if self.simulation else {}
        for arm, goal in self._schedule.due(goals, now_s):
            follower = readings[arm].joints if readings else self.followers[arm]
            silent, leader, age_s = arm in self.silent, None, conductor.age_s(arm, now_s)
            if arm in self.leaders and self.ticks % self.every == 0:
                leader = replace(self.leaders[arm], stamp_ns=self.stamp_ns)
                self._leader_s[arm] = now_s
            if self.binding.roles[arm].mode in LED:
                age_s = now_s - self._leader_s[arm]
            inputs = TickInputs(
                stamp_ns=self.stamp_ns,
                pos_scale=1.0,
                follower=None if silent else replace(follower, stamp_ns=self.stamp_ns),
                leader=leader,
                leader_age_s=age_s,
                follower_age_s=np.inf if silent else 0.0,
                request=self._requests.pop(arm, Request.NONE),
                goal=goal,
                second_publisher=self.second_publisher,
                follower_contested=self.contested,
            )
            self.inputs[arm].append(inputs)
            self.outputs[arm].append(self.controllers[arm].step(inputs))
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
