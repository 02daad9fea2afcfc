"""Runs a task's simulation in real time, as if it were the robot."""

import math
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import Field

from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import SceneDocument, TakeEvent
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.messages.qos import message_class
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.raw_publisher import RawPublisher
from demoforge_ros.node.rivals import RivalWatch
from demoforge_ros.node.spin import run
from demoforge_sim.nodes.frames import FramePublisher
from demoforge_sim.physics.attributes import AttributeReader
from demoforge_sim.physics.realtime import RealTimeStepper
from demoforge_sim.physics.servo import ServoKind
from demoforge_sim.physics.simulation import TICKS_A_STATE, Simulation
from demoforge_sim.rendering import live_views
from demoforge_sim.rendering.window import check_display
from demoforge_sim.scene.assembly import TIMESTEP_S, build_scene

_VIEWER_HZ = 60
_TICKS_A_TF = 4 * TICKS_A_STATE
_SHORT_CATCH_UP_NS = 50_000_000
_COMMAND_SILENCE_S = 1.0


class SimBridgeConfig(RigConfig):
    layout: str = ""
    """One of the task's layouts. If empty, its first."""
    seed: int = Field(default=-1, ge=-1, lt=2**63)
    """Seeds the layouts, with the number of the reset. -1 picks a seed at random."""
    servo: ServoKind = "feed_forward"
    """feed_forward, or reference for the reference rig's servo, which lags by 0.2 s."""
    viewer: bool = False
    """Whether to open MuJoCo's window. Closing it ends the node."""
    preview_hz: float = Field(default=5.0, ge=0, le=60)
    """The rate of each camera's JPEG preview, while it has a subscriber. 0 turns them off."""


class SimBridge(RigNode):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        config = Parameters(self, SimBridgeConfig()).value
        task = config.load_task()
        if config.viewer:
            check_display()
        self._layout = task.choose_layout(config.layout)
        self._seed = secrets.randbelow(2**31) if config.seed < 0 else config.seed
        self._attempt = 0
        self._take = ""
        self._success = False
        self._commanded_s = dict.fromkeys(task.robot.arms, -math.inf)
        self._reset_s = -math.inf
        self._simulation = simulation = Simulation(task, build_scene(task), config.servo)
        scene = simulation.reset(self._layout, self._seed, self._attempt)

        self._world = self.frame(topics.WORLD_FRAME)
        self._state = self.publisher(topics.SIM_STATE)
        self._scene = self.publisher(topics.SIM_SCENE)
        self._arms = {arm: self._arm_publishers(arm) for arm in simulation.arms}
        self._previews = {name: self.publisher(topics.PREVIEW.of(name)) for name in task.cameras}
        simulated = self.get_parameter("use_sim_time").value
        self._clock_topic = self.publisher(topics.CLOCK) if simulated else None
        wanted = config.load_profile().record.attributes
        self._attributes = AttributeReader(simulation.model, simulation.data, wanted)
        self._attributes_topic = self.publisher(topics.SIM_ATTRIBUTES) if wanted else None
        self._frames = None
        with suppress(ImportError):
            self._frames = FramePublisher(self, simulation)
        self._rivals = {arm: RivalWatch(self, [topics.COMMAND.of(arm).name]) for arm in self._arms}
        self._other_simulation = RivalWatch(self, [topics.SIM_STATE.name])
        for arm in simulation.arms:
            self.subscribe(topics.COMMAND.of(arm).newest(), partial(self._on_command, arm))
        self._events = self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        self.serve(topics.RESET, self._reset)

        self._views = []
        if config.viewer:
            self._views.append(live_views.LiveView(live_views.window(simulation.model), _VIEWER_HZ))
        if config.preview_hz and task.cameras:
            canvas = live_views.previews(
                simulation.model, task.cameras, self._watched_cameras, self._send_preview
            )
            self._views.append(live_views.LiveView(canvas, config.preview_hz))

        self._time = RealTimeStepper(simulation, time.time_ns())
        self._announce(scene.model_copy(update={"stamp_ns": simulation.stamp_ns}))
        self.every(TICKS_A_STATE * TIMESTEP_S, self._catch_up)

    def health(self) -> Health:
        values: dict[str, object] = {
            "seed": self._seed,
            "attempt": self._attempt,
            "success": self._success,
            "stalls": self._time.stalls,
        }
        for watch in (self._other_simulation, *self._rivals.values()):
            if fault := watch.fault():
                return Health.error(fault, **values)
        if warnings := "; ".join(self._warnings()):
            return Health.warning(warnings, **values)
        return Health("task done" if self._success else "simulating", values=values)

    def close(self, hurried: Callable[[], bool]) -> None:
        for view in self._views:
            view.close()

    def _arm_publishers(self, arm: str) -> tuple[RawPublisher, RawPublisher, RawPublisher | None]:
        """Make the publishers of joints, tool pose and wrench. A mobile base has no wrench."""

        def publisher(topic: topics.Topic, frame: str = topics.BASE_FRAME) -> RawPublisher:
            return RawPublisher(self.publisher(topic.of(arm)), self.frame(frame, arm))

        senses = self._simulation.arms[arm].description.gripper
        wrench = publisher(topics.WRENCH, topics.FLANGE_FRAME) if senses else None
        return publisher(topics.JOINT_STATES), publisher(topics.TCP_POSE), wrench

    def _warnings(self) -> Iterator[str]:
        # A controller needs a moment to notice a reset, and that is no fault.
        was_just_reset = time.monotonic() - self._reset_s < _COMMAND_SILENCE_S
        for arm, commanded_s in self._commanded_s.items():
            topic = topics.COMMAND.of(arm).name
            if time.monotonic() - commanded_s > _COMMAND_SILENCE_S:
                yield Health.waiting("the controller", topic).message
            elif self._time.awaits_command(arm) and not was_just_reset:
                yield f"holding until a message on {topic} is near the arm's pose"
        yield from (f"no live image: {each.failure}" for each in self._views if each.failure)

    def _catch_up(self) -> None:
        for _ in self._time.catch_up(time.time_ns()):
            self._publish()

    def _publish(self) -> None:
        state, readings = self._simulation.observe()
        if self._clock_topic:
            self._clock_topic.publish(
                message_class(topics.CLOCK)(clock=encode.time(state.stamp_ns))
            )
        for arm, (joints, tcp, wrench) in self._arms.items():
            names = self._simulation.arms[arm].description
            columns = encode.joint_columns(readings[arm].joints, names.joints, names.fingers)
            joints.joints(state.stamp_ns, *columns)
            tcp.vector(readings[arm].tcp)
            if wrench:
                wrench.vector(readings[arm].wrench)
        self._state.publish(encode.sim_state(state, self._world))
        if self._attributes_topic:
            values = self._attributes.names, [self._attributes.read().tolist()]
            self._attributes_topic.publish(encode.named(state.stamp_ns, *values, self._world))
        if self._frames and state.tick % _TICKS_A_TF == 0:
            self._frames.publish(state)
        self._success = state.success
        for view in self._views:
            view.state = state
            if view.is_closed_by_user:
                self.exit_status = 0

    def _on_command(self, arm: str, message: Any) -> None:
        if self._rivals[arm].fault():
            return
        described = self._simulation.arms[arm].description
        command = decode.joints(message, described.joints, described.fingers)
        self._commanded_s[arm] = time.monotonic()
        # On an overloaded machine, a long catch-up for each command would starve the services.
        if time.time_ns() - self._simulation.stamp_ns < _SHORT_CATCH_UP_NS:
            self._catch_up()
        self._time.command(arm, command)

    def _on_take_event(self, event: TakeEvent) -> None:
        if event.event == "start":
            self._take = event.take
            self._simulation.zero_wrenches()
            self._simulation.forget_history()
        elif event.event in ("stop", "discard") and event.take == self._take:
            self._take = ""

    def _reset(self) -> str:
        if fault := self._other_simulation.fault():
            raise DemoforgeError(fault)
        # A recorder that died cannot end its take.
        if self._take and self._events.get_publisher_count():
            raise DemoforgeError(f"{self._take} is being recorded. Stop or discard it first.")
        # Otherwise the new layout could get a stamp from before the stop of the last take.
        self._catch_up()
        simulation = self._simulation
        # On a state's tick, so that the stamps stay on their grid.
        if ticks := -simulation.tick % TICKS_A_STATE:
            simulation.step(ticks)
            self._publish()
        # Counted first, so that a draw which does not fit is not the next one's too.
        self._attempt += 1
        scene = simulation.reset(self._layout, self._seed, self._attempt)
        self._time.note_reset()
        self._reset_s = time.monotonic()
        self._announce(scene)
        drawn = f"layout {self._layout}, seed {self._seed}, attempt {self._attempt}"
        return f"{drawn}: {scene.instruction}" if scene.variables else drawn

    def _announce(self, scene: SceneDocument) -> None:
        self._scene.publish(encode.document(scene))
        if scene.variables:
            self.get_logger().info(f"instruction: {scene.instruction}")

    def _watched_cameras(self) -> list[str]:
        return [name for name, topic in self._previews.items() if topic.get_subscription_count()]

    def _send_preview(self, camera: str, stamp_ns: int, jpeg: bytes) -> None:
        self._previews[camera].publish(encode.jpeg(jpeg, stamp_ns, self.frame_prefix + camera))


def main() -> None:
    run(SimBridge)
