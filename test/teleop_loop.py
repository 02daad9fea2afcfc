"""A profile's controllers in one process, with hands that a test moves."""

from dataclasses import replace
from functools import cache

import numpy as np

from demoforge_control.controller import Controller
from demoforge_control.teleop.binding import Binding
from demoforge_control.teleop.conductor import Conductor
from demoforge_control.teleop.scene_names import SceneNames
from demoforge_control.teleop.schedule import Schedule
from demoforge_control.tick import Inputs
from demoforge_core.poses import flatten, invert
from demoforge_core.profile import Profile
from demoforge_core.rig import RigConfig
from demoforge_core.samples import NS, JointSample, Mode, Request
from demoforge_core.tracked import SIDES, WORLD, Controls, TrackedPose
from demoforge_sim.scene import build_scene
from demoforge_sim.simulation import Simulation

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
        self.binding = Binding(self.profile, self.names)
        assert not self.binding.errors
        self.conductor, self.arms = Conductor(self.binding), self.names.robot.arms
        self.controllers = {
            arm: Controller(self.names.chains[arm], config)
            for arm, config in self.binding.configs.items()
        }
        self._schedule, self._requests = Schedule(self.binding.configs), {}
        self.poses, self.frame = {}, WORLD
        self.controls = dict.fromkeys(SIDES, Controls())
        self.ticks, self.simulation = 0, None
        self.inputs, self.outputs = ({arm: [] for arm in self.arms} for _ in range(2))
        if physics:
            self.simulation = Simulation(task := rig.load_task(), build_scene(task))
            self.simulation.reset("", 0, 0)
        self.run(0.05)

    @property
    def stamp_ns(self):
        return 1_800_000_000 * NS + round(self.ticks * PERIOD_S * NS)

    def tune(self, **changes):
        self.profile = edited(self.profile, **changes)
        self.binding = Binding(self.profile, self.names)
        assert not self.binding.errors
        self.conductor.rebind(self.binding)
        for arm, config in self.binding.configs.items():
            self.controllers[arm].tune(config)

    def hands_at_the_tools(self):
        for arm, role in self.binding.roles.items():
            if role.side:
                self.poses[role.side] = self.tool(arm) @ invert(role.offset)
        return self

    def engage(self):
        self.run(0.05)
        self.tick(Request.ENGAGE)
        self.run(0.8)
        assert any(self.mode(arm).engaged for arm in self.arms)
        return self

    def hear(self, side, sample):
        self.conductor.hear(side, replace(sample, stamp_ns=self.stamp_ns), self.ticks * PERIOD_S)

    def tick(self, request=Request.NONE):
        self._requests |= dict.fromkeys(self.arms if request else (), request)
        now_s, conductor = self.ticks * PERIOD_S, self.conductor
        if self.ticks % self.every == 0:
            for side, pose in self.poses.items():
                self.hear(side, TrackedPose(0, flatten(pose), self.frame))
            for side, controls in self.controls.items():
                self.hear(side, controls)
        tools = {arm: c.tool for arm, c in self.controllers.items() if c.tool is not None}
        goals = conductor.goals(self.stamp_ns, now_s, tools)
        readings = self.simulation.observe()[1] if self.simulation else {}
        for arm, goal in self._schedule.due(goals):
            controller, request = self.controllers[arm], self._requests.pop(arm, Request.NONE)
            last = self.outputs[arm] and self.outputs[arm][-1].command
            follower = last or JointSample(0, np.array(self.arms[arm].home), 0.0)
            follower = replace(
                readings[arm].joints if readings else follower, stamp_ns=self.stamp_ns
            )
            age_s = conductor.age_s(arm, now_s)
            inputs = Inputs(self.stamp_ns, 1.0, None, follower, age_s, request=request, goal=goal)
            self.inputs[arm].append(inputs)
            self.outputs[arm].append(controller.step(inputs))
            if self.simulation:
                self.simulation.command(arm, self.outputs[arm][-1].command)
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

    def commands(self, arm, start=0):
        return np.array([outputs.command.position for outputs in self.outputs[arm][start:]])

    def tool(self, arm):
        """As commanded, in the world."""
        described = self.arms[arm]
        own = described.base_pose() @ self.controllers[arm].tool
        return self.tool(described.carrier) @ own if described.carrier else own

    def error(self, arm):
        """Of the tool from where a hand in the world frame wants it, in metres and radians."""
        role = self.binding.roles[arm]
        return gap(self.tool(arm), self.poses[role.side] @ role.offset)


def gap(first, second):
    chord = np.linalg.norm(first[:3, :3] - second[:3, :3])
    return np.array([np.linalg.norm((first - second)[:3, 3]), 2 * np.arcsin(chord / np.sqrt(8))])
