"""docs/python.md, as it is and as it was released, held against the `demoforge` package."""

import ast
import dataclasses
import importlib
import inspect
import json
import re
from contextlib import chdir

import numpy as np
import pytest

import demoforge
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.request import GenerationRequest, prepare
from demoforge_sim.synthetic.randomisers.lights import Lights
from python_page import ROOT, Page, signature

PAGE = Page("docs/python.md")
RELEASED = Page("test/released/python-4059273.md")
each_page = pytest.mark.parametrize("page", [PAGE, RELEASED], ids=["today", "released"])
LISTER = """
def lacking(capture):
    return [name for name in {names} if eval(name, {{"capture": capture}}) is None]
"""


def test_the_page_lists_exactly_the_public_names():
    overview = PAGE.text[PAGE.text.index("| To |") : PAGE.text.index("A path is")]
    assert sorted(PAGE.names) == demoforge.__all__
    assert set(re.findall(r"`(\w+)`", overview)) <= set(demoforge.__all__)


def test_the_page_gives_the_true_signatures():
    for name, written in PAGE.names.items():
        public = getattr(demoforge, name)
        if written or inspect.isfunction(public):
            assert signature(public) == written, name


def parameters(written):
    """Give a signature's positional and keyword-only parameters, each with its default."""
    arguments = ast.parse(f"def f{written}: ...").body[0].args
    positional, _, by_keyword = ast.unparse(arguments).partition("*, ")
    return [re.findall(r"\w+(?:=[^,]+)?", part) for part in (positional, by_keyword)]


def test_every_call_that_the_release_showed_is_still_taken():
    for name, written in RELEASED.names.items():
        if written:
            (positional, by_keyword), now = parameters(written), parameters(PAGE.names[name])
            assert now[0][: len(positional)] == positional, name
            assert set(by_keyword) <= set(now[1]), name
            assert all("=" in new for new in {*now[0], *now[1]} - {*positional, *by_keyword}), name


def test_the_page_names_every_field_of_every_result():
    results = [name for name in PAGE.names if name.endswith(("Result", "Check"))]
    assert len(results) == 20
    for name in results:
        fields = {field.name for field in dataclasses.fields(getattr(demoforge, name))}
        assert fields <= set(re.findall(r"`(\w+)`", PAGE.section(name))), name


def test_a_dataset_has_only_the_listed_members():
    listed = {name for owner, name, _ in PAGE.members if owner == "dataset"}
    assert {name for name in dir(demoforge.Dataset) if name[0] != "_"} == listed


@each_page
def test_the_examples_run_and_every_listed_member_exists(
    page, cli, stacks, generated, dataset, tmp_path
):
    (folder := tmp_path / "examples").mkdir()
    examples = page.run_examples(cli, folder)
    assert examples["validation"].valid
    assert examples["action"] == pytest.approx([*examples["arm"].joints.position[0], 0])
    (dataset.take_folder(dataset.take_names()[0]) / "cam1.mp4").unlink()
    made = demoforge.Dataset(generated.path).read(generated.take_names()[0])
    examples["take"].channels.update(made.channels)
    job = prepare(stacks, GenerationRequest()).job
    names = examples | {
        "issue": demoforge.Dataset(dataset.path).validate(decode=False).issues[0],
        "randomiser": Lights(),
        "Progress": demoforge.Progress(),
        "algorithm": demoforge.MimicGen(),
        "stream": AttemptRunner(job.recipe, job.pool).stream,
        "pool": job.pool,
        "demo": next(iter(job.pool)).demo,
    }
    with chdir(folder):
        for owner, name, written in page.members:
            if not owner.startswith("capture"):
                member = getattr(eval(owner, names), name)
                is_method = callable(member) and not inspect.isclass(member)
                assert (signature(member) if is_method else "") == written, f"{owner}.{name}"
    if page is PAGE:
        assert (len(examples["export"].takes), (folder / "more.hdf5").is_file()) == (4, True)


def test_the_rendering_example_runs_and_a_capture_has_the_listed_members(cli, dataset, tmp_path):
    example = Page("docs/extending.md").blocks("python")[-1]
    members = {*PAGE.members, *RELEASED.members}
    names = [f"{owner}.{name}" for owner, name, _ in members if owner.startswith("capture")]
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
