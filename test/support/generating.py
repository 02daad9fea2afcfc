"""What the tests of generation share. Workers can import it, as they cannot a test."""

import json
import sys
from datetime import datetime

import numpy as np
import yaml

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.task import TaskDescription
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.reader import DatasetReader
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.job import GenerationJob
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_generate.run.task_trial import pool_of, with_subtasks

FORMATS = ("lerobot", "robomimic", "isaaclab")


def summary(cli, source, out, *options, status=0):
    result = cli("dataset", "generate", source, "--out", out, "--json", *options)
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout)


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return path


def stack_task():
    return built_in_task("stack")


def built_in_task(name):
    """The file's content, to be changed and written anywhere."""
    task = json.loads(json.dumps(yaml.safe_load(find_config("task", name).read_text())))
    del task["floor"]
    return task


def collected(cli, task, out, takes=1):
    result = cli("dataset", "collect", task, "--takes", takes, "--no-video", "--out", out)
    assert result.exit_code == 0, result.stderr
    return DatasetReader(out)


def attempt(recipe, takes, number=0, **changes):
    """One in the wide layout, from those takes, with those keys of the task changed."""
    recipe = GenerationRecipe(
        parse(TaskDescription, dict(recipe.task) | changes, "changed"), recipe.scene
    )
    recipe = with_subtasks(recipe, takes)
    generator = AttemptRunner(recipe, pool_of(recipe, takes))
    return generator.attempt("wide", 0, number, datetime.now().astimezone())


def assert_sound_with_any_workers(cli, source, folder):
    """Two generated takes validate, replay and export. Returns them, and their Isaac Lab file."""
    one, two, options = folder / "one", folder / "two", ("--episodes", 2, "--layout", "wide")
    assert summary(cli, source.path, one, *options, "--workers", 1)["attempts"] == 2
    summary(cli, source.path, two, *options, "--workers", 2)
    assert_same_takes(DatasetReader(two), dataset := DatasetReader(one))
    commands = [
        ("dataset", "validate", one),
        ("take", "replay", dataset.take_folder(dataset.take_names()[0]), "--check"),
        *(("dataset", "convert", one, "--to", to, "--out", folder / to) for to in FORMATS),
    ]
    for command in commands:
        result = cli(*command)
        assert result.exit_code == 0, result.output
    return dataset, folder / "isaaclab"


def assert_same_takes(dataset, reference):
    """As far as the reference goes."""
    names, attempts = reference.take_names(), list(read_attempts(reference.path))
    assert list(read_attempts(dataset.path))[: len(attempts)] == attempts
    for ours, theirs in zip(dataset.take_names()[: len(names)], names, strict=True):
        ours, theirs = dataset.read(ours), reference.read(theirs)
        assert ours.meta.generation == theirs.meta.generation
        assert np.array_equal(ours.sim.state.qpos, theirs.sim.state.qpos)


class BreakingJob(GenerationJob):
    """Its fourth attempt meets a bug."""

    def prepare(self):
        work = super().prepare()

        def attempt(number):
            if number == 3:
                raise ZeroDivisionError("a bug")
            return work(number)

        return attempt


def forbid(folder):
    """Makes this process fail to open anything in the folder, as another machine would."""

    def check(event, arguments):
        if event == "open" and str(arguments[0]).startswith(folder):
            raise FileNotFoundError(arguments[0])

    sys.addaudithook(check)
