"""What the tests of generation share. Workers can import it, as they cannot a test."""

import json
import sys

import numpy as np
import yaml

from demoforge_core.share import find_config
from demoforge_data.attempts import read_attempts
from demoforge_generate.job import GenerationJob


def summary(cli, source, out, *options, status=0):
    result = cli("dataset", "generate", source, "--out", out, "--json", *options)
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout)


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return path


def stack_task():
    """The built-in file's content, to be changed and written anywhere."""
    task = yaml.safe_load(find_config("task", "stack").read_text())
    del task["floor"]
    return task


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
