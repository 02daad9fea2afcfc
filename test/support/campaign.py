"""Kills, stalls, unplugs and second rigs during takes, judged by a witness of the same topics."""

import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from std_srvs.srv import SetBool, Trigger

from demoforge_core.streams.documents import TakeEvent
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from demoforge_ros.messages.decode import raw_stamp_ns
from demoforge_ros.node.polled import Polled
from graph import Graph, find_executable

NODES = ("sim_bridge", "gello_leader", "eef_delta_controller", "recorder", "metadata_writer")
RIVALS = ("sim_bridge", "eef_delta_controller", "metadata_writer")
KINDS = [*["kill"] * 3, *["stall"] * 3, *["rival"] * 2, "unplug", "mute", "disk"]
LEADER = load_calibration("gello_ur")
REST = np.array(LEADER.start_joints)
# Clear of the 0.5 s at which the checks begin to object.
HOLE_S = 0.6


@dataclass(frozen=True)
class Fault:
    kind: str
    """kill, stall, unplug, mute (the leader's servos), disk, or rival (a second such node)."""
    node: str = ""
    after_s: float = 0.5
    lasts_s: float = 0.0
    after_stop: bool = False

    @classmethod
    def draw(cls, rng, last=False):
        kind, node = "kill" if last else rng.choice(KINDS), ""
        if last:
            node = "all"
        elif kind == "rival":
            node = rng.choice(RIVALS)
        elif kind in ("kill", "stall"):
            node = rng.choice([*NODES, "recorder"])
        lasts_s = 2.0 if kind == "disk" else rng.uniform(0.1, 2.0)
        return cls(
            kind, node, rng.uniform(0.2, 2.0), lasts_s, kind == "kill" and rng.random() < 0.4
        )


@dataclass
class Trial:
    fault: Fault
    take: str
    start_s: float
    stop_s: float = 0.0
    """When the stop was asked for, or the recorder killed."""
    finished: bool = False
    """Whether the recorder said that the take was on the disk."""
    reply: str = ""
    warned: bool = False
    """Whether the operator was told of a problem before the stop."""
    said: str = ""
    """The recorder's last word during the take."""
    engaged_again: bool = False
    """Whether the controller was engaged, by itself, after the fault."""


@dataclass
class Verdicts:
    finished: int = 0
    invalid: int = 0
    ruined: int = 0
    """Finished, and invalid."""
    warned: int = 0
    """Of those, while they ran."""
    worst_loss_s: float = 0.0
    """Of an open take whose recorder was killed."""
    failures: list[str] = field(default_factory=list)


class Round:
    """One dataset. Its last fault must kill every node."""

    def __init__(self, graph, task):
        self.graph, self.task, self.dataset = graph, task, DatasetReader(graph.folder / "data")
        self.port, self.trials, self._nodes = graph.folder / "gello", [], {}
        self._gello = EmulatedGello(LEADER, REST, self.port)
        streams = (topics.JOINT_STATES, topics.COMMAND, topics.LEADER)
        self._witness = [(Polled(graph.probe, topic.of("arm")), []) for topic in streams]
        self._events = graph.listen(topics.TAKE_EVENTS)
        graph.probe.create_timer(0.05, self._listen)

    def run(self, faults):
        try:
            for fault in faults:
                self._start_nodes()
                self.trials.append(self._try(fault))
        finally:
            self._gello.close()
        self._listen()
        command = [find_executable("demoforge"), "dataset", "recover", self.dataset.path]
        done = subprocess.run([*command, "--no-video", "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        self.report = {take["name"]: take for take in json.loads(done.stdout)["takes"]}
        return self

    def judge(self, verdicts):
        flagged = {issue.take for issue in validate(self.dataset, decode=False).issues}
        names = self.dataset.take_names()
        for trial in self.trials:
            heard = [self._heard(stamps, trial) for _, stamps in self._witness]
            take = self.dataset.read(trial.take) if trial.take in names else None
            stored = take.arms["arm"].joints.stamp if take else np.zeros(1)
            missing = heard[0][abs(stored[:, None] - heard[0]).min(axis=0) > 1e-5]
            holes = (np.diff([trial.start_s, *each, trial.stop_s]).max() for each in heard)
            invalid = not trial.finished or max(holes) > HOLE_S or trial.fault.kind == "rival"
            loss_s = trial.stop_s - missing.min(initial=trial.stop_s)
            verdicts.finished += trial.finished
            verdicts.invalid += invalid
            # A simulation that is killed may get out a reading's first message and not the rest.
            # A second one's readings are not the take's.
            allowed = {"kill": 1, "rival": len(missing)}.get(trial.fault.kind, 0)
            if trial.finished and len(missing) > (
                allowed if trial.fault.node == "sim_bridge" else 0
            ):
                verdicts.failures.append(f"{trial} lacks {len(missing)} readings")
            if not trial.finished:
                verdicts.worst_loss_s = max(verdicts.worst_loss_s, loss_s)
                if loss_s > 1:
                    verdicts.failures.append(f"{trial} lost {loss_s:.2f} s")
            if invalid and take and take.meta.verdict == "keep" and trial.take not in flagged:
                verdicts.failures.append(f"{trial} passes as valid")
            if trial.finished and (invalid or trial.take in flagged):
                verdicts.ruined += 1
                verdicts.warned += trial.warned
                if trial.reply.startswith("kept"):
                    verdicts.failures.append(f"{trial} is ruined, and was called kept")
            if trial.engaged_again:
                verdicts.failures.append(f"{trial} engaged by itself")
        if list(self.graph.folder.glob("other/bags/**/take_*")):
            verdicts.failures.append("a take went into another rig's dataset")
        return verdicts

    def _try(self, fault):
        # For a moment after a kill, the others still take the dead node for alive.
        began_s = time.time()
        self.graph.until(lambda: all(s and s[-1] > began_s for _, s in self._witness), "the nodes")
        self._gello.move(REST, 0)
        self._press(topics.DISENGAGE)
        self._press(topics.ENGAGE)
        name = self._press(topics.START)
        trial = Trial(
            fault, name, self.graph.until(lambda: self._event_s("start", name), "the start")
        )
        self._wave(fault.after_s)
        if not fault.after_stop:
            self._inflict(fault, trial)
        if not trial.stop_s:
            self._wave(0.3)
            trial.said = self.graph.health("recorder")
            if fault.kind == "unplug" or (fault.kind == "mute" and fault.lasts_s > 1):
                self.graph.until(lambda: self._witness[2][1][-1] > time.time() - 0.2, "the leader")
                self._wave(0.1)
                trial.engaged_again = self.graph.health("eef_delta_controller").startswith(
                    "engaged"
                )
            trial.warned = bool(self._event_s("problem", name))
            reply = self._call(topics.STOP, SetBool.Request(data=True), patience_s=30)
            assert reply, trial
            assert reply.success, reply.message
            trial.finished, trial.reply = True, reply.message
            if fault.after_stop:
                self._kill(fault.node)
            trial.stop_s = self.graph.until(lambda: self._event_s("stop", name), "the stop")
        return trial

    def _inflict(self, fault, trial):
        if fault.kind == "kill":
            trial.stop_s = time.time() if fault.node in ("recorder", "all") else 0
            self._kill(fault.node)
            self._wave(fault.lasts_s * (not trial.stop_s))
        elif fault.kind == "stall":
            self._nodes[fault.node].popen.send_signal(signal.SIGSTOP)
            self._wave(fault.lasts_s)
            self._nodes[fault.node].popen.send_signal(signal.SIGCONT)
        elif fault.kind == "unplug":
            self._gello.close()
            self._wave(fault.lasts_s)
            self._gello = EmulatedGello(LEADER, REST, self.port)
        elif fault.kind == "rival":
            options = {"out": "other", "video": False} if fault.node == "metadata_writer" else {}
            rival = self.graph.start(fault.node, task=self.task, **options)
            self.graph.until(lambda: "second_publisher" in self.graph.health("recorder"), "a rival")
            self._wave(fault.lasts_s)
            assert rival.stop() == 0, rival.output
        elif fault.kind == "mute":
            self._gello.silent = set(LEADER.servo_ids)
            self._wave(fault.lasts_s)
            self._gello.silent = set()
        else:
            (flag := self.graph.folder / "stall").touch()
            self._wave(fault.lasts_s + 0.5)
            flag.unlink()

    def _start_nodes(self):
        options = {"gello_leader": {"port": self.port}, "sim_bridge": {"preview_hz": 0}}
        options["metadata_writer"] = {"out": self.dataset.path, "video": False}
        for node in NODES:
            if node not in self._nodes:
                disk = [sys.executable, Path(__file__).with_name("stalling_disk.py")]
                program = disk if node == "recorder" else node
                self._nodes[node] = self.graph.start(
                    program, task=self.task, **options.get(node, {})
                )

    def _kill(self, node):
        killed = [self._nodes.pop(name) for name in (NODES if node == "all" else [node])]
        for process in killed:
            process.popen.kill()
        for process in killed:
            process.wait()

    def _wave(self, seconds):
        began_s = time.monotonic()

        def moved():
            t = time.monotonic() - began_s
            self._gello.move(REST + 0.03 * np.sin(t * 3) * np.cos(time.time() + np.arange(6)), 0)
            return t >= seconds

        self.graph.until(moved)

    def _call(self, service, request, patience_s=2):
        """None if it goes unanswered, as a call to a node that was killed does."""
        client = self.graph.client(
            service.format("arm"), SetBool if service == topics.STOP else Trigger
        )
        self.graph.until(client.service_is_ready, service)
        future, deadline = client.call_async(request), time.monotonic() + patience_s
        self.graph.until(lambda: future.done() or time.monotonic() > deadline)
        return future.result() if future.done() else None

    def _press(self, service):
        def accepted():
            if not (reply := self._call(service, Trigger.Request())):
                return None
            # An earlier call may have got through after all.
            if reply.success or reply.message.startswith("already"):
                return re.search(r"take_\w+|$", reply.message)[0] or reply.message
            return None

        return self.graph.retry(accepted, service)

    def _event_s(self, kind, take):
        events = (TakeEvent.from_json(message.data, "") for message in reversed(self._events))
        return next((e.stamp_ns / 1e9 for e in events if (e.event, e.take) == (kind, take)), None)

    def _listen(self):
        for polled, stamps in self._witness:
            stamps += [raw_stamp_ns(data) / 1e9 for _, data in polled.take()]

    def _heard(self, stamps, trial):
        stamps = np.unique(stamps)
        return stamps[(stamps >= trial.start_s) & (stamps <= trial.stop_s)]


def run_round(folder, task, faults):
    with Graph(folder) as graph:
        return Round(graph, task).run(faults)
