import errno
import pickle
import shutil
import subprocess
import sys

import pytest

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.plugins import find_plugin

DOUBLE = "class Maths:\n    @staticmethod\n    def double(x):\n        return 2 * x\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (folder := tmp_path / "own").mkdir()
    (folder / "doubling.py").write_text(DOUBLE)
    return folder


@pytest.mark.parametrize("origin", ["doubling.py", "doubling"])
def test_a_process_that_lacks_the_file_runs_it(folder, origin):
    plugin = find_plugin("writer", f"{origin}:Maths.double", (), folder)
    shutil.rmtree(folder)
    worker = "import pickle, sys; print(pickle.load(sys.stdin.buffer).load()(21))"
    printed = subprocess.check_output([sys.executable, "-c", worker], input=pickle.dumps(plugin))
    assert (plugin.name, printed) == ("double", b"42\n")


def test_a_file_imports_its_neighbours_and_knows_where_it_is(folder):
    text = "from doubling import Maths\ndef where():\n    return __file__, Maths.double(2)\n"
    (folder / "mine.py").write_text(text)
    where = find_plugin("writer", "mine.py:where", (), folder).load()
    assert where() == (str(folder / "mine.py"), 4)


def test_an_entry_point_adds_a_name_and_cannot_replace_one(folder):
    (info := folder / "own-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1\n")
    points = "[demoforge.policies]\ntwice = doubling:Maths.double\nours = doubling:Maths\n"
    (info / "entry_points.txt").write_text(points)
    sys.path.append(str(folder))
    table = {"ours": abs}
    assert find_plugin("policy", "twice", table).load(table)(4) == 8
    assert find_plugin("policy", "ours", table).load(table) is abs
    with pytest.raises(UnknownNameError, match=r"Policies: ours, twice\.$"):
        find_plugin("policy", "thrice", table)


def test_its_description_changes_with_the_text_and_not_with_the_folder(folder, tmp_path):
    def describe(place):
        return repr(find_plugin("writer", "doubling.py:Maths", (), place))

    copy = shutil.copytree(folder, tmp_path / "copy")
    assert describe(copy) == describe(folder)
    (copy / "doubling.py").write_text(DOUBLE.replace("2", "3"))
    assert describe(copy) != describe(folder)


@pytest.mark.parametrize(
    ("text", "content", "cause"),
    [
        ("gone.py:f", "", "gone.py: No such file"),
        ("mine.py:", "", "give the writer as module:name or file.py:name"),
        ("mine.py:f", "f = 3", "mine.py has nothing callable named f"),
        ("mine.py:f", "\n1 / 0", "mine.py, line 2: ZeroDivisionError"),
        ("mine.py:f", "def f(:", "mine.py:f: SyntaxError.*line 1"),
        ("no_such_module:f", "", "No module named 'no_such_module'"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(folder, text, content, cause):
    (folder / "mine.py").write_text(content)
    with pytest.raises(DemoforgeError, match=cause):
        find_plugin("writer", text, (), folder).load()


@pytest.mark.parametrize("error", [UnknownNameError("arm", "x", []), OSError(errno.ENOSPC, "full")])
def test_a_refusal_and_a_full_disk_keep_their_types(folder, error):
    plugin = find_plugin("writer", "doubling.py:Maths", (), folder)
    with pytest.raises(type(error)), plugin.reporting_errors():
        raise error
