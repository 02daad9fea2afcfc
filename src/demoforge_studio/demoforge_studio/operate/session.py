"""The operator's side of a live rig: it obeys the page, and shows it the rig."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_control.retargeting.space import Y_UP_TO_Z_UP
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.geometry.poses import Pose, unflatten
from demoforge_core.profile import Profile
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.samples import JointSample, Mode, SimState
from demoforge_core.streams.tracked_input import PUSHED, InputSample
from demoforge_leader.keyboard.actions import Actions, Reply, Send, ServiceCall
from demoforge_leader.keyboard.keymap import ACTIONS, PROMPTS, load_keymap
from demoforge_leader.virtual_hands import HAND_ACTIONS, MOVES
from demoforge_robot.model.assembly import TCP_SITE
from demoforge_ros import topics
from demoforge_sim.scene.assembly import build_scene
from demoforge_sim.scene.kinematic_model import KinematicModel
from demoforge_studio.log import Log
from demoforge_studio.operate import messages
from demoforge_studio.operate.config import StudioConfig
from demoforge_studio.operate.cues import Cues
from demoforge_studio.operate.profiles import Profiles
from demoforge_studio.operate.status import Status
from demoforge_studio.operate.tracking import Tracking
from demoforge_studio.scene_view import SceneView, set_stage
from demoforge_studio.web.server import Server
from demoforge_studio.web.tabs import Left, Message, Tabs

# So that holding the key for down leaves the fingertips just clear of the floor.
_LOWEST_Z = 0.004


@dataclass(frozen=True)
class Wires:
    """To the rig."""

    send: Send
    track: Callable[[str, InputSample], None]
    """Publishes a part of the tracked input."""
    move: Callable[[str], None]
    """Passes on an action for hands that teleop_input makes."""


class OperatorSession:
    def __init__(self, config: StudioConfig, wires: Wires, started_ns: int) -> None:
        self._config, self._wires, self._brief = config, wires, config.load_brief()
        self.tabs = tabs = Tabs(messages.MESSAGES, config.silence_s)
        self.status, self._log = Status(self._brief.robot.arms, started_ns), Log(tabs)
        keymap = load_keymap(config.keymap)
        self.server = Server(config.host, config.port, tabs, {"/": "operate", "/vr": "vr"})
        set_stage(stage := self.server.viser)
        self._puppet = KinematicModel(self._brief.robot) if config.real else None
        model = self._puppet.model if self._puppet else build_scene(config.load_task()).model
        self._picture, self._cues = SceneView(stage, model), Cues(stage)
        self._qpos, self._resets = np.array(model.qpos0), -1
        self._drawn = False
        self._abandoned = False
        """Whether the arms have yet to disengage, after the studio asked them to by itself."""
        self._objects: dict[str, Pose] = {}
        self._view, self._stick_down = messages.View(), False
        self._actions = Actions(list(self._brief.robot.arms), self._send, self._on_outcome)

        folder: Path = expand_home(config.profiles).absolute()
        self._profiles = Profiles(config, folder, wires.send, tabs, self._log)
        self._names = SceneNames(self._brief)
        binding = ProfileBinding(self._profiles.running, self._names)
        self.is_input = bool(config.profile) and config.input == "studio"
        lowest_z = -np.inf if config.real else _LOWEST_Z
        self.tracking = Tracking(stage, binding, lowest_z, wires.track if self.is_input else None)

        keymap = keymap.for_a_real_arm() if config.real else keymap
        if not (self.is_input or (config.profile and config.input in PUSHED)):
            keymap = keymap.without_hands()
        tabs.show(
            rig={
                "task": self._brief.name,
                "instruction": self._brief.instructions[0],
                "robot": self._brief.robot.name,
                "arms": len(self._brief.robot.arms),
                "real": config.real,
                "profile": config.profile_name(),
                "isInput": self.is_input,
                "objects": self._object_names(),
                "lenses": self._picture.lenses,
                "keys": keymap.keys,
                "actions": ACTIONS,
                "moves": MOVES,
            }
        )

    def hear_state(self, state: SimState) -> None:
        if len(state.qpos) != len(self._qpos):
            raise DemoforgeError("it is of another scene. Give the studio the rig's task and robot")
        self._qpos, self.status.success = state.qpos, state.success
        poses = map(unflatten, state.object_poses.reshape(-1, 7))
        self._objects = dict(zip(self._object_names(), poses, strict=False))
        if state.resets != self._resets:
            self._resets = state.resets
            self.tracking.hands.let_go()
            self.tracking.hands.open()

    def hear_joints(self, arm: str, sample: JointSample) -> None:
        assert self._puppet
        self._puppet.pose(arm, sample.position, sample.gripper)
        self._qpos, self._resets = self._puppet.qpos, 0

    def hear_status(self, arm: str, status: StatusDocument) -> None:
        if status.mode not in set(Mode):
            raise DemoforgeError(f"there is no mode {status.mode}")
        self.status.arms[arm] = status
        self._actions.hear(arm, status.mode)
        self._abandoned = self._abandoned and self.status.driven
        self.tracking.set_engaged(set() if self._abandoned else self.status.engaged_arms())

    def hear_profile(self, profile: Profile) -> None:
        self._profiles.hear(profile)
        self.tracking.rebind(ProfileBinding(profile, self._names))

    def obey(self, now_ns: Callable[[], int]) -> None:
        """Call it often. It is also what publishes the hands."""
        for message in self.tabs.heard():
            with self._log.refusals():
                self._obey(message, now_ns())
        tracking = self.tracking
        if tracking.by_headset and time.monotonic() - tracking.headset_s > self._config.silence_s:
            self._abandon("The headset stopped sending")
        # Until the robot's pose is known, the hands would be anywhere.
        if self.tabs.held and self._drawn and (stamp_ns := now_ns()):
            tools = {arm: self._tool(arm) for arm in self.status.arms}
            tracking.advance(stamp_ns, tools, self._view.debug)

    def draw(self) -> None:
        tracking, view = self.tracking, self._view
        self._log.forget_the_old()
        bodies = self._picture.pose(self._qpos)
        self._drawn = self._resets >= 0
        poses = tracking.poses() if self._config.profile else {}
        with self.server.viser.atomic():
            tracking.show_handles(view.debug)
            frames = poses if view.frames or view.debug else {}
            if tracking.by_headset:
                frames = {side: poses[side] for side in ("left", "right") if side in poses}
            self._cues.show_frames(frames, tracking.binding.profile.session.marker_scale)
            self._cues.show_lines(self._line_tops(poses), view)
            sign = self.status.headline(self._log.fresh_refusal()) if tracking.by_headset else ""
            self._cues.show_sign(sign)
        self.tabs.show(
            **self.status.shown(),
            bodies=bodies,
            view=view.model_dump(),
            part=tracking.hands.part,
            sliders=tracking.hands.sliders(),
            headset=tracking.by_headset,
            room=(tracking.hands.origin @ Y_UP_TO_Z_UP).T.ravel().tolist(),
        )

    def close(self) -> None:
        if self.tabs.held:
            self._abandon("The studio ended")
        self.server.close()

    def _obey(self, message: Message, stamp_ns: int) -> None:
        match message:
            case messages.Stop():
                self._actions.run("disengage")
            case Left():
                self._abandon("The browser that had control left")
            case messages.Act(action=action):
                self._act(action)
            case messages.Label(name=name, text=text):
                self._actions.set_text(name, text)
            case messages.View():
                self._view = message
            case messages.Tune(key=key, value=value):
                self._profiles.tune({key: value})
            case messages.Manage():
                self._manage(message)
            case messages.Hold(moves=moves) if not self.is_input:
                for move in set(moves) & set(MOVES):
                    self._wires.move(move)
            case _ if not self.is_input:
                raise DemoforgeError(
                    "the studio moves hands only with a profile and input:=studio."
                )
            case messages.Frame():
                self._hear_headset(message, stamp_ns)
            case messages.Hold(moves=moves, view_yaw=view_yaw):
                self.tracking.hands.hold(moves, view_yaw)
            case messages.Slide(side=side, control=control, value=value):
                self.tracking.hands.slide(side, control, value)
            case messages.Carry():
                self.tracking.hands.toggle_carry()
            case messages.Drag():
                if anchor := self.tracking.drag(message):
                    self._profiles.tune(anchor)

    def _act(self, action: str) -> None:
        if self._actions.is_homing:
            self._actions.run("disengage")
        elif action in HAND_ACTIONS:
            (self.tracking.hands.act if self.is_input else self._wires.move)(action)
        elif action == "reset" and self._config.real:
            self._actions.run("home")
        elif action not in ("", "help", *PROMPTS):
            lookup("action", action, ACTIONS)
            self._actions.run(action)

    def _manage(self, message: messages.Manage) -> None:
        profiles, name = self._profiles, message.name
        if message.type in ("load", "validate") and self.status.driven:
            raise DemoforgeError(f"disengage before you {message.type} a profile.")
        if message.type in ("save", "overwrite"):
            profiles.save(name, message.type == "overwrite")
        else:
            getattr(profiles, message.type)(name)

    def _hear_headset(self, frame: messages.Frame, stamp_ns: int) -> None:
        if not self.tracking.by_headset:
            # The hands are about to jump from the markers to the controllers.
            self._abandon("A headset took over")
        self.tracking.hear_headset(frame, stamp_ns)
        was_down = self._stick_down
        self._stick_down = "left" in frame.controls and frame.controls["left"].buttons[2]
        if self._stick_down and not was_down and not self.status.driven:
            self._act("discard" if self.status.takes.open else "reset")

    def _abandon(self, reason: str) -> None:
        """It asks whatever the arms last said, as an engage may still be on its way."""
        self.tracking.let_go()
        self.tracking.set_engaged(set())
        self._abandoned = self.status.driven
        if self.status.driven:
            self._log.say(f"{reason}, so the robot was disengaged.", bad=True)
        self._actions.abandon()

    def _send(self, call: ServiceCall, on_reply: Callable[[Reply], None]) -> None:
        def observe(reply: Reply) -> None:
            for arm in self.status.arms:
                if call.service == topics.HOME.format(arm):
                    self.status.on_home_reply(arm, reply)
            on_reply(reply)

        self._wires.send(call, observe)

    def _on_outcome(self, text: str) -> None:
        self._log.say(text, bad=text.partition(":")[0].endswith((" refused", " failed")))

    def _line_tops(self, markers: dict[str, Pose]) -> list[Pose]:
        kind, _, name = self._view.lines_from.partition("/")
        if kind not in ("hands", "tools"):
            return [self._objects[name]] if name in self._objects else []
        roles, arms = self.tracking.binding.roles, self._brief.robot.arms
        hands = markers if kind == "hands" else {}
        tools = {arm: self._tool(arm) for arm in arms if arms[arm].gripper}
        return [hands.get(roles[arm].side or "", tool) for arm, tool in tools.items()]

    def _tool(self, arm: str) -> Pose:
        return self._picture.site(f"{arm}/{TCP_SITE}")

    def _object_names(self) -> list[str]:
        task = None if self._config.real else self._brief.simulated
        return task.object_names if task else []
