"""`dataset render` of takes that hold only poses, and its motion vectors."""

import json

import numpy as np
import PIL.Image
import pytest

WORDS = "--size", "160x120", "--take", 1, "--workers", 1


@pytest.fixture(scope="module")
def episodes(cli, stacks, tmp_path_factory):
    file = tmp_path_factory.mktemp("poses") / "episodes.hdf5"
    result = cli("dataset", "convert", stacks.path, "--take", 1, "--to", "episodes", "--out", file)
    assert result.exit_code == 0, result.stderr
    return file


@pytest.fixture
def render(cli, tmp_path):
    def run(source, name, *words):
        result = cli("dataset", "render", source, *WORDS, *words, "--out", tmp_path / name)
        assert result.exit_code == 0, result.stderr
        return tmp_path / name

    return run


def pixels(file):
    return np.load(file) if file.suffix == ".npy" else np.asarray(PIL.Image.open(file))


def test_poses_are_drawn_as_the_states_that_they_came_from(render, episodes, stacks):
    words = "--captures", 1, "--writers", "rgb,segmentation"
    ours, theirs = (
        render(episodes, "a", "--task", "stack", *words),
        render(stacks.path, "b", *words),
    )
    files = [sorted(tree.glob("*/*.png")) for tree in (ours, theirs)]
    assert len(files[0]) == 4
    for first, second in zip(*files, strict=True):
        assert (abs(pixels(first) - pixels(second).astype(int)) < 3).mean() > 0.995


def test_randomisers_move_recorded_cameras_and_add_distractors(render, episodes):
    writers = "rgb,depth,segmentation,normals,motion_vectors,lidar,bounding_boxes,metadata"
    words = "--config", "varied", "--variants", 2, "--captures", 1, "--camera", "cam1"
    tree = render(episodes, "out", "--task", "stack", "--writers", writers, *words)
    first, second = (json.loads(file.read_text()) for file in tree.glob("metadata/*"))
    assert first["objects"] == second["objects"]
    assert 0 < np.linalg.norm(np.subtract(first["camera_pose"], second["camera_pose"])[:3]) < 0.04
    for file in tree.glob("bounding_boxes/*"):
        boxes = json.loads(file.read_text())["boxes_3d"]
        lowest = [box["pose"][2] - box["size"][2] / 2 for box in boxes if "distr" in box["name"]]
        assert len(lowest) >= 2
        assert lowest == pytest.approx([0] * len(lowest), abs=1e-6)


def test_poses_become_valid_takes_with_videos(render, episodes, cli):
    takes = render(episodes, "out", "--video", "--size", "32x32")
    assert "1 take, 2 videos" in cli("dataset", "validate", takes).stdout.replace("takes", "take")


def test_a_task_is_refused_for_takes_that_have_their_scene(cli, stacks, tmp_path):
    result = cli("dataset", "render", stacks.path, "--task", "square", "--out", tmp_path / "out")
    assert "for takes of poses" in result.stderr
    assert not (tmp_path / "out").exists()


def test_motion_vectors_lead_back_to_the_frame_before(render, stacks):
    words = "--camera", "cam2", "--size", "64x48", "--writers", "motion_vectors,segmentation"
    tree = render(stacks.path, "out", *words)
    motions, labels = (
        np.array([pixels(file) for file in sorted((tree / name).iterdir())])
        for name in ("motion_vectors", "segmentation")
    )
    assert abs(motions[0]).max() < 1e-6
    instances = labels[..., 1]
    frames, rows, columns = np.nonzero(instances[1:] != instances[:-1])
    were = np.column_stack([columns, rows]) - motions[frames + 1, rows, columns]
    # Of the pixels that changed their instance, those that a moving thing has just reached.
    moved = np.linalg.norm(motions[frames + 1, rows, columns], axis=1) > 1
    x, y = np.rint(were[moved]).clip(0, (63, 47)).astype(int).T
    found = instances[frames[moved], y, x] == instances[frames + 1, rows, columns][moved]
    assert len(found) > 200
    assert found.mean() > 0.7
