"""The scripted operator, controller and simulation in one process, faster than real time."""

import time

from demoforge_control.config import load_controller_config
from demoforge_control.controller import Controller
from demoforge_control.tick import Inputs
from demoforge_core.documents import LeaderDocument, TakeEvent, take_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import flatten
from demoforge_core.samples import NS, JointSample, Request, VectorSample
from demoforge_core.task import TaskDescription
from demoforge_data.capture import ArmCapture, Capture, cut_take
from demoforge_data.take import Take
from demoforge_rollout.operator import ScriptedOperator
from demoforge_sim.scene import Scene, build_scene
from demoforge_sim.servo import ServoKind
from demoforge_sim.simulation import TICKS_A_STATE, Simulation

_LEADER_HZ = 30
_MAX_ENGAGE_S = 2.0


class ScriptedRig:
    """The rates are the live graph's, and the leader's angles are rounded to a GELLO's ticks."""

    def __init__(
        self, task: TaskDescription, servo: ServoKind = "feed_forward", scene: Scene | None = None
    ) -> None:
        self._operator = operator = ScriptedOperator(task)
        self._arm, self._chain = operator.arm, operator.chain
        self._calibration = operator.calibration
        self._config = load_controller_config()
        self.simulation = Simulation(task, scene or build_scene(task), servo)

    def attempt(self, layout: str, seed: int, attempt: int, index: int = 1) -> Take:
        """One try, as the take numbered `index`. Its verdict is the task's success rule."""
        simulation, operator, config = self.simulation, self._operator, self._config
        scene = simulation.reset(layout, seed, attempt)
        simulation.epoch_ns = time.time_ns()
        operator.begin(seed, attempt)
        controller = Controller(self._chain, config)
        heard = ArmCapture(self._chain.joints, tuple(self._chain.fingers))
        heard.controller = controller.snapshot()
        heard.leader_info = LeaderDocument(
            device="emulated gello", calibration_sha256=self._calibration.sha256()
        )
        capture = Capture({self._arm: heard}, [scene], script_seed=seed)

        ticks_a_period = round(config.period_s * NS / simulation.tick_ns)
        start_ns, readings_taken, acting = 0, 0, True
        while acting:
            now_ns, leader, follower, request = simulation.stamp_ns, None, None, Request.NONE
            if simulation.tick % TICKS_A_STATE == 0:
                state, arms = simulation.observe()
                readings = arms[self._arm]
                capture.add_state(state)
                heard.add_readings(follower := readings.joints, readings.tcp, readings.wrench)
            due_ns = simulation.epoch_ns + readings_taken * NS // _LEADER_HZ
            if now_ns >= due_ns:
                acting = not start_ns or operator.act(state, readings.tcp.values)
                heard.leader.add(leader := self._read_leader(due_ns))
                readings_taken += 1
            if leader and not start_ns:
                if not (refusal := controller.refusal(Request.ENGAGE)):
                    start_ns, request = now_ns, Request.ENGAGE
                elif state.time > _MAX_ENGAGE_S:
                    raise DemoforgeError(f"the controller will not engage: {refusal}")

            inputs = Inputs(now_ns, config.pos_scale, leader, follower, request=request)
            outputs = controller.step(inputs)
            heard.add_report(outputs.report)
            if outputs.command and outputs.target is not None:
                heard.command.add(outputs.command)
                heard.target.add(VectorSample(now_ns, flatten(outputs.target)))
                simulation.command(self._arm, outputs.command)
            simulation.step(ticks_a_period)

        name, instruction = take_name(index, start_ns), simulation.task.instruction
        start = TakeEvent(event="start", take=name, stamp_ns=start_ns, instruction=instruction)
        verdict = "keep" if state.success else "reject"
        stop = TakeEvent(event="stop", take=name, stamp_ns=now_ns, verdict=verdict)
        return cut_take(capture, start, stop)

    def _read_leader(self, stamp_ns: int) -> JointSample:
        joints = self._operator.joints
        ticks = self._calibration.to_ticks(joints, self._operator.trigger)
        return JointSample(stamp_ns, *self._calibration.from_ticks(ticks, near=joints))
