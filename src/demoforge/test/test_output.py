import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from demoforge._cli.main import app
from demoforge._cli.output import print_json, print_table


def test_a_table_shows_markup_and_control_codes_as_text(capsys):
    print_table(("operator", "notes"), [("[red]x[/red]", "a\x1b[2Jb\nc")])
    assert capsys.readouterr().out.splitlines() == [
        "operator      notes",
        r"[red]x[/red]  a\x1b[2Jb\nc",
    ]


def test_json_gives_absolute_paths(capsys):
    print_json({"path": Path("data")})
    assert json.loads(capsys.readouterr().out) == {"path": str(Path.cwd() / "data")}


@pytest.mark.parametrize("command", ["demo", "launch", "take replay", "dataset collect"])
def test_each_command_has_help(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"])
    assert (result.exit_code, command in result.stdout) == (0, True)


def test_listing_no_datasets_is_no_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["dataset", "list", "--json"]).stdout == "[]\n"
