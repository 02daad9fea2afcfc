"""scripted_operator as a process. The probe stands in for its peers."""

import os
import signal

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters
from std_srvs.srv import SetBool, Trigger

from demoforge_core.documents import ScriptDocument
from demoforge_core.task import load_task
from demoforge_ros import encode, topics
from demoforge_sim.scene import build_scene
from demoforge_sim.simulation import Simulation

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
