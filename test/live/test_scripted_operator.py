"""scripted_operator as a process. The probe stands in for its peers."""

import itertools
import os
import signal
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters
from std_srvs.srv import SetBool, Trigger

from demoforge_core.streams.documents import ScriptDocument, TakeCheck, TakeEvent
from demoforge_core.task import load_task
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import build_scene

TASK = load_task("carrot_in_pot")


@pytest.fixture(scope="module")
def simulation():
    return Simulation(TASK, build_scene(TASK))


def wait_for(graph, process, text):
    graph.until(lambda: text in process.output, f"the operator to say {text}")


def test_alone_it_offers_a_leader_and_names_the_peer_it_waits_for(graph, tmp_path):
    port, scripts = tmp_path / "gello", graph.listen(topics.SCRIPT)
    leader = graph.listen(topics.LEADER.of("arm"))
    process = graph.start("scripted_operator", port=port, seed=9)
    graph.start("gello_leader", port=port)
    graph.until(lambda: graph.health("scripted_operator") == "waiting for sim_bridge (sim/state)")
    assert ScriptDocument.from_json(graph.until(lambda: scripts)[0].data, "the script").seed == 9
    position = graph.until(lambda: leader, "the real driver to read it")[0].position
    assert np.exp(1j * np.array(position)) == pytest.approx(
        np.exp(1j * np.array([*TASK.robot.arms["arm"].home, 0])), abs=0.002
    )

    request = DescribeParameters.Request(names=["task", "config", "port", "takes", "seed"])
    reply = graph.request("scripted_operator/describe_parameters", DescribeParameters, request)
    assert [d.name for d in reply.descriptors if d.description] == request.names
    assert process.stop(signal.SIGTERM) == 0
    assert "Traceback" not in process.output
    assert not os.path.lexists(port)


def test_it_resets_a_used_scene_retries_a_refusal_and_discards_a_failure(graph, simulation):
    scene = simulation.reset("narrow", 0, 0)
    simulation.data.qpos[0] += 0.3
    state, tcp = graph.publisher(topics.SIM_STATE), graph.publisher(topics.TCP_POSE.of("arm"))
    graph.publisher(topics.SIM_SCENE).publish(encode.document(scene))
    graph.listen(topics.SCRIPT)
    pressed, refusals = [], {"arm/engage": "leader_moving: hold it still"}

    def publish():
        """The arm never moves, and each state is a second after the last."""
        simulation.tick += 500
        now, arms = simulation.observe()
        state.publish(encode.sim_state(now))
        tcp.publish(encode.pose(arms["arm"].tcp, "arm/base"))

    def serve(name, kind=Trigger):
        def answer(_, reply):
            pressed.append(name)
            reply.success, reply.message = name not in refusals, refusals.get(name, "take_01")
            return reply

        graph.probe.create_service(kind, name, answer)

    graph.probe.create_timer(0.01, publish)
    for name in (topics.RESET, "arm/engage", "arm/disengage", topics.START, topics.DISCARD):
        serve(name)
    serve(topics.STOP, SetBool)
    process = graph.start("scripted_operator")
    wait_for(graph, process, "waiting for the controller (leader_moving)")
    assert set(pressed[1:]) == {"arm/engage"}
    refusals.clear()
    graph.until(lambda: pressed.count(topics.RESET) == 2, "a second attempt")
    others = [name for name in pressed if name != "arm/engage"]
    assert others == [topics.RESET, topics.START, topics.DISCARD, "arm/disengage", topics.RESET]
    assert "take_01 failed" in process.output
    assert process.stop(signal.SIGINT) == 0
    assert "Traceback" not in process.output


class Peers:
    """A rig whose task is always done. `fates` says what becomes of each take in turn."""

    def __init__(self, graph, simulation, fates, refusals=()):
        self.pressed = []
        self._fates, self._refusals = iter(fates), dict(refusals)
        self._take, self._fate, self._count = "", "", 0
        self._events = graph.publisher(topics.TAKE_EVENTS)
        self._checks = graph.publisher(topics.TAKE_CHECKS)
        scene = simulation.reset("narrow", 0, 0)
        state, tcp = graph.publisher(topics.SIM_STATE), graph.publisher(topics.TCP_POSE.of("arm"))
        graph.publisher(topics.SIM_SCENE).publish(encode.document(scene))
        graph.listen(topics.SCRIPT)

        def publish():
            simulation.tick += 5000
            now, arms = simulation.observe()
            state.publish(encode.sim_state(replace(now, success=True)))
            tcp.publish(encode.pose(arms["arm"].tcp, "arm/base"))

        graph.probe.create_timer(0.01, publish)
        triggers = (topics.RESET, "arm/engage", "arm/disengage", topics.START, topics.DISCARD)
        for name in (*triggers, topics.REJECT_PREVIOUS, topics.STOP):
            kind = SetBool if name == topics.STOP else Trigger
            graph.probe.create_service(kind, name, partial(self._answer, name))

    def _answer(self, name, _, reply):
        if name.startswith("recorder/"):
            self.pressed.append(name.removeprefix("recorder/"))
        if name == topics.START:
            self._count += 1
            self._take, self._fate = f"take_{self._count:02d}", next(self._fates)
            if self._fate == "stalls":
                self._announce("problem", problems=("the controller stalled",), damaged=True)
        elif name == topics.STOP:
            self._announce("stop", verdict="keep", damaged=self._fate == "stalls")
            issues = () if self._fate == "sound" else ("it has a gap",)
            check = TakeCheck(take=self._take, stamp_ns=0, issues=issues)
            self._checks.publish(encode.document(check))
        reply.success = name not in self._refusals
        reply.message = self._refusals.get(name, self._take)
        return reply

    def _announce(self, event, **details):
        event = TakeEvent(event=event, take=self._take, stamp_ns=0, **details)
        self._events.publish(encode.document(event))


def exit_status(graph, process):
    graph.until(lambda: process.popen.poll() is not None, "the operator to exit")
    assert "Traceback" not in process.output
    return process.popen.returncode


def test_only_a_sound_take_counts(graph, simulation):
    peers = Peers(graph, simulation, ["stalls", "invalid", "sound"])
    process = graph.start("scripted_operator", takes=1)
    assert exit_status(graph, process) == 0
    # News of a stall may come only after the stop.
    assert peers.pressed[:-5] in (["start", "discard"], ["start", "stop", "reject_previous"])
    assert peers.pressed[-5:] == ["start", "stop", "reject_previous", "start", "stop"]
    assert "take_02 is ruined, and does not count: it has a gap" in process.output
    assert process.output.count("succeeded") == process.output.count("take_03 succeeded") == 1


def test_it_fails_if_take_after_take_is_ruined(graph, simulation):
    peers = Peers(graph, simulation, itertools.repeat("stalls"))
    process = graph.start("scripted_operator", takes=1)
    assert exit_status(graph, process) == 1
    assert peers.pressed.count("start") == 5
    assert "5 takes were ruined, and 0 of the 1 asked for are valid" in process.output


def test_it_gives_up_on_a_lasting_refusal(graph, simulation):
    Peers(graph, simulation, [], {"arm/engage": "kept_out: the tool is below the table"})
    process = graph.start("scripted_operator", patience_s=0.5)
    assert exit_status(graph, process) == 1
    assert "arm/engage: kept_out: the tool is below the table" in process.output


def test_it_never_drives_a_real_arm(graph, simulation):
    graph.publisher(topics.FOLLOWER_READINESS.of("arm"))
    peers = Peers(graph, simulation, [])
    process = graph.start("scripted_operator")
    assert exit_status(graph, process) == 1
    assert "a script never drives a real arm" in process.output
    assert peers.pressed == []


def test_a_simulation_of_another_task_ends_it_with_one_message(graph, simulation):
    scene = simulation.reset("narrow", 0, 0)
    other = scene.model_copy(update={"task": {"objects": {"cube": {}, "tray": {}}}})
    graph.publisher(topics.SIM_SCENE).publish(encode.document(other))
    process = graph.start("scripted_operator")
    assert process.wait() == 1
    assert "Error: carrot_in_pot has carrot, pot, but sim_bridge simulates cube, tray" in (
        process.output
    )
    assert "Traceback" not in process.output
