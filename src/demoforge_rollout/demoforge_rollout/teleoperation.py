"""The scripted operator, controller and simulation in one process, faster than real time."""

import time
from collections.abc import Iterable

from demoforge_control.controller.config import ControllerConfig, load_controller_config
from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import flatten
from demoforge_core.streams.documents import LeaderDocument, TakeEvent, take_name
from demoforge_core.streams.samples import NS, JointSample, Request, SimState, VectorSample
from demoforge_core.task import TaskDescription
from demoforge_data.take.capture import ArmCapture, TakeCapture, cut_take
from demoforge_data.take.contents import Take
from demoforge_rollout.scripted.operator import ScriptedOperator
from demoforge_sim.physics.arm import Readings
from demoforge_sim.physics.servo import ServoKind
from demoforge_sim.physics.simulation import TICKS_A_STATE, Simulation
from demoforge_sim.scene.assembly import Scene, build_scene

_LEADER_HZ = 30
_MAX_ENGAGE_S = 2.0


class ScriptedRig:
    """The rates are the live graph's, and the leaders' angles are rounded to a GELLO's ticks."""

    def __init__(
        self, task: TaskDescription, servo: ServoKind = "feed_forward", scene: Scene | None = None
    ) -> None:
        self._operators = [ScriptedOperator(task, arm=arm) for arm in task.robot.arms]
        for operator in self._operators:
            operator.partners = self._operators
        self._config = load_controller_config()
        self.simulation = Simulation(task, scene or build_scene(task), servo)

    def attempt(self, layout: str, seed: int, attempt: int, index: int = 1) -> Take:
        """One try, as the take numbered `index`. Its verdict is the task's success rule."""
        simulation, config = self.simulation, self._config
        scene = simulation.reset(layout, seed, attempt)
        simulation.epoch_ns = time.time_ns()
        for operator in self._operators:
            operator.begin(seed, attempt)
        sides = {operator.arm: _Side(operator, config) for operator in self._operators}
        capture = TakeCapture({arm: s.heard for arm, s in sides.items()}, [scene], script_seed=seed)

        ticks_a_period = round(config.period_s * NS / simulation.tick_ns)
        start_ns, readings_taken = 0, 0
        while any(side.acting for side in sides.values()):
            now_ns, request = simulation.stamp_ns, Request.NONE
            if simulation.tick % TICKS_A_STATE == 0:
                state, arms = simulation.observe()
                capture.add_state(state)
                for arm, side in sides.items():
                    side.hear(arms[arm])
            if now_ns >= (due_ns := simulation.epoch_ns + readings_taken * NS // _LEADER_HZ):
                readings_taken += 1
                for side in sides.values():
                    side.read_leader(due_ns, state if start_ns else None)
                if not start_ns and _will_engage(sides.values(), state):
                    start_ns, request = now_ns, Request.ENGAGE
            for arm, side in sides.items():
                if command := side.control(now_ns, request):
                    simulation.command(arm, command)
            simulation.step(ticks_a_period)

        name, instruction = take_name(index, start_ns), simulation.task.instruction
        start = TakeEvent(event="start", take=name, stamp_ns=start_ns, instruction=instruction)
        verdict = "keep" if state.success else "reject"
        stop = TakeEvent(event="stop", take=name, stamp_ns=now_ns, verdict=verdict)
        return cut_take(capture, start, stop)


class _Side:
    """One arm's leader and controller, and what a recorder would hear of them."""

    _readings: Readings

    def __init__(self, operator: ScriptedOperator, config: ControllerConfig) -> None:
        self._operator, self._pos_scale, self.acting = operator, config.pos_scale, True
        self.controller = Controller(operator.chain, config)
        self.heard = ArmCapture(operator.chain.joints, tuple(operator.chain.fingers))
        self.heard.controller = self.controller.snapshot()
        self.heard.leader_info = LeaderDocument(
            device="emulated gello", calibration_sha256=operator.calibration.sha256()
        )
        self._leader: JointSample | None = None
        self._follower: JointSample | None = None

    def hear(self, readings: Readings) -> None:
        self._readings, self._follower = readings, readings.joints
        self.heard.add_readings(readings.joints, readings.tcp, readings.wrench)

    def read_leader(self, stamp_ns: int, seen: SimState | None) -> None:
        """The operator moves it only once there is something `seen`."""
        operator, calibration = self._operator, self._operator.calibration
        if seen:
            self.acting = operator.act(seen, self._readings.tcp.values)
        ticks = calibration.to_ticks(operator.joints, operator.trigger)
        self._leader = JointSample(stamp_ns, *calibration.from_ticks(ticks, near=operator.joints))
        self.heard.leader.add(self._leader)

    def control(self, now_ns: int, request: Request) -> JointSample | None:
        inputs = TickInputs(now_ns, self._pos_scale, self._leader, self._follower, request=request)
        self._leader = self._follower = None
        outputs = self.controller.step(inputs)
        self.heard.add_report(outputs.report)
        if not outputs.command or outputs.target is None:
            return None
        self.heard.command.add(outputs.command)
        self.heard.target.add(VectorSample(now_ns, flatten(outputs.target)))
        return outputs.command


def _will_engage(sides: Iterable[_Side], state: SimState) -> bool:
    refusals = [refusal for side in sides if (refusal := side.controller.refusal(Request.ENGAGE))]
    if refusals and state.time > _MAX_ENGAGE_S:
        raise DemoforgeError(f"the controller will not engage: {refusals[0]}")
    return not refusals
