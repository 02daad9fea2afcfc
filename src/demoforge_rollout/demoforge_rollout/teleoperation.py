"""The scripted operator, controller and simulation in one process, faster than real time."""

import time
from dataclasses import replace
from typing import Any

from demoforge_control.controller.arm_control import ArmControl
from demoforge_control.controller.config import load_controller_config
from demoforge_control.controller.tick import TickOutputs
from demoforge_control.loop import ControlLoop
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import flatten
from demoforge_core.streams.documents import LeaderDocument, TakeEvent, take_name
from demoforge_core.streams.samples import NS, JointSample, Request, SimState, VectorSample
from demoforge_core.task import TaskDescription
from demoforge_data.take.capture import ArmCapture, TakeCapture, cut_take
from demoforge_data.take.contents import Take
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_rollout.scripted.failure import ScriptFailure, explain_failure
from demoforge_rollout.scripted.operator import ScriptedOperator
from demoforge_sim.physics.arm import Readings
from demoforge_sim.physics.servo import ServoKind
from demoforge_sim.physics.simulation import TICKS_A_STATE, Simulation
from demoforge_sim.scene.assembly import Scene, build_scene

_LEADER_HZ = 30
_MAX_ENGAGE_S = 2.0
_TRIGGER_DEG = 45.0


class ScriptedRig:
    """Makes takes of a task with the scripted operator.

    The rates are the live nodes', and the leaders' angles are rounded to a GELLO's ticks.
    """

    def __init__(
        self,
        task: TaskDescription,
        servo: ServoKind = "feed_forward",
        scene: Scene | None = None,
        imperfect: bool = False,
    ) -> None:
        scene = scene or build_scene(task)
        self._arguments, self.imperfect = (task, servo, scene, imperfect), imperfect
        self._operators = [
            ScriptedOperator(task, arm=arm, scene=scene, imperfect=imperfect)
            for arm in task.robot.arms
        ]
        config = load_controller_config()
        self._configs = {each.arm: config.for_arm(each.chain) for each in self._operators}
        self.simulation = Simulation(task, scene, servo)
        self.failure: ScriptFailure | None = None
        """Why the last attempt failed, if it did."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as what it was made from, for a worker to make its own."""
        return ScriptedRig, self._arguments

    def attempt(self, layout: str, seed: int, attempt: int, index: int = 1) -> Take:
        """Try the task once, as take number `index`. The task's success rule gives its verdict."""
        simulation = self.simulation
        scene = simulation.reset(layout, seed, attempt)
        simulation.epoch_ns = time.time_ns()
        for operator in self._operators:
            operator.begin(seed, attempt, simulation.variables)
        for operator in self._operators:
            operator.work_with(self._operators)
        chains = {operator.arm: operator.chain for operator in self._operators}
        loop = ControlLoop(chains, self._configs, self._elapsed_s)
        sides = {each.arm: _Side(each, loop.arms[each.arm]) for each in self._operators}
        captures = {arm: side.capture for arm, side in sides.items()}
        capture = TakeCapture(captures, [scene], script_seed=seed)

        ticks_a_period = round(loop.period_s * NS / simulation.tick_ns)
        start_ns, readings_taken = 0, 0
        while True:
            now_ns = simulation.stamp_ns
            if simulation.tick % TICKS_A_STATE == 0:
                state, arms = simulation.observe()
                capture.add_state(state)
                for arm, side in sides.items():
                    side.on_readings(arms[arm])
                # Only here, so that the simulation is left in the take's last state.
                if not any(side.acting for side in sides.values()):
                    break
            due_ns = simulation.epoch_ns + readings_taken * NS // _LEADER_HZ
            if now_ns >= due_ns:
                readings_taken += 1
                for side in sides.values():
                    side.read_leader(due_ns, state if start_ns else None)
                if not start_ns and _engage_together(loop, state):
                    start_ns = now_ns
            for arm, (_, outputs) in loop.tick(now_ns):
                sides[arm].record(outputs)
                if outputs.command:
                    simulation.command(arm, outputs.command)
            simulation.step(ticks_a_period)

        performances = [operator.performance for operator in self._operators]
        self.failure = explain_failure(performances, simulation.task.success, simulation.world())
        return self._cut(capture, take_name(index, start_ns), start_ns, now_ns)

    def _cut(self, capture: TakeCapture, name: str, start_ns: int, stop_ns: int) -> Take:
        """Make the take, with its mishaps and any failure in its notes."""
        mishaps = (each for operator in self._operators for each in operator.performance.mishaps)
        notes = [*dict.fromkeys(mishaps), *([f"failed at {self.failure}"] if self.failure else [])]
        start = TakeEvent(
            event="start",
            take=name,
            stamp_ns=start_ns,
            instruction=self.simulation.task.instruction,
            notes="; ".join(notes),
        )
        verdict = "reject" if self.failure else "keep"
        stop = TakeEvent(event="stop", take=name, stamp_ns=stop_ns, verdict=verdict)
        take = cut_take(capture, start, stop)
        assert take.sim
        # How many attempts this process made before is no part of the take.
        scene = take.sim.scene.model_copy(update={"stamp_ns": 0, "resets": 0})
        return replace(take, sim=replace(take.sim, scene=scene))

    def _elapsed_s(self) -> float:
        return self.simulation.tick * self.simulation.tick_ns / NS


class _Side:
    """One arm's emulated leader, and what a recorder would capture of that arm."""

    _readings: Readings

    def __init__(self, operator: ScriptedOperator, control: ArmControl) -> None:
        self._operator, self._control, self.acting = operator, control, True
        self.capture = ArmCapture(operator.chain.joints, tuple(operator.chain.fingers))
        self.capture.controller = control.controller.snapshot()
        self._calibration = _plain_leader(len(operator.chain.joints))
        self.capture.leader_info = LeaderDocument(
            device="emulated gello", calibration_sha256=self._calibration.sha256()
        )

    def on_readings(self, readings: Readings) -> None:
        self._readings = readings
        self._control.follower.put(readings.joints)
        self.capture.add_readings(readings.joints, readings.tcp, readings.wrench)

    def read_leader(self, stamp_ns: int, seen: SimState | None) -> None:
        """Sample the leader, after the operator has acted on the state `seen`, if there is one."""
        operator, calibration = self._operator, self._calibration
        if seen:
            self.acting = operator.act(seen, self._readings.tcp.values)
        ticks = calibration.to_ticks(operator.joints, operator.trigger)
        sample = JointSample(stamp_ns, *calibration.from_ticks(ticks, near=operator.joints))
        self._control.leader.put(sample)
        self.capture.leader.add(sample)

    def record(self, outputs: TickOutputs) -> None:
        self.capture.add_report(outputs.report)
        if outputs.command and outputs.target is not None:
            self.capture.command.add(outputs.command)
            self.capture.target.add(VectorSample(outputs.report.stamp_ns, flatten(outputs.target)))


def _plain_leader(joints: int) -> GelloCalibration:
    """Describe a leader for any arm, which gives a script only the coarseness of its ticks."""
    return GelloCalibration(
        joint_ids=tuple(range(joints)),
        joint_offsets=(0.0,) * joints,
        joint_signs=(1,) * joints,
        gripper_id=joints,
        gripper_open_deg=0.0,
        gripper_closed_deg=_TRIGGER_DEG,
    )


def _engage_together(loop: ControlLoop, state: SimState) -> bool:
    """Engage every arm if none would refuse, and tell whether that was so."""
    for control in loop.arms.values():
        if refusal := control.controller.refusal(Request.ENGAGE):
            if state.time > _MAX_ENGAGE_S:
                raise DemoforgeError(f"the controller will not engage: {refusal}")
            return False
    for control in loop.arms.values():
        control.ask(Request.ENGAGE)
    return True
