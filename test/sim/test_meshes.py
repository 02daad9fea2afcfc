"""Meshes as people export them."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh

from demoforge_core.config.installed_files import share_folder
from demoforge_core.errors import ConfigError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_sim.scene.mesh_files import MAX_TRIANGLES
from scene_files import CUBE, mug, painted, simulate

AT = {"centre": [0.6, 0.3]}
Y_UP = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def brick():
    return trimesh.creation.box((0.04, 0.06, 0.02))


def export(path):
    """Write the brick in the unit and the axes that are usual for that kind of file."""
    if path.suffix == ".dae":
        text = brick().apply_scale(100).apply_transform(Y_UP).export(file_type="dae").decode()
        path.write_text(text.replace("<up_axis>", '<unit meter="0.01"/><up_axis>'))
    elif path.suffix == ".glb":
        brick().apply_transform(Y_UP).export(path)
    elif path.suffix == ".gltf":
        files = trimesh.Scene(brick().apply_transform(Y_UP)).export(file_type="gltf")
        for name, content in files.items():
            (path if name == "model.gltf" else path.with_name(name)).write_bytes(content)
    elif path.stem == "padded":
        path.write_bytes(brick().export(file_type="stl") + bytes(2))
    elif path.stem == "ascii":
        path.write_text(brick().export(file_type="stl_ascii"), newline="\r\n")
    else:
        brick().apply_translation((3, 2, 1)).export(path)


@pytest.mark.parametrize(
    "name", ["a b.STL", "ascii.stl", "a.obj", "a.glb", "a.dae", "a.ply", "a.gltf", "padded.stl"]
)
def test_every_format_gives_the_same_brick(tmp_path, name):
    export(tmp_path / name)
    simulation = simulate(tmp_path, {"a": {"model": name}}, {"a": AT})
    index = simulation.objects
    bounds = index.points.bounds(simulation.data, index.solid_geoms("a"))
    assert np.ravel(bounds) == pytest.approx((0.58, 0.27, 0, 0.62, 0.33, 0.02), abs=3e-4)
    assert simulation.model.body("object-a").subtreemass[0] == pytest.approx(0.048, rel=1e-3)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_a_texture_stays_the_right_way_up(tmp_path, suffix):
    mesh = painted(brick())
    (mesh.apply_transform(Y_UP) if suffix == ".glb" else mesh).export(tmp_path / f"a{suffix}")
    simulation = simulate(tmp_path, {"a": {"model": f"a{suffix}"}}, {"a": AT})
    model = simulation.model
    (geom,) = np.flatnonzero(simulation.objects.geoms("a") & (model.geom_group == 0))
    image = model.texture(model.mat_texid[model.geom_matid[geom]].max()).data
    points, _ = simulation.objects.points.of(simulation.data, np.array([geom]))
    v = model.mesh_texcoord[
        model.mesh_texcoordadr[model.geom_dataid[geom]] + points[:, 2].argmax(), 1
    ]
    assert image[int(v * len(image)), 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    "visual",
    [
        '<geometry><box size=".04 .06 .02"/></geometry><material name="paint"/>',
        '<geometry><mesh filename="a.obj"/></geometry>'
        '<material name="white"><color rgba="1 1 1 1"/></material>',
    ],
    ids=["of its material", "of its mesh"],
)
def test_a_urdf_keeps_the_texture(tmp_path, visual):
    mesh = painted(brick())
    mesh.export(tmp_path / "a.obj")
    mesh.visual.material.image.save(tmp_path / "paint.png")
    (tmp_path / "a.urdf").write_text(
        '<robot name="a"><material name="paint"><texture filename="paint.png"/></material>'
        f'<link name="a"><visual>{visual}</visual></link></robot>'
    )
    simulation = simulate(tmp_path, {"a": {"model": "a.urdf"}}, {"a": AT})
    model = simulation.model
    (geom,) = np.flatnonzero(simulation.objects.geoms("a") & (model.geom_group < 3))
    image = model.texture(model.mat_texid[model.geom_matid[geom]].max()).data
    assert image[0, 0].tolist() == [255, 0, 0]


def test_a_gltf_without_its_buffer_and_a_ply_without_its_vertices_are_explained(tmp_path):
    export(tmp_path / "a.gltf")
    (tmp_path / "gltf_buffer_0.bin").unlink()
    with pytest.raises(ConfigError, match=r"needs the file .*gltf_buffer_0\.bin, which is missing"):
        simulate(tmp_path, {"a": {"model": "a.gltf"}}, {"a": AT})
    text = brick().export(file_type="ply", encoding="ascii").decode()
    (tmp_path / "a.ply").write_text(text.rstrip()[:-1] + "99\n")
    with pytest.raises(ConfigError, match="faces use vertices that it lacks"):
        simulate(tmp_path, {"a": {"model": "a.ply"}}, {"a": AT})


def test_a_mesh_of_convex_shells_is_hollow_without_being_decomposed(tmp_path):
    corners = [((0, 0, 0), (0.1, 0.1, 0.004)), ((0, 0, 0.005), (0.004, 0.1, 0.06))]
    corners += [((0.096, 0, 0.005), (0.1, 0.1, 0.06))]
    trimesh.util.concatenate([trimesh.creation.box(bounds=c) for c in corners]).export(
        tmp_path / "u.stl"
    )
    objects = {"u": {"model": "u.stl"}, "cube": CUBE}
    simulation = simulate(tmp_path, objects, {"u": AT, "cube": {"inside": "u"}})
    assert len(simulation.objects.solid_geoms("u")) == 3
    assert simulation.world().poses["cube"][:3] == pytest.approx((0.65, 0.35, 0.024), abs=0.001)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "a.stl: no such file"),
        (b"", "a.stl: no triangles can be read from it as STL"),
        (b"<html>Sign in</html>" * 20, "a.stl: no triangles can be read"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (40, "If it is in millimetres, give `scale: 0.001`, which makes it 0.04 m"),
        (4, "If it is in centimetres, give `scale: 0.01`"),
        (4e-5, "Give `scale: 1000`"),
        ("huge", "a mesh may have 500,000"),
    ],
    ids=["missing", "empty", "web page", "pointer", "mm", "cm", "tiny", "huge"],
)
def test_a_bad_mesh_is_refused_with_its_fix(tmp_path, content, message):
    if isinstance(content, int | float):
        content = trimesh.creation.box((content,) * 3).export(file_type="stl")
    if content is not None:
        (tmp_path / "a.stl").write_bytes(
            bytes(84 + 50 * (MAX_TRIANGLES + 1)) if content == "huge" else content
        )
    with pytest.raises(ConfigError, match=re.escape(message)):
        simulate(tmp_path, {"a": {"model": "a.stl"}}, {"a": AT})


def test_a_mesh_that_a_model_lacks_is_named(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<mujoco><compiler meshdir="meshes"/><asset><mesh file="door.obj"/></asset>'
        '<worldbody><geom type="mesh" mesh="door"/></worldbody></mujoco>'
    )
    with pytest.raises(ConfigError, match=r"objects\.a: .*/meshes/door\.obj: no such mesh file"):
        simulate(tmp_path, {"a": {"model": "a.xml"}}, {"a": AT})


@pytest.mark.slow
def test_the_manual_goes_from_a_cabinet_and_a_mug_to_takes(cli, tmp_path, monkeypatch, cache):
    page = (Path(__file__).parents[2] / "docs/tasks.md").read_text().partition("## From a")[2]
    (_, task), (_, commands) = re.findall(r"```(\w+)\n(.*?)```", page, re.S)[:2]
    assert len(task.splitlines()) < 40
    (models := tmp_path / "models").mkdir()
    monkeypatch.chdir(models)
    Path("tidy.yaml").write_text(task)
    shutil.copy(share_folder() / "config/tasks/assets/cabinet.xml", models)
    mug().export("mug.obj")
    collect, generate = (shlex.split(line)[1:] for line in commands.splitlines())
    assert cli(*collect, "--takes", 1, "--workers", 1).exit_code == 0

    objects = {
        "mug": {"model": "mug.obj"},
        "die": {"parts": [{"shape": "box", "size": [0.01] * 3}]},
    }
    simulation = simulate(models, objects, {"mug": AT, "die": {"inside": "mug", "centre": [0, 0]}})
    assert simulation.world().poses["die"][2] == pytest.approx(0.015, abs=0.004)

    (models / "mugs").rename(tmp_path / "mugs")
    monkeypatch.chdir(tmp_path)
    for folder in (models, cache):
        shutil.rmtree(folder)
    assert cli(*generate, "--episodes", 2, "--workers", 1).exit_code == 0
    assert [take.success for take in DatasetReader(Path("more-mugs")).metadata().takes] == [
        True
    ] * 2
