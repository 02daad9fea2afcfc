"""Reads a version of docs/python.md, and runs its examples."""

import inspect
import re
import shlex
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Page:
    def __init__(self, path):
        self.text = text = (ROOT / path).read_text()
        headings = " ".join(re.findall(r"^### (.*)$", text, re.M))
        self.names = dict(re.findall(r"`(\w+)(.*?)`", headings))
        """Each name's signature, or nothing if the page gives none."""
        for name, written in re.findall(r"```text\n(\w+)(.*?)\n```", text, re.S):
            self.names[name] = " ".join(written.split())
        self.members = [
            (owner, *member)
            for owner, cell in re.findall(r"^\| `(.+?)` \| (.+?) \|", text, re.M)
            for member in re.findall(r"`(\w+)(.*?)`", cell)
        ]

    def blocks(self, language):
        return re.findall(rf"```{language}\n(.*?)```", self.text, re.S)

    def section(self, name):
        return re.search(rf"^### [^\n]*`{name}`.*?(?=^#+ )", self.text, re.M | re.S)[0]

    def run_examples(self, cli, folder):
        """Return the variables that they leave behind."""
        variables = {"__name__": "__main__"}
        with chdir(folder):
            for line in self.blocks("sh")[0].splitlines():
                result = cli(*shlex.split(line)[1:])
                assert result.exit_code == 0, result.stderr
            for block in self.blocks("python"):
                exec(block, variables)
        return variables


def signature(function):
    """Write it as the page does: without types, and with a function's name for a function."""

    class Named(str):
        __repr__ = str.__str__

    parameters = []
    for each in inspect.signature(function).parameters.values():
        default = Named(each.default.__name__) if inspect.isfunction(each.default) else each.default
        parameters.append(each.replace(annotation=each.empty, default=default))
    return str(inspect.Signature(parameters))
