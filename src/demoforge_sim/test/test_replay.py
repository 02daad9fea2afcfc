"""A take, played again from its file and its dataset's assets."""

import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeEvent
from demoforge_core.streams.samples import NS, JointSample
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.capture import ArmCapture, TakeCapture, cut_take
from demoforge_data.take.vectors import read_vectors, write_vectors
from demoforge_data.video.h264 import Size
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.videos import render_videos
from demoforge_sim.replay.take import Replay

START = 1_800_000_000 * NS


@pytest.fixture(scope="module")
def assets(scene, tmp_path_factory):
    store = AssetStore(tmp_path_factory.mktemp("assets"))
    store.add(scene.files.values())
    return store


@pytest.fixture(scope="module")
def take(task, scene, tmp_path_factory):
    """Commands come unevenly, and it starts in the middle of a ramp."""
    simulation, rng = Simulation(task, scene), np.random.default_rng(0)
    document = simulation.reset("narrow", 0, 0)
    simulation.epoch_ns = START
    heard, home = ArmCapture(task.robot.arms["arm"].joints), simulation.arms["arm"].joints
    capture = TakeCapture({"arm": heard}, [document])
    for tick in range(400):
        if tick % 4 == 0:
            state, arms = simulation.observe()
            capture.add_state(state)
            heard.add_readings(arms["arm"].joints, arms["arm"].tcp, arms["arm"].wrench)
        for _ in range(rng.poisson(0.5)):
            joints = home - 0.1 * math.sin(tick / 200)
            simulation.command("arm", JointSample(simulation.stamp_ns, joints, tick / 400))
        simulation.step()
    start = TakeEvent(event="start", take="take_01", stamp_ns=START + NS // 5)
    stop = TakeEvent(event="stop", take="take_01", stamp_ns=START + NS)
    path = tmp_path_factory.mktemp("take") / "vectors.h5"
    write_vectors(path, cut_take(capture, start, stop))
    return read_vectors(path)


@pytest.fixture(scope="module")
def replay(take, assets):
    return Replay(take, assets)


def with_arm(take, **streams):
    return replace(take, arms={"arm": replace(take.arms["arm"], **streams)})


def test_poses_and_physics_come_out_the_same(take, replay):
    assert np.ptp(take.arms["arm"].tcp.values[:, :3], axis=0).max() > 0.01
    errors = replay.pose_errors()
    assert max(errors.objects, errors.tcp) < 1e-9
    assert [replay.physics_error(), replay.physics_error()] == [0, 0]


def test_an_altered_pose_or_servo_input_shows(take, assets):
    tcp, inputs = take.arms["arm"].tcp, take.arms["arm"].servo_inputs
    tcp = replace(tcp, values=tcp.values + np.eye(7)[2] * 0.003)
    inputs = replace(inputs, position=inputs.position + 0.01)
    replay = Replay(with_arm(take, tcp=tcp, servo_inputs=inputs), assets)
    assert replay.pose_errors().tcp == pytest.approx(0.003)
    assert replay.physics_error() > 0.005


def test_a_take_that_cannot_be_replayed_says_why(take, assets, tmp_path):
    with pytest.raises(DemoforgeError, match="take_01 has no simulator state"):
        Replay(replace(take, sim=None), assets)
    with pytest.raises(DemoforgeError, match=r"the asset \S+ is missing"):
        Replay(take, AssetStore(tmp_path))
    state = replace(take.sim.state, qvel=take.sim.state.qvel[:, :20])
    with pytest.raises(DemoforgeError, match="20 qvel columns, and its scene 26"):
        Replay(replace(take, sim=replace(take.sim, state=state)), assets)


def test_videos_have_a_frame_for_each_thirtieth_of_a_second(take, scene, replay, tmp_path):
    filmed = render_videos(scene, Size(64, 36), take, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cam1.mp4", "cam2.mp4"]
    assert np.array_equal(filmed.cameras["cam2"].t, np.arange(18) / 30)
    assert replay.frames() == range(18)
    assert filmed.meta.cameras["cam1"].pose_at_start[:3] == pytest.approx((0.7, 0, 0.571))


def test_rendered_frames_show_the_take_moving(replay, tmp_path):
    paths = list(replay.render(["cam2"], replay.frames(every=17), tmp_path))
    assert [path.name for path in paths] == ["cam2_000000.png", "cam2_000017.png"]
    first, last = (np.asarray(Image.open(path), float) for path in paths)
    assert abs(first - last).mean() > 2
    with pytest.raises(DemoforgeError, match=r"no camera 'cam3'\. Cameras: cam1, cam2"):
        next(replay.render(["cam3"], range(1), tmp_path))
