"""docs/python.md, held against the `demoforge` package."""

import importlib
import inspect
import json
import re
import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import demoforge
from demoforge_sim.synthetic.randomisers.lights import Lights

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/python.md").read_text()
HEADINGS = dict(re.findall(r"^### `(\w+)(.*)`$", PAGE, re.M))
MEMBERS = [
    (owner, *member)
    for owner, cell in re.findall(r"^\| `(.+?)` \| (.+?) \|", PAGE, re.M)
    for member in re.findall(r"`(\w+)(.*?)`", cell)
]
LISTER = """
def lacking(capture):
    return [name for name in {names} if eval(name, {{"capture": capture}}) is None]
"""


def blocks(language, text=PAGE):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def signature(function):
    """As the page writes one: without types."""
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


@pytest.fixture(scope="module")
def examples(gl, cli, tmp_path_factory):
    """What the page's examples leave behind, in the folder in which they ran."""
    names = {}
    with chdir(tmp_path_factory.mktemp("examples")):
        for line in blocks("sh")[0].splitlines():
            result = cli(*shlex.split(line)[1:])
            assert result.exit_code == 0, result.stderr
        for block in blocks("python"):
            exec(block, names)
        yield names


def test_the_page_lists_exactly_the_public_names():
    overview = PAGE[PAGE.index("| To |") : PAGE.index("A path is")]
    assert sorted(HEADINGS) == sorted(demoforge.__all__) == sorted(re.findall(r"`(\w+)`", overview))


def test_the_page_gives_the_true_signatures():
    for name, written in HEADINGS.items():
        public = getattr(demoforge, name)
        if written or inspect.isfunction(public):
            assert signature(public) == written, name


def test_a_dataset_has_only_the_listed_members():
    listed = {name for owner, name, _ in MEMBERS if owner == "dataset"}
    assert {name for name in dir(demoforge.Dataset) if name[0] != "_"} == listed


def test_the_examples_run_and_every_listed_member_exists(examples, generated, dataset):
    assert examples["validation"].valid
    assert examples["action"] == pytest.approx([*examples["arm"].joints.position[0], 0])
    (dataset.take_folder(dataset.take_names()[0]) / "cam1.mp4").unlink()
    made = demoforge.Dataset(generated.path).read(generated.take_names()[0])
    examples["take"].channels.update(made.channels)
    names = examples | {
        "issue": demoforge.Dataset(dataset.path).validate(decode=False).issues[0],
        "randomiser": Lights(),
    }
    for owner, name, written in MEMBERS:
        if not owner.startswith("capture"):
            member = getattr(eval(owner, names), name)
            assert (signature(member) if callable(member) else "") == written, f"{owner}.{name}"


def test_the_rendering_example_runs_and_a_capture_has_the_listed_members(cli, dataset, tmp_path):
    (example,) = blocks("python", (ROOT / "docs/rendering.md").read_text())
    names = [f"{owner}.{name}" for owner, name, _ in MEMBERS if owner.startswith("capture")]
    (tmp_path / "mine.py").write_text(example + LISTER.format(names=names))
    (tmp_path / "dusk.yaml").write_text('randomisers: [{type: "mine.py:Dusk", most: 0.3}]')
    words = "--writers rgb,mine.py:nearest,mine.py:lacking --config dusk.yaml --captures 1"
    with chdir(tmp_path):
        options = ("--size", "96x64", "--workers", 1, "--out", "stills")
        result = cli("dataset", "render", dataset.path, *words.split(), *options)
    assert result.exit_code == 0, result.stderr
    assert json.loads(next(tmp_path.glob("stills/nearest/*")).read_text())["metres"] > 0
    assert json.loads(next(tmp_path.glob("stills/lacking/*")).read_text()) == []


def test_a_dataset_gives_each_frames_depth(cli, dataset, tmp_path):
    words = "--video --writers rgb,depth --camera cam1 --size 96x64 --workers 1 --take 1"
    result = cli("dataset", "render", dataset.path, *words.split(), "--out", tmp_path / "new")
    assert result.exit_code == 0, result.stderr
    new = demoforge.Dataset(tmp_path / "new")
    (name,) = new.take_names()
    depth = np.array(list(new.depth(name, "cam1")))
    assert (depth.shape, depth.dtype) == ((len(new.read(name).cameras["cam1"].t), 64, 96), "uint16")


def test_a_dataset_is_validated_by_a_thresholds_file(dataset, tmp_path):
    (tmp_path / "limits.yaml").write_text("rates_hz: {command: 50}")
    validation = demoforge.Dataset(dataset.path).validate(thresholds=f"{tmp_path}/limits.yaml")
    assert {issue.check for issue in validation.issues} == {"wrong_rate"}


def test_a_wrong_name_is_refused_at_the_call(collected, tmp_path):
    dataset, name = demoforge.Dataset(collected.path), collected.take_names()[0]
    for call, arguments, message in [
        (demoforge.Dataset, [tmp_path / "absent"], "No dataset matching"),
        (dataset.read, ["take_9"], "no take 'take_9'"),
        (dataset.meta, ["x" * 300], "no take"),
        (dataset.read, ["../takes"], "cannot name a take"),
        (dataset.video, [name, "cam9"], "Cameras: cam1, cam2"),
        (dataset.depth, [name, "cam1"], "Depth cameras: none"),
        (demoforge.load_action_definition, [collected.path], "is not a LeRobot"),
        (demoforge.load_action_definition, [collected.take_file(name, "vectors.h5")], "is not a"),
    ]:
        with pytest.raises(demoforge.DemoforgeError, match=message):
            call(*arguments)


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in ROOT.glob("src/*/demoforge_*/__init__.py"))
)
def test_every_other_package_is_private(name):
    package = importlib.import_module(name)
    assert (package.__all__, "Private" in package.__doc__) == ([], True)
