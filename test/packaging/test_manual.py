"""The manual's links and paths lead somewhere, and its examples do what it says."""

import json
import re
import shlex
from pathlib import Path

import pytest

import demoforge
from python_page import ROOT, Page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """Yield the file and the anchor of each relative link."""
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", prose(page)):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_repository_path_exists(page):
    for file, anchor in links(page):
        assert file.exists()
        if anchor:
            assert anchor in anchors(file), file.name
    for path in re.findall(r"`((?:src|test|bench|config|launch)/[a-z\d_./-]+)`", prose(page)):
        assert (ROOT / path).exists()


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {file for file, _ in links(readme)}


def test_the_architecture_page_names_every_package_and_only_files_that_exist():
    packages = {
        init.parent.name.removeprefix("demoforge_"): init.parent
        for init in ROOT.glob("src/*/demoforge*/__init__.py")
    }
    named = re.findall(r"`(?!src/)([a-z]+)/([\w./]*)`", prose(ROOT / "docs/architecture.md"))
    assert {package for package, _ in named} == packages.keys() - {"bringup"}
    assert [path for package, path in named if not (packages[package] / path).exists()] == []


def test_the_examples_of_extending_work_as_the_page_says(cli, stacks, tmp_path, monkeypatch):
    page = Page("docs/extending.md")
    policy, algorithm, npz, _rendering = page.blocks("python")
    monkeypatch.chdir(tmp_path)
    for name, code in {"still.py": policy, "pausing.py": algorithm, "npz.py": npz}.items():
        Path(name).write_text(code)

    def run(line):
        result = cli(*shlex.split(line), "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    evaluate = page.blocks("sh")[0].removeprefix("demoforge")
    assert run(f"{evaluate} --episodes 1 --max-seconds 1 --workers 1")["success_rate"] == 0
    options = "--algo pausing.py:Pausing --take 1 --episodes 1 --workers 1 --out paused"
    assert run(f"dataset generate {shlex.quote(str(stacks.path))} {options}")["successes"] == 1
    run("dataset convert paused --to npz.py:Npz --out arrays")
    run("dataset import arrays --format npz.py:Npz --out back")
    assert len(demoforge.Dataset("back").take_names()) == 1


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, *steps = "".join(Page("docs/tutorial.md").blocks("console")).split("$ demoforge ")
    assert steps
    for step in steps:
        command, *expected = step.splitlines()
        result = cli(*shlex.split(command))
        assert result.exit_code == 0, result.stderr
        for line in expected:
            assert line in result.stdout + result.stderr
