"""Cameras that are given as ROS's camera_info."""

import json

import numpy as np
import PIL.Image
import pytest
import yaml

from demoforge import TaskEnv
from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError
from demoforge_core.task.cameras import Camera
from demoforge_data.dataset.reader import DatasetReader

FX, FY, CX, CY = 210.0, 190.0, 171.5, 108.25
LENSES = {
    "plumb_bob": [-0.25, 0.08, 0.004, -0.003, 0.0],
    "rational_polynomial": [0.4, 0.05, 0.001, 0.002, 0.0, 0.7, 0.1, 0.01],
    "equidistant": [-0.03, 0.01, 0.0, 0.0],
}
VIEW = {"position": [0.9, 0.35, 0.45], "look_at": [0.45, 0.35, 0]}


def camera_info(model="plumb_bob", **changes):
    return yaml.safe_dump(
        {
            "image_width": 320,
            "image_height": 240,
            "camera_name": "narrow_stereo",
            "camera_matrix": {"rows": 3, "cols": 3, "data": [FX, 0, CX, 0, FY, CY, 0, 0, 1]},
            "distortion_model": model,
            "distortion_coefficients": {"rows": 1, "cols": 5, "data": LENSES.get(model, [])},
        }
        | changes
    )


def distorted(model, x, y):
    """By the formulas in OpenCV's manual."""
    r2 = x * x + y * y
    if model == "equidistant":
        (k1, k2, _, _), angle = LENSES[model], np.arctan(np.sqrt(r2))
        factor = angle * (1 + k1 * angle**2 + k2 * angle**4) / np.sqrt(r2)
        return x * factor, y * factor
    k1, k2, p1, p2, k3, k4, k5, k6 = [*LENSES[model], 0, 0, 0][:8]
    factor = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    return (
        x * factor + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y * factor + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
    )


@pytest.fixture
def render(cli, stacks, tmp_path):
    cameras = {model: VIEW | {"calibration": f"{model}.yaml"} for model in LENSES}
    (config := tmp_path / "config.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
    for model in LENSES:
        (tmp_path / f"{model}.yaml").write_text(camera_info(model))
    words = "--take", 1, "--captures", 1, "--config", config, "--out", tmp_path / "out"
    return lambda *more: cli("dataset", "render", stacks.path, *words, *more)


@pytest.mark.parametrize("quality", ["fast", "high"])
def test_a_cube_is_drawn_where_the_calibration_projects_it(render, tmp_path, quality, request):
    if quality == "high":
        request.getfixturevalue("gl")
    cameras = [word for model in LENSES for word in ("--camera", model)]
    result = render("--size", "320x240", "--quality", quality, *cameras)
    assert result.exit_code == 0, result.stderr
    for model, coefficients in LENSES.items():
        (file,) = tmp_path.glob(f"out/metadata/*_{model}.json")
        meta = json.loads(file.read_text())
        assert np.ravel(meta["intrinsics"]) == pytest.approx([FX, 0, CX, 0, FY, CY, 0, 0, 1])
        assert (meta["distortion_model"], meta["distortion"]) == (
            model,
            pytest.approx(coefficients),
        )
        x, y, z, _ = np.array(meta["extrinsics"]) @ (*meta["objects"]["green_cube"][:3], 1)
        expected = np.multiply(distorted(model, x / z, y / z), (FX, FY)) + np.array([CX, CY])
        assert abs(expected[0] - (FX * x / z + CX)) > 4
        rgb, labels = (
            np.asarray(PIL.Image.open(tmp_path / "out" / folder / f"{file.stem}.png"), int)
            for folder in ("rgb", "segmentation")
        )
        number = next(i["instance"] for i in meta["instances"] if i["name"] == "green_cube")
        for mask in (labels[..., 1] == number, rgb[..., 1] > 1.4 * rgb[..., ::2].max(axis=2)):
            assert np.argwhere(mask).mean(axis=0)[::-1] == pytest.approx(expected, abs=0.6)


def test_another_size_is_refused_only_for_the_cameras_that_are_drawn(render, tmp_path):
    said = render("--size", "160x120").stderr
    assert "is calibrated for 320x240, and the images would be 160x120" in said
    assert not (tmp_path / "out").exists()
    assert render("--size", "160x120", "--camera", "cam1").exit_code == 0


def test_a_tasks_calibration_goes_with_its_takes(cli, short_task, tmp_path):
    task = yaml.safe_load(short_task.read_text())
    task["cameras"] = {"lab": VIEW | {"calibration": "lab.yaml"}}
    (file := tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    (tmp_path / "lab.yaml").write_text(camera_info())
    collect = "dataset", "collect", file, "--takes", 1, "--out", (out := tmp_path / "takes")
    assert "'lab' is calibrated for 320x240" in cli(*collect).stderr
    assert not out.exists()
    assert cli(*collect, "--video-size", "320x240").exit_code == 0
    (tmp_path / "lab.yaml").unlink()
    dataset = DatasetReader(out)
    meta = dataset.read(dataset.take_names()[0]).meta.cameras["lab"]
    assert (meta.fx, meta.fy, meta.cx, meta.cy) == pytest.approx((FX, FY, CX + 0.5, CY + 0.5))
    assert meta.distortion == pytest.approx(LENSES["plumb_bob"])
    again = cli("dataset", "render", out, "--out", tmp_path / "again")
    assert "'lab' is calibrated for 320x240" in again.stderr


def test_an_echoed_message_is_read_as_the_file_is(tmp_path):
    message = {"header": {"frame_id": "c"}, "width": 320, "height": 240, "d": LENSES["plumb_bob"]}
    message |= {"distortion_model": "plumb_bob", "k": [FX, 0, CX, 0, FY, CY, 0, 0, 1]}
    cameras = []
    for text in (camera_info(), yaml.safe_dump(message) + "---\n"):
        (tmp_path / "c.yaml").write_text(text)
        cameras.append(parse(Camera, VIEW | {"calibration": "c.yaml"}, "task", tmp_path))
    assert cameras[0] == cameras[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fx: 3", "has no image_width"),
        (camera_info(camera_matrix={"data": [0] * 9}), "all zeros"),
        (camera_info(camera_matrix={"data": [1, 2]}), "nine numbers"),
        (camera_info("bent"), "no distortion model 'bent'"),
        (camera_info(image_width=96, image_height=96), "outside the image of 96x96"),
        (camera_info("equidistant", image_width=640), "degrees or more off its axis"),
    ],
    ids=range(6),
)
def test_a_calibration_that_cannot_be_drawn_is_named(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(ConfigError, match=rf"c\.yaml.*{cause}"):
        parse(Camera, VIEW | {"calibration": "c.yaml"}, "task", tmp_path)


def test_an_environment_draws_a_calibrated_camera_at_its_own_size(short_task, tmp_path):
    task = yaml.safe_load(short_task.read_text())
    task["cameras"] = {"lab": VIEW | {"calibration": "lab.yaml"}}
    (file := tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    (tmp_path / "lab.yaml").write_text(camera_info())
    (tmp_path / "seen.yaml").write_text("cameras: {lab: {}}")
    with TaskEnv(file, config=tmp_path / "seen.yaml", render_mode="rgb_array") as env:
        observation, _ = env.reset(seed=0)
        assert observation["observation.images.lab"].shape == env.render().shape == (240, 320, 3)
