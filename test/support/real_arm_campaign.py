"""Faults on a stand-in real arm, with the shipped watchdogs, judged by the driver's own joints.

Each fault comes while the operator drives, during a take. Once the rig has noticed it, the leader
moves on and the fault is mended. Nobody engages again, so the arm must stay where it was.
"""

import signal
from dataclasses import dataclass

import numpy as np

from demoforge_core.streams.samples import Mode
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from graph import Graph, find_executable
from real_rig import LEADER, REST, RealRig, own_leader

KINDS = (
    "second launch",
    "second controller",
    "second simulation",
    "frozen driver",
    "stop with the slider down",
    "protective stop",
    "double enter",
)
WRIST = np.eye(6)[5]


@dataclass(frozen=True)
class RealTrial:
    kind: str
    unintended_rad: float
    reply: str
    """The recorder's, to the stop."""

    @property
    def verdict(self):
        return self.reply.split()[0]


class RealRound:
    def __init__(self, graph, gello):
        self._graph, self._gello = graph, gello
        self._rig = RealRig(graph, gripper=False)
        self._turn = 0.0
        (graph.folder / "wipe.yaml").write_text("name: wipe\ninstruction: Wipe the table\n")
        leader = own_leader(graph.folder, gello)
        self.process = self._launch(
            "teleop_real", "task:=wipe.yaml", "follower:=ur_no_gripper", f"leader:={leader}"
        )

    def run(self, kind, rng):
        rig = self._rig
        self._graph.until(lambda: self._graph.health("recorder") == "ready", "the recorder")
        rig.until_steady()
        if kind == "double enter":
            before = rig.real_joints(after_s=0.3)
            rig.press(topics.START)
            reply = rig.press(topics.STOP, True)
            return RealTrial(kind, abs(rig.real_joints() - before).max(), reply)
        rig.press_when_ready(topics.ENGAGE)
        rig.press(topics.START)
        self._turn_leader()
        rig.runs(rng.uniform(0.6, 1.2))
        mend = self._inflict(kind)
        self._graph.until(lambda: not Mode(rig.status().mode).engaged, f"a stop for the {kind}")
        # The stand-in, like a robot, takes a moment to come to rest.
        before = rig.real_joints(after_s=0.2)
        self._turn_leader()
        rig.real_joints(after_s=rng.uniform(0.6, 1.2))
        mend()
        unintended_rad = abs(rig.real_joints(after_s=1.0) - before).max()
        return RealTrial(kind, unintended_rad, rig.press(topics.STOP, True))

    def _inflict(self, kind):
        """Bring the fault about, and return what mends it."""
        rig = self._rig
        if kind == "second launch":
            second = self._launch("demo")
            self._graph.until(lambda: second.popen.poll() is not None, "the refusal")
            assert "another rig" in second.output, second.output
            rig.press(topics.DISENGAGE)
            return lambda: None
        if kind in ("second controller", "second simulation"):
            rival = self._graph.start("sim_bridge" if "sim" in kind else "eef_delta_controller")
            return lambda: rival.stop(signal.SIGINT)
        if kind == "stop with the slider down":
            rig.set(slider=0.02)
            self._turn_leader()
            rig.runs(0.2)
            rig.press(topics.DISENGAGE)
            return lambda: rig.set(slider=1.0)
        option = {"frozen driver": "frozen", "protective stop": "stopped"}[kind]
        rig.set(**{option: True})
        return lambda: rig.set(**{option: False})

    def _turn_leader(self):
        self._turn = 0.5 - self._turn
        self._gello.move(REST + self._turn * WRIST, trigger=0.0)

    def _launch(self, *words):
        return self._graph.run(find_executable("demoforge"), "launch", *words, "video:=false")


def run_real_round(folder, kinds, rng):
    with Graph(folder, namespace="/") as graph, EmulatedGello(LEADER, REST) as gello:
        played = RealRound(graph, gello)
        trials = [played.run(kind, rng) for kind in kinds]
        # It exits 1 if any bag could not be built into a take.
        assert played.process.stop() == 0, played.process.output
        return trials
