"""What all commands have in common, as docs/commands.md states it."""

import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
import typer

from demoforge._cli.main import app


def walk(command, words=()):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from walk(inner, (*words, name))


COMMANDS = dict(walk(typer.main.get_command(app)))
FLAGS = {
    words: {each.opts[0]: each for each in command.params if each.param_type_name == "option"}
    for words, command in COMMANDS.items()
}


def with_several(pairs):
    """The names that come with more than one value."""
    values = defaultdict(set)
    for name, value in pairs:
        values[name].add(value)
    return {name for name, each in values.items() if len(each) > 1}


def every_flag():
    return [(name, flag) for flags in FLAGS.values() for name, flag in flags.items()]


def test_a_flag_has_one_type_and_range_wherever_it_appears():
    kinds = ((name, (flag.bare_type(), flag.min, flag.max)) for name, flag in every_flag())
    # The studio's TCP port, and a leader's serial port.
    assert with_several(kinds) == {"--port"}


def test_a_short_flag_has_one_meaning():
    shorts = ((o, name) for name, flag in every_flag() for o in flag.opts if len(o) == 2)
    assert not with_several(shorts)


@pytest.mark.parametrize(
    ("flag", "others"),
    [
        ("--out", {"--force"}),
        ("--resume", {"--out"}),
        ("--detach", {"--dry-run"}),
        ("--scheduler", {"--workers"}),
        ("--verdict", {"--take", "--operator", "--instruction", "--since", "--until"}),
    ],
)
def test_flags_that_belong_together_come_together(flag, others):
    assert [words for words, flags in FLAGS.items() if flag in flags and others - set(flags)] == []


def test_every_path_may_begin_with_a_tilde():
    for name, flag in every_flag():
        if "Path" in flag.bare_type():
            parsed = flag.process_value(None, ["~/a"] if flag.multiple else "~/a")
            assert Path.home() / "a" in (parsed if flag.multiple else [parsed]), name


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_explains_everything_and_cuts_nothing_short(cli, words):
    assert all(parameter.help for parameter in COMMANDS[words].params)
    text = cli(*words, "--help").stdout
    assert not re.search(r"\[\[|\.\.\.[]}]", text.splitlines()[0])
    assert "..." not in text.partition("Commands:")[2]


def test_the_docs_name_every_command():
    page = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    named = set(" ".join(re.findall(r"`([^`]+)`", page)).split())
    assert {word for words in COMMANDS for word in words} <= named


def test_a_json_key_has_one_shape_wherever_it_appears(cli, dataset, stacks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(stacks.path, "cubes")
    lines = """\
        dataset list
        dataset inspect
        dataset validate --no-decode
        dataset report --no-decode
        dataset recover
        dataset prune latest --dry-run
        take replay latest
        take replay latest --render cam1 --every 1000
        dataset render --captures 1 --size 96x64 --out stills
        dataset render --out stills --dry-run
        dataset convert --to robomimic --no-video --out pinches.hdf5
        dataset inspect pinches.hdf5
        dataset import pinches.hdf5 --out imported
        dataset inspect stills
        dataset merge latest imported --allow-differences --out merged
        dataset mark --all --keep
        dataset annotate cubes
        dataset generate cubes --episodes 1
        task list
        benchmark --only physics --seconds 0.01
        doctor --component disk
        profile validate ik
        leader show gello_ur
        config"""
    pairs = []
    for line in lines.splitlines():
        document = json.loads(cli(*line.split(), "--json").stdout)
        for each in document if isinstance(document, list) else [document]:
            pairs += [(key, value) for key, value in each.items() if value is not None]
    assert not with_several((key, type(value)) for key, value in pairs)
    assert all(Path(value).is_absolute() for key, value in pairs if key == "path")
    assert all("name" in take for key, value in pairs if key == "takes" for take in value)
    assert all(type(n) is int for key, value in pairs if key == "counts" for n in value.values())
