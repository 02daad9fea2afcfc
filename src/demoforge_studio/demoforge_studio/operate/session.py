"""The operator's side of a live rig: it acts on the page's messages, and shows it the rig."""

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
from demoforge_core.streams.documents import SceneDocument, StatusDocument
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import JointSample, Mode, SimState
from demoforge_core.streams.tracked_input import PUSHED, InputSample
from demoforge_core.task import TaskDescription
from demoforge_core.task.variables import fill_text
from demoforge_leader.keyboard.actions import ActionOutcome, Actions, Send
from demoforge_leader.keyboard.keymap import ACTIONS, PROMPTS, Keymap, load_keymap
from demoforge_leader.virtual_hands import HAND_ACTIONS, MOVES
from demoforge_robot.model.assembly import TCP_SITE
from demoforge_sim.scene.assembly import build_scene
from demoforge_sim.scene.kinematic_model import KinematicModel
from demoforge_studio.log import MessageLog
from demoforge_studio.operate import messages
from demoforge_studio.operate.config import StudioConfig
from demoforge_studio.operate.cues import SceneOverlays
from demoforge_studio.operate.profiles import ProfileManager
from demoforge_studio.operate.status import RigStatus
from demoforge_studio.operate.tracking import InputTracker
from demoforge_studio.scene_view import SceneView, set_up_view
from demoforge_studio.web.server import Server
from demoforge_studio.web.tabs import ControlLost, Message, Tabs

# So that holding the key for down leaves the fingertips just clear of the floor.
_LOWEST_Z_M = 0.004


@dataclass(frozen=True)
class RigConnection:
    """The three ways in which the studio acts on a rig."""

    send: Send
    track: Callable[[str, InputSample], None]
    """Publishes a part of the tracked input."""
    move: Callable[[str], None]
    """Passes on an action for hands that teleop_input makes."""


class OperatorSession:
    """Serves the operator's page and the headset's, for one rig."""

    def __init__(self, config: StudioConfig, connection: RigConnection, started_ns: int) -> None:
        self._config, self._connection, self._brief = config, connection, config.load_brief()
        self.tabs = tabs = Tabs(messages.MESSAGES, config.silence_s)
        keymap, self._log = load_keymap(config.keymap), MessageLog(tabs)
        self._engage = _how_to_engage(keymap)
        self.status = RigStatus(self._brief.robot.arms, started_ns, not config.real, self._engage)
        self.server = Server(config.host, config.port, tabs, {"/": "operate", "/vr": "vr"})
        scene_server = self.server.viser
        set_up_view(scene_server)
        self._kinematic_model = KinematicModel(self._brief.robot) if config.real else None
        model = (
            self._kinematic_model.model
            if self._kinematic_model
            else build_scene(config.load_task()).model
        )
        self._scene_view, self._cues = SceneView(scene_server, model), SceneOverlays(scene_server)
        self._qpos, self._resets = np.array(model.qpos0), -1
        self._drawn = False
        self._disengaging = False
        """Whether the arms have yet to disengage, after the studio asked them to by itself."""
        self._objects: dict[str, Pose] = {}
        self._view = messages.View()
        self._stick_was_up = False
        """Whether the headset's last frame showed the left stick as not clicked."""
        self._actions = Actions(list(self._brief.robot.arms), connection.send, self._on_outcome)

        folder: Path = expand_home(config.profiles).absolute()
        self._profiles = ProfileManager(config, folder, connection.send, tabs, self._log)
        self._names = SceneNames(self._brief)
        binding = ProfileBinding(self._profiles.running, self._names)
        self.is_input = bool(config.profile) and config.input == "studio"
        lowest_z_m = -np.inf if config.real else _lowest_z_m(config.load_task())
        self.tracking = InputTracker(
            scene_server, binding, lowest_z_m, connection.track if self.is_input else None
        )

        keymap = keymap.for_a_real_arm() if config.real else keymap
        if not (self.is_input or (config.profile and config.input in PUSHED)):
            keymap = keymap.without_hands()
        tabs.show(
            instruction=self._brief.instructions[0],
            hints=self._brief.hints,
            rig={
                "task": self._brief.name,
                "robot": self._brief.robot.name,
                "arms": len(self._brief.robot.arms),
                "real": config.real,
                "profile": config.profile_name(),
                "isInput": self.is_input,
                "objects": self._object_names(),
                "lenses": self._scene_view.lenses,
                "keys": keymap.keys,
                "actions": ACTIONS,
                "moves": MOVES,
            },
        )

    def on_scene(self, scene: SceneDocument) -> None:
        """Show the instruction and the hints with the variables of the latest reset."""
        self.tabs.show(
            instruction=fill_text(self._brief.instructions[0], scene.variables),
            hints=[fill_text(hint, scene.variables) for hint in self._brief.hints],
        )

    def on_sim_state(self, state: SimState) -> None:
        if len(state.qpos) != len(self._qpos):
            raise DemoforgeError("it is of another scene. Give the studio the rig's task and robot")
        self._qpos, self.status.success = state.qpos, state.success
        poses = map(unflatten, state.object_poses.reshape(-1, 7))
        self._objects = dict(zip(self._object_names(), poses, strict=False))
        if state.resets != self._resets:
            self._resets = state.resets
            self.tracking.hands.stop_motion()
            self.tracking.hands.release_triggers()

    def on_joints(self, arm: str, sample: JointSample) -> None:
        assert self._kinematic_model
        self._kinematic_model.pose(arm, sample.position, sample.gripper)
        self._qpos, self._resets = self._kinematic_model.qpos, 0

    def on_status(self, arm: str, status: StatusDocument) -> None:
        if status.mode not in set(Mode):
            raise DemoforgeError(f"there is no mode {status.mode}")
        self.status.on_status(arm, status)
        self._actions.on_mode(arm, status.mode)
        self._disengaging = self._disengaging and self.status.driven
        self.tracking.set_engaged(set() if self._disengaging else self.status.engaged_arms())

    def on_profile(self, profile: Profile) -> None:
        self._profiles.on_profile(profile)
        self.tracking.rebind(ProfileBinding(profile, self._names))

    def tick(self, now_ns: Callable[[], int]) -> None:
        """Act on the page's messages, and publish the hands. Call it often."""
        for message in self.tabs.take_messages():
            with self._log.refusals():
                self._on_message(message, now_ns())
        tracking = self.tracking
        if tracking.by_headset and time.monotonic() - tracking.headset_s > self._config.silence_s:
            self._disengage_because("The headset stopped sending", "Enter VR again, then engage.")
        # Until the robot's pose is known, the hands would be anywhere.
        if self.tabs.held and self._drawn and (stamp_ns := now_ns()):
            tools = {arm: self._world_T_tool(arm) for arm in self.status.arms}
            tracking.advance(stamp_ns, tools, self._view.debug)

    def draw(self) -> None:
        """Send the scene and the rig's status to every tab."""
        tracking, view = self.tracking, self._view
        self._log.drop_old_lines()
        bodies = self._scene_view.pose(self._qpos)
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
            self._disengage_because("The studio ended", "Start it again.")
        self.server.close()

    def _on_message(self, message: Message, stamp_ns: int) -> None:
        match message:
            case messages.Stop():
                self._actions.run("disengage")
            case ControlLost():
                step = f"Take control in this tab, then {self._engage}."
                self._disengage_because("The browser that had control left", step)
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
                    self._connection.move(move)
            case _ if not self.is_input:
                raise DemoforgeError(
                    "the studio moves hands only with a profile and input:=studio."
                )
            case messages.Frame():
                self._on_headset_frame(message, stamp_ns)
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
            if self.is_input:
                self.tracking.hands.act(action)
            else:
                self._connection.move(action)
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

    def _on_headset_frame(self, frame: messages.Frame, stamp_ns: int) -> None:
        if not self.tracking.by_headset:
            # The hands are about to jump from the markers to the controllers.
            self._disengage_because("A headset took over", "Click its right stick to engage.")
        self.tracking.on_headset_frame(frame, stamp_ns)
        # A stick that is already down when its controller appears has not been clicked.
        left = frame.controls.get("left")
        clicked = self._stick_was_up and left is not None and left.stick_click
        self._stick_was_up = left is not None and not left.stick_click
        if clicked and not self.status.driven:
            self._act("discard" if self.status.takes.open else "reset")

    def _disengage_because(self, reason: str, step: str) -> None:
        """Stop the hands, disengage every arm, and if one was moving say why and what to do.

        It asks whatever the arms last said, as an engage may still be on its way.
        """
        self.tracking.reset()
        self._stick_was_up = False
        self.tracking.set_engaged(set())
        self._disengaging = self.status.driven
        if self.status.driven:
            self._log.say(f"{reason}, so the robot was disengaged. {step}", bad=True)
        self._actions.disengage_quietly()

    def _on_outcome(self, outcome: ActionOutcome) -> None:
        reply = outcome.reply
        if outcome.action == "home":
            self.status.on_home_reply(outcome.arm, reply)
        is_question = reply.is_refused_as(RefusalCode.CONFIRM_HOME)
        self._log.say(str(outcome), bad=not (reply.success or is_question))

    def _line_tops(self, markers: dict[str, Pose]) -> list[Pose]:
        kind, _, name = self._view.lines_from.partition("/")
        if kind not in ("hands", "tools"):
            return [self._objects[name]] if name in self._objects else []
        roles, arms = self.tracking.binding.roles, self._brief.robot.arms
        hands = markers if kind == "hands" else {}
        tools = {arm: self._world_T_tool(arm) for arm in arms if arms[arm].gripper}
        return [hands.get(roles[arm].side or "", tool) for arm, tool in tools.items()]

    def _world_T_tool(self, arm: str) -> Pose:
        return self._scene_view.world_T_site(f"{arm}/{TCP_SITE}")

    def _object_names(self) -> list[str]:
        task = None if self._config.real else self._brief.simulated
        return task.object_names if task else []


def _how_to_engage(keymap: Keymap) -> str:
    keys = (key for key, action in keymap.keys.items() if action in ("toggle_engage", "engage"))
    key = next(keys, "")
    return f"press {key} to engage" if key else "press Engage"


def _lowest_z_m(task: TaskDescription) -> float:
    """Give how low a hand may be dragged. A task's own scene may have surfaces at any height."""
    if task.scene:
        return -np.inf
    return _LOWEST_Z_M + (min(task.table.top, 0) if task.table else 0)
