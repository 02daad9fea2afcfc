"""`dataset render`: new takes, users' own parts, resuming and refusals."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import PIL.Image
import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.depth import read_depth
from demoforge_data.take.vectors import write_vectors
from demoforge_data.video.h264 import read_frames
from demoforge_generate.run.dataset import GenerationGoal, GenerationSettings
from demoforge_generate.run.request import GenerationRequest, prepare
from rig_takes import write_rig_take

SMALL = ("--size", "96x64", "--workers", 1)
MINE = """
from pathlib import Path

from demoforge import Randomiser


class Dusk(Randomiser):
    most: float = 0.5

    def apply(self, stage, rng):
        stage.model.light_diffuse[:] *= rng.uniform(0, self.most)
        stage.model.vis.headlight.ambient[:] = stage.model.vis.headlight.diffuse[:] = 0


def brightness(capture):
    if capture.frame > 40 and Path("break").exists():
        raise RuntimeError("the lamp broke")
    mean, capture.rgb[:] = capture.rgb.mean(), 255
    return {"mean": mean}
"""


@pytest.fixture
def render(cli, dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, source=dataset.path: cli("dataset", "render", source, *SMALL, *words)


def done(result):
    assert result.exit_code == 0, result.stdout + result.stderr
    return result


def test_latest_passes_over_stills_where_a_command_needs_takes(render, dataset, cli):
    def path(*words):
        return json.loads(done(cli("dataset", *words, "--json")).stdout)["path"]

    stills = json.loads(done(render("--captures", 1, "--json")).stdout)["path"]
    assert path("inspect") == path("validate") == stills
    assert path("mark", "--all", "--keep") == str(dataset.path)
    done(cli("take", "replay", "latest"))


def test_variants_are_valid_takes_that_keep_their_marks_and_export(render, dataset, cli, tmp_path):
    first, second = dataset.take_names()
    done(cli("dataset", "mark", dataset.path, "--take", 1, "--trim", "0.5:"))
    done(cli("dataset", "mark", dataset.path, "--take", 2, "--reject"))
    words = "--video --config varied --variants 2 --writers rgb,depth,lidar --camera cam1"
    said = json.loads(done(render(*words.split(), "--out", "new", "--json")).stdout)
    assert (said["skipped"], bool(said["renderer"])) == ([second], True)
    new = DatasetReader(tmp_path / "new")
    assert new.take_names() == [f"{first}_v0", f"{first}_v1"]
    done(cli("dataset", "validate", new.path))
    pictures = []
    for name in new.take_names():
        take = new.stored(name).take()
        pictures.append(frames := np.array(list(read_frames(new.video(name, "cam1"))), float))
        assert take.cameras["cam1"].t == pytest.approx(np.arange(len(frames)) / 30)
        assert (take.meta.rendering.take, new.annotation(name).start_s) == (first, 0.5)
        depths = list(read_depth(new.take_file(name, "depth.h5"), "cam1"))
        pose = take.meta.cameras["cam1"].pose_at_start
        assert (len(depths), np.median(depths[0][32]) > 1000 * pose[2]) == (len(frames), True)
        with h5py.File(new.take_file(name, "lidar.h5")) as file:
            assert file["cam1/ranges"].shape == (len(frames), 16, 360)
    assert abs(pictures[0] - pictures[1]).mean() > 5
    done(cli("dataset", "convert", new.path, "--to", "lerobot", "--out", "lerobot"))
    assert json.loads((tmp_path / "lerobot/meta/info.json").read_text())["total_episodes"] == 2


def test_the_reference_rigs_slow_cameras_come_out_on_an_exact_grid(render, dataset, cli, tmp_path):
    name = dataset.take_names()[0]
    take = dataset.read(name)
    # A texture that no installed model has.
    content = dataset.assets.read_all(take.sim.scene.assets)
    texture = next(file for file in content if "planks" in file)
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes/any.name").write_bytes(own := content[texture] + b"\0")
    assets = take.sim.scene.assets | {texture: type(take.sim.scene.assets[texture]).of(own)}
    scene = take.sim.scene.model_copy(update={"assets": assets})
    write_rig_take(tmp_path / "rig" / name, replace(take, sim=replace(take.sim, scene=scene)))

    refused = render("--video", "--out", "new", source="rig")
    assert (refused.exit_code, "--assets" in refused.stderr) == (1, True)
    assert not (tmp_path / "new").exists()
    done(render("--video", "--out", "new", "--assets", "meshes", "--size", "160x90", source="rig"))
    done(cli("dataset", "validate", "new"))
    new = DatasetReader(tmp_path / "new")
    with h5py.File(new.take_file(name, "vectors.h5")) as file:
        t, frames = (file[f"synchronized/{column}"][:] for column in ("t_rel_s", "cam2_frame_idx"))
        assert np.diff(file["cam2_frames/t_rel_s"]) == pytest.approx(1 / 30)
        assert frames == pytest.approx(np.minimum(np.floor(t * 30 + 1e-6), frames.max()))
    ours, original = (
        np.array(list(read_frames(each.video(name, "cam1"))), float) for each in (new, dataset)
    )
    count = min(len(ours), len(original))
    assert abs(ours[:count] - original[:count]).mean() < 2
    assert (new.meta(name).problems, new.meta(name).camera_fps) == ((), 30)
    done(render("--captures", 1, "--out", "stills", "--assets", "meshes", source="rig"))
    named = json.loads(next((tmp_path / "stills/metadata").iterdir()).read_text())["instances"]
    assert {each["name"] for each in named} == {"floor", "arm", "arm/gripper", "carrot", "pot"}


@pytest.mark.slow
def test_a_users_writer_and_randomiser_run_and_a_broken_run_resumes(render, tmp_path, cli):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "dusk.yaml").write_text("randomisers:\n  - {type: 'mine.py:Dusk', most: 0.1}\n")
    words = [
        "--config",
        "dusk.yaml",
        "--writers",
        "mine.py:brightness,rgb,bounding_boxes",
        "--jpeg",
        "--take",
        "1",
    ]
    done(render(*words, "--out", "whole", "--workers", 2))
    means = [json.loads(file.read_text())["mean"] for file in tmp_path.glob("whole/brightness/*")]
    assert 0 < max(means) < 15
    assert np.mean(PIL.Image.open(next(tmp_path.glob("whole/rgb/*")))) < 15
    assert "holds images, and no takes" in render(source="whole").stderr

    (tmp_path / "break").touch()
    broken = render(*words, "--out", "parts")
    assert "mine.py, line 17: RuntimeError: the lamp broke" in broken.stderr
    assert "--out parts --resume" in broken.stderr
    assert cli("dataset", "validate", "parts").exit_code == 1
    early = min(tmp_path.glob("parts/rgb/*"))
    written_ns = early.stat().st_mtime_ns
    (tmp_path / "break").unlink()
    assert (
        "was begun with seed 0, not 5"
        in render(*words, "--out", "parts", "--resume", "--seed", 5).stderr
    )
    for _ in range(2):
        done(render(*words, "--out", "parts", "--resume"))
    assert early.stat().st_mtime_ns == written_ns
    for file in [*tmp_path.glob("whole/*/*"), tmp_path / "whole/coco.json"]:
        assert (
            tmp_path / "parts" / file.relative_to(tmp_path / "whole")
        ).read_bytes() == file.read_bytes()
    done(cli("dataset", "validate", "parts"))


def test_a_users_pictures_cover_the_floor_and_the_sky(render, tmp_path):
    for folder, colour in (("tiles", (200, 0, 0)), ("walls", (0, 0, 200))):
        (tmp_path / folder).mkdir()
        PIL.Image.new("RGB", (90, 50), colour).save(tmp_path / folder / "one.PNG")
    (tmp_path / "own.yaml").write_text(
        "cameras: {level: {position: [2, 0, 0.3], look_at: [0, 1.5, 0.3]}}\n"
        "randomisers: [{type: textures, images: tiles}, {type: background, images: walls}]"
    )
    done(
        render(
            *[
                "--config",
                "own.yaml",
                "--camera",
                "level",
                "--captures",
                "1",
                "--take",
                "1",
                "--out",
                "new",
            ]
        )
    )
    picture = np.asarray(PIL.Image.open(next(tmp_path.glob("new/rgb/*"))))
    assert ((picture[[0, -1], -1] > 50) == [(0, 0, 1), (1, 0, 0)]).all()


@pytest.mark.parametrize(
    ("words", "config", "cause"),
    [
        ("--camera cam9", "", "no camera 'cam9'. Cameras: cam1, cam2."),
        ("--writers rgb,dept", "", "no writer 'dept'. Writers: rgb, depth, segmentation, normals"),
        ("--writers none.py:mine", "", "none.py: No such file"),
        ("--video --writers normals", "", "With --video, the writers are: rgb, depth, lidar."),
        ("--video", "randomisers: [{type: camera, each: frame}]", "`camera` needs `each: take`"),
        ("--variants 3", "", "variants would all be alike"),
        (
            "--size 4096x4096 --writers depth --variants 10000",
            "randomisers: [{type: lights}]",
            "free. Ask for fewer",
        ),
        (
            "",
            "randomisers: [{type: light}]",
            "randomisers[0]: no randomiser 'light'. Randomisers: lights",
        ),
        (
            "",
            "randomisers: [{type: lights, angle: 3}]",
            "randomisers[0]: no key 'angle'. Keys: each",
        ),
        (
            "",
            "randomisers: [{type: distractors, count: [5, 1]}]",
            "count: give the lower end first",
        ),
        (
            "",
            "randomisers: [{type: colours, targets: pan}]",
            "no target 'pan'. Targets: arm, arm/gripper, carrot",
        ),
        ("", "randomisers: [{type: textures, images: nowhere}]", "nowhere: No such file"),
        (
            "",
            "cameras: {cam1: {position: [1, 0, 1], look_at: [0, 0, 0]}}",
            "has a camera 'cam1' already",
        ),
    ],
)
def test_a_mistake_is_named_before_any_output(render, tmp_path, words, config, cause):
    (tmp_path / "config.yaml").write_text(config)
    result = render(*words.split(), *("--config", "config.yaml") * bool(config), "--out", "new")
    assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_without_gl_there_is_video_and_only_high_quality_is_refused(dataset, tmp_path):
    hidden = (
        "import sys; sys.modules['OpenGL'] = None; from demoforge._cli.main import main; main()"
    )
    command = [sys.executable, "-c", hidden, "dataset", "render", dataset.path, "--video"]
    command += [*map(str, SMALL), "--take", "1", "--out", tmp_path / "new"]
    settings = {key: value for key, value in os.environ.items() if key != "MUJOCO_GL"}
    high = [*command, "--quality", "high"]
    said = subprocess.run(high, capture_output=True, text=True, env=settings, check=False).stderr
    assert said.startswith("Error: no OpenGL to render with")
    assert "sudo apt-get install libegl1" in said
    subprocess.run(command, capture_output=True, env=settings, check=True)
    (video,) = tmp_path.glob("new/takes/*/cam1.mp4")
    assert next(read_frames(video)).std() > 10


def test_a_take_with_no_state_is_refused(render, dataset, tmp_path):
    last = dataset.take_names()[-1]
    take = replace(dataset.read(last), sim=None)
    (file := dataset.take_file(last, "vectors.h5")).unlink()
    write_vectors(file, take)
    assert f"{last}: it has no simulator state" in render("--out", "new").stderr
    assert not (tmp_path / "new").exists()


def test_generated_takes_can_have_depth_and_lidar(cli, stacks, tmp_path):
    words = (
        "--episodes 1 --record-images --record-depth --record-lidar --video-size 64x36 --workers 1"
    )
    done(cli("dataset", "generate", stacks.path, *words.split(), "--out", tmp_path / "new"))
    (take,) = tmp_path.glob("new/takes/*")
    assert {"cam1.mp4", "depth.h5", "lidar.h5"} <= {file.name for file in take.iterdir()}
    done(cli("dataset", "validate", tmp_path / "new"))
    os.truncate(take / "lidar.h5", 100)
    assert "lidar.h5: damaged" in cli("dataset", "validate", tmp_path / "new").stdout


def test_generate_keeps_the_quality_for_its_videos(gl, stacks):
    request = GenerationRequest(quality="high", video_size="32x32")
    job = prepare(stacks, request).job
    assert GenerationSettings.of(job, GenerationGoal(1, 1)).quality == "high"
    assert prepare(stacks, GenerationRequest(quality="fast")).job.video_size == (640, 360)
