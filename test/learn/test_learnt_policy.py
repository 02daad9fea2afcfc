"""A short image recipe must learn to stack, in `evaluate` and live."""

import pytest

import demoforge
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.node.polled import Polled
from graph import Graph, find_executable

pytestmark = pytest.mark.slow

SEED = 1_000_003


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learnt")
    (folder / "short.yaml").write_text("{observes: images, size: 64x64, steps: 900}")
    sources = demoforge.collect("stack", 1, seed=0, video=False, out=folder / "sources").path
    takes = demoforge.generate(sources, 80, seed=1, layout="narrow", out=folder / "takes").path
    return demoforge.train(takes, recipe=folder / "short.yaml", out=folder / "policy").path


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path, namespace="/") as running:
        yield running


def test_it_stacks_in_new_layouts(policy):
    result = demoforge.evaluate(policy, 20, layout="narrow", seed=SEED, max_seconds=15)
    assert result.successes >= 10


def test_it_stacks_live(policy, graph):
    words = f"policy:={policy}", "task:=stack", f"seed:={SEED}", "with_leader:=false"
    graph.run(find_executable("demoforge"), "launch", "policy_sim", "video:=false", *words)
    graph.until(lambda: graph.health("policy_runner") == "ready", "the policy to be ready")
    states = Polled(graph.probe, topics.SIM_STATE.newest())

    def following():
        return decode.sim_state(states.parse(graph.until(states.take, "a state")[0][1]))

    def succeeds():
        graph.press(topics.RUN_POLICY.format("arm"))
        began = state = following()
        while not state.success and state.time < began.time + 15:
            state = following()
        graph.press(topics.DISENGAGE.format("arm"))
        graph.press(topics.RESET)
        while (after := following()).resets == state.resets or after.time < 0.3:
            pass
        return state.success

    assert any(succeeds() for _ in range(6))
