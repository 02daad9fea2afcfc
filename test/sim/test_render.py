"""`dataset render`: whether its labels are right."""

import json
import shutil

import numpy as np
import PIL.Image
import pytest
from pycocotools.coco import COCO

from demoforge_core.geometry.poses import unflatten

SIZE = (320, 200)
ALL = "rgb,depth,segmentation,normals,lidar,bounding_boxes,metadata"
CONFIG = """
cameras:
  side: {position: [1.3, 0.7, 0.5], look_at: [0.3, 0, 0.15], fovy_deg: 55}
lidar: {rings: 24, beams: 48, vertical_fov_deg: 30, horizontal_fov_deg: 50}
randomisers:
  - {type: textures, targets: [floor, red_cube]}
  - {type: background}
  - {type: lights, each: frame}
  - {type: colours}
  - {type: camera, position: 0.02, angle_deg: 5, fovy_deg: 5, each: frame}
  - {type: distractors, count: 3}
  - {type: distractors, count: 2}
"""


class Shot:
    """One capture's files."""

    def __init__(self, tree, stem):
        self.stem = stem
        self.meta, self.boxes = (
            json.loads((tree / name / f"{stem}.json").read_text())
            for name in ("metadata", "bounding_boxes")
        )
        self.depth, self.ranges = (
            np.load(tree / name / f"{stem}.npy") for name in ("depth", "lidar")
        )
        self.rgb, labels, self.normals = (
            np.asarray(PIL.Image.open(tree / name / f"{stem}.png"))
            for name in ("rgb", "segmentation", "normals")
        )
        self.classes, self.instances = labels[..., 0], labels[..., 1]
        self.k, self.to_camera = (
            np.array(self.meta["intrinsics"]),
            np.array(self.meta["extrinsics"]),
        )

    def mask(self, name):
        return self.instances == next(
            i["instance"] for i in self.meta["instances"] if i["name"] == name
        )

    def points(self):
        """Each pixel's, in the world."""
        v, u = np.indices(self.depth.shape)
        own = np.dstack([u, v, np.ones_like(u)]) @ np.linalg.inv(self.k).T * self.depth[..., None]
        return (own - self.to_camera[:3, 3]) @ self.to_camera[:3, :3]

    def pixel(self, points):
        seen = (points @ self.to_camera[:3, :3].T + self.to_camera[:3, 3]) @ self.k.T
        return seen[..., :2] / seen[..., 2:]


@pytest.fixture(scope="module")
def render(tmp_path_factory, cli, stacks):
    folder = tmp_path_factory.mktemp("render")
    (folder / "config.yaml").write_text(CONFIG)

    def run(name, *more):
        options = [
            "--config",
            folder / "config.yaml",
            "--writers",
            ALL,
            "--size",
            "320x200",
            "--captures",
            4,
        ]
        result = cli("dataset", "render", stacks.path, *options, "--out", folder / name, *more)
        assert result.exit_code == 0, result.stderr
        return folder / name

    return run


@pytest.fixture(scope="module")
def tree(render):
    return render("fast", "--variants", 2, "--workers", 1)


@pytest.fixture(scope="module", params=["fast", "high"])
def shots(request, tree, render):
    if request.param == "high":
        request.getfixturevalue("gl")
        tree = render("high", "--quality", "high", "--take", 1, "--captures", 2)
    return [Shot(tree, file.stem) for file in sorted((tree / "rgb").iterdir())]


def test_depth_unprojects_onto_the_floor_to_a_millimetre(shots):
    for shot in shots:
        floor = shot.mask("floor")
        assert floor.mean() > 0.2
        assert abs(shot.points()[floor, 2]).max() < 0.001
        assert ((shot.depth == 0) == (shot.instances == 0)).all()


def test_a_cubes_recorded_centre_lands_in_the_middle_of_its_mask(shots, stacks):
    for shot in (s for s in shots if s.meta["camera"] == "side" and s.meta["frame"] == 0):
        centre = stacks.read(shot.meta["take"]).objects["green_cube"].values[0]
        assert shot.meta["objects"]["green_cube"][:3] == pytest.approx(centre[:3], abs=1e-4)
        rows, columns = np.nonzero(shot.mask("green_cube"))
        assert shot.pixel(centre[:3]) == pytest.approx([columns.mean(), rows.mean()], abs=0.4)
        red, green, _ = shot.rgb[round(rows.mean()), round(columns.mean())]
        assert green > red


def test_the_floors_normals_point_up(shots):
    for shot in shots:
        own = shot.normals[shot.mask("floor")] / 127.5 - 1
        assert (
            abs(own @ unflatten(np.array(shot.meta["camera_pose"]))[:3, :3].T - (0, 0, 1)).max()
            < 0.01
        )


def test_boxes_fit_their_masks_and_their_points(shots):
    names = set()
    for shot in shots:
        flat = shot.boxes["boxes_2d"]
        assert {box["instance"] for box in flat} == set(shot.instances[~shot.mask("floor")]) - {0}
        for box in flat:
            rows, columns = np.nonzero(mask := shot.instances == box["instance"])
            assert box["bbox"] == [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
            assert (box["area"], {box["class"]}) == (len(rows), set(shot.classes[mask]))
            names.add(box["name"])
        for box in shot.boxes["boxes_3d"]:
            pose = unflatten(np.array(box["pose"]))
            inside = (shot.points()[shot.instances == box["instance"]] - pose[:3, 3]) @ pose[:3, :3]
            assert (abs(inside) < np.divide(box["size"], 2) + 0.001).all()
            assert (
                "cube" not in box["name"]
                or np.ptp(box["size"]) < 1e-6 < 0.02 < box["size"][0] < 0.06
            )
    assert {"arm", "arm/gripper", "red_cube", "green_cube", "distractor-0"} <= names


def test_lidar_returns_lie_on_what_the_depth_image_shows(shots, tree):
    angles = json.loads((tree / "metadata.json").read_text())["lidar"]
    up, around = np.meshgrid(angles["elevations"], angles["azimuths"], indexing="ij")
    rays = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    off_the_floor = []
    for shot in shots:
        pose, hit = unflatten(np.array(shot.meta["lidar_pose"])), shot.ranges > 0
        points = (rays * shot.ranges[..., None])[hit] @ pose[:3, :3].T + pose[:3, 3]
        u, v = np.rint(shot.pixel(points)).clip(0, np.subtract(SIZE, 1)).astype(int).T
        gaps = np.linalg.norm(shot.points()[v, u] - points, axis=1) / shot.ranges[hit]
        assert (gaps < 0.02).mean() > 0.96
        if len(others := gaps[~shot.mask("floor")[v, u]]):
            off_the_floor.append((others < 0.02).mean())
    assert len(off_the_floor) > len(shots) / 2
    assert min(off_the_floor) > 0.7


def test_pycocotools_loads_the_boxes(tree):
    coco = COCO(tree / "coco.json")
    assert len(coco.imgs) == 2 * 2 * 4 * 3
    for number, image in coco.imgs.items():
        file = tree / image["file_name"]
        assert PIL.Image.open(file).size == (
            image["width"],
            image["height"],
        )
        boxes = Shot(tree, file.stem).boxes["boxes_2d"]
        found = [
            (coco.cats[a["category_id"]]["name"], a["bbox"])
            for a in coco.loadAnns(coco.getAnnIds(number))
        ]
        assert found == [(b["name"].split("/")[-1].split("-")[0], b["bbox"]) for b in boxes]


def test_one_seed_gives_the_same_files_with_any_number_of_workers(tree, render):
    def contents(folder):
        return {file.relative_to(folder): file.read_bytes() for file in folder.glob("*/*")}

    ours = contents(tree)
    assert contents(render("two", "--variants", 2, "--workers", 2)) == ours
    other = contents(render("other", "--seed", 1, "--take", 1, "--captures", 1))
    assert all(ours[name] != other[name] for name in other if name.parts[0] == "rgb")


def test_distractors_stay_for_a_take_differ_between_variants_and_touch_nothing(tree, stacks):
    places = {}
    for shot in (Shot(tree, file.stem) for file in (tree / "rgb").glob("*side*")):
        boxes = [box for box in shot.boxes["boxes_3d"] if "distractor" in box["name"]]
        key = shot.meta["take"], shot.meta["variant"]
        assert len(boxes) == 5
        assert places.setdefault(key, boxes) == boxes
    assert len({str(boxes) for boxes in places.values()}) == 4
    for (name, _), boxes in places.items():
        paths = np.vstack([poses.values[:, :3] for poses in stacks.read(name).objects.values()])
        for box in boxes:
            assert (
                np.linalg.norm(paths - box["pose"][:3], axis=1).min() > 0.02 + min(box["size"]) / 2
            )


def test_inspect_and_validate_count_the_tree(tree, tmp_path, cli):
    tree = shutil.copytree(tree, tmp_path / "tree")
    seen = json.loads(cli("dataset", "inspect", tree, "--json").stdout)
    keys = "path name generator episodes_declared episodes_produced counts files bytes elapsed run"
    assert list(seen) == keys.split()
    assert (seen["episodes_declared"], seen["episodes_produced"], seen["run"]) == (48, 48, None)
    assert seen["counts"] == dict.fromkeys(ALL.split(","), 48)
    assert cli("dataset", "validate", tree).exit_code == 0
    next((tree / "lidar").iterdir()).unlink()
    assert "lidar/ holds 47 file(s) but rgb/ holds 48" in cli("dataset", "validate", tree).stdout


def test_another_generators_tree_gets_the_two_exact_issues(tmp_path, cli):
    stated = {"name": "sdg-dome", "created": "soon", "generator": "replicator", "episodes": 200}
    (tmp_path / "metadata.json").write_text(json.dumps(stated | {"run_id": "gone"}))
    for folder, count in {"rgb/cam": 197, "depth": 197, "segmentation": 0, "metadata": 3}.items():
        (tmp_path / folder).mkdir(parents=True)
        for number in range(count):
            (tmp_path / folder / f"{number}.png").touch()
    result = cli("dataset", "validate", tmp_path, "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["issues"] == [
        "metadata declares 200 episode(s) but rgb/ holds 197",
        "segmentation/ holds 0 file(s) but rgb/ holds 197",
    ]
    seen = json.loads(cli("dataset", "inspect", tmp_path, "--json").stdout)
    assert (seen["elapsed"], seen["run"]) == (None, {"id": "gone", "status": "unknown"})
    assert "episodes: 197 produced, 200 declared" in cli("dataset", "inspect", tmp_path).stdout
