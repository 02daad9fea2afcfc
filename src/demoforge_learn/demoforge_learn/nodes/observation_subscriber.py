"""Subscribes to everything that a live policy observes."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image

from demoforge_core.config.real_cameras import COMPRESSED, RealCamera
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import SimState, VectorSample
from demoforge_core.task import TaskDescription
from demoforge_data.features.signals import OBJECTS
from demoforge_data.take.object_joints import OBJECT_JOINTS
from demoforge_data.take.variables import VARIABLES
from demoforge_data.video.h264 import Image, Size
from demoforge_learn.env.cameras import SimulatedCameras
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.env.snapshots import SceneState, Snapshots
from demoforge_learn.policies.async_policy import LiveObservation
from demoforge_learn.policies.fault import PolicyFaultError
from demoforge_record.bags.images import to_rgb
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.messages.decode import raw_stamp_ns
from demoforge_ros.node.base import RigNode
from demoforge_ros.node.polled import Feed
from demoforge_ros.topics import Topic
from demoforge_sim.physics.arm import Readings
from demoforge_sim.scene.assembly import build_scene


class _NewestMessage:
    def __init__(
        self, node: RigNode, cause: RefusalCode, what: str, choices: Sequence[Topic]
    ) -> None:
        self.feed = Feed(node, choices, depth=1)
        self._cause, self._what = cause, what
        self._data, self._heard_s = b"", -math.inf

    def poll(self) -> None:
        for _, data in self.feed.polled.take() if self.feed.polled else ():
            # A driver that has lost its camera may go on publishing the last frame.
            stamp_ns = raw_stamp_ns(data)
            if stamp_ns <= 0 or stamp_ns != raw_stamp_ns(self._data):
                self._data, self._heard_s = data, time.monotonic()

    def message(self, max_age_s: float) -> Any:
        if not self.feed.polled or time.monotonic() - self._heard_s > max_age_s:
            state = "is stale" if self._data else "is absent"
            topic = (self.feed.polled.topic if self.feed.polled else self.feed.choices[-1]).name
            raise PolicyFaultError(self._cause, f"{self._what} {state} ({topic})")
        return self.feed.polled.parse(self._data)


class ObservationSubscriber:
    """Subscribes to the topics that an interface needs, and keeps the newest message of each.

    A simulated camera has no topic. It is drawn here from the simulator's state, as in training.
    """

    def __init__(
        self,
        node: RigNode,
        robot: RobotDescription,
        interface: PolicyInterface,
        cameras: Mapping[str, RealCamera],
        task: TaskDescription | None,
    ) -> None:
        self._robot, self._task = robot, task
        self._scene: SceneDocument | None = None
        views = interface.views.values()
        self._sizes = {view.camera: view.recorded for view in views if view.camera in cameras}
        self._drawn: dict[str, Size] = {}
        if task and (simulated := [view for view in views if view.camera not in cameras]):
            self._simulated = SimulatedCameras(task, build_scene(task), interface.added_cameras)
            self._drawn = self._simulated.sizes_for(simulated)
        wanted = [topics.JOINT_STATES, topics.TCP_POSE, topics.COMMAND]
        wanted += [topics.WRENCH] if "wrench" in interface.extra else []
        self._streams = {
            topic.of(arm): _NewestMessage(
                node, RefusalCode.FOLLOWER_STALE, "the arm's state", [topic.of(arm)]
            )
            for arm in robot.arms
            for topic in wanted
        }
        if self._drawn or {OBJECTS, OBJECT_JOINTS, VARIABLES} & interface.extra.keys():
            node.subscribe_document(topics.SIM_SCENE, SceneDocument, self._on_scene)
            state = [topics.SIM_STATE]
            self._streams[state[0]] = _NewestMessage(
                node, RefusalCode.OBJECTS_STALE, "the simulator's state", state
            )
        self._cameras = {
            name: _NewestMessage(
                node,
                RefusalCode.CAMERA_STALE,
                name,
                topics.image_choices(cameras[name].image, COMPRESSED),
            )
            for name in self._sizes
        }
        self._all = [*self._streams.values(), *self._cameras.values()]
        self.begin()

    def begin(self) -> None:
        """Start a new episode, in which the wrenches are zeroed again."""
        self._snapshots, self._tares = Snapshots(self._robot), dict[str, Array]()

    def look(self) -> None:
        for newest in self._all:
            newest.feed.look()

    def close(self) -> None:
        for newest in self._all:
            newest.feed.close()

    def moment(self, max_age_s: float) -> LiveObservation:
        """Gather the newest of everything. `PolicyFaultError` names what is missing or stale."""
        for newest in self._all:
            newest.poll()
        heard = {topic: newest.message(max_age_s) for topic, newest in self._streams.items()}
        frames = {name: newest.message(max_age_s) for name, newest in self._cameras.items()}
        readings, commands = {}, {}
        for name, arm in self._robot.arms.items():
            joints = decode.joints(heard[topics.JOINT_STATES.of(name)], arm.joints, arm.fingers)
            command = decode.joints(heard[topics.COMMAND.of(name)], arm.joints)
            wrench = heard.get(topics.WRENCH.of(name))
            forces = decode.wrench(wrench).values if wrench else np.zeros(6)
            tared = VectorSample(0, forces - self._tares.setdefault(name, forces))
            readings[name] = Readings(joints, decode.pose(heard[topics.TCP_POSE.of(name)]), tared)
            commands[name] = np.append(command.position, command.gripper)
        state = decode.sim_state(heard[topics.SIM_STATE]) if topics.SIM_STATE in heard else None
        scene = self._scene_state(state) if state else SceneState()

        def images() -> dict[str, Image]:
            seen = {name: _image(name, m, self._sizes[name]) for name, m in frames.items()}
            for name, size in self._drawn.items():
                assert state
                seen[name] = self._simulated.render(name, size, state.qpos)
            return seen

        return LiveObservation(self._snapshots.next(readings, scene), images, commands)

    def _on_scene(self, scene: SceneDocument) -> None:
        self._scene = scene

    def _scene_state(self, state: SimState) -> SceneState:
        scene = self._scene
        # The variables of an earlier reset would send the policy to the wrong object.
        if scene is None or (scene.variables and scene.resets != state.resets):
            raise PolicyFaultError(
                RefusalCode.OBJECTS_STALE, "the simulator's scene is not yet heard"
            )
        if self._task is None or scene.object_names != list(self._task.object_names):
            raise PolicyFaultError(
                RefusalCode.OTHER_TASK, "sim_bridge simulates other objects than the task's"
            )
        if self._drawn and len(state.qpos) != self._simulated.state_size:
            raise PolicyFaultError(RefusalCode.OTHER_TASK, "sim_bridge simulates another robot")
        poses = dict(zip(scene.object_names, state.object_poses.reshape(-1, 7), strict=True))
        return SceneState.of(scene, poses, state.qpos)


def _image(camera: str, message: Any, size: Size | None) -> Image:
    """Decode a frame at the recorded video's size, since a crop is given in its pixels."""
    try:
        image = to_rgb(message)
    except DemoforgeError as error:
        raise PolicyFaultError(
            RefusalCode.BAD_INPUT, f"a frame of {camera} is unusable, as {error}"
        ) from None
    if size is None or image.shape[1::-1] == size:
        return image
    height, width = image.shape[:2]
    if not math.isclose(width / height, size.width / size.height, rel_tol=0.02):
        raise PolicyFaultError(
            RefusalCode.BAD_INPUT,
            f"{camera} gives {width}x{height}, and the policy learnt from {size}; set it to that",
        )
    return np.asarray(PIL.Image.fromarray(image).resize(size, PIL.Image.Resampling.BILINEAR))
