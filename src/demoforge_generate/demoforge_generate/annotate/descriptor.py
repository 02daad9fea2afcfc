"""Writes a task's subtasks as a descriptor, for a user to edit."""

from pathlib import Path

import yaml

from demoforge_core.task import TaskDescription
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind
from demoforge_data.stats.destination import write_text

_HEADING = "# Subtasks, written by `demoforge dataset annotate`."
_ADVICE = """
# Give this file to `dataset generate` as --descriptor, or copy its keys into the task's file.
# A signal that the task does not define is found in each take by its name, so keep those names.
# Without its subtask_start_signal, a subtask is replayed from the end of the one before.
"""


class DescriptorKind(OutputKind):
    noun, is_file = "a descriptor of demoforge's", True

    def recognises(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return not path.is_symlink() and file.read(len(_HEADING)) == _HEADING.encode()
        except OSError:
            return False


def descriptor_output(path: Path, force: bool) -> Output:
    return Output(path, DescriptorKind(), force)


def write_descriptor(output: Output, task: TaskDescription) -> None:
    keys = {"subtasks", "constraints", "generation_policy"}
    content = task.model_dump(mode="json", include=keys, exclude_defaults=True)
    # A user's algorithm is found beside the file that names it, so that is left to the task.
    algo = {} if ":" in task.algo else {"algo": task.algo}
    text = yaml.safe_dump(algo | content, sort_keys=False, allow_unicode=True)
    write_text(output, [_HEADING, _ADVICE, text])
