"""The demo without ROS, and what it validates."""

import importlib.util

from demoforge._workflows import demo, exporting


def test_an_export_does_not_validate_what_the_report_just_has(cli, monkeypatch, tmp_path):
    find_spec, validated = importlib.util.find_spec, []
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *more: name != "rclpy" and find_spec(name, *more)
    )
    monkeypatch.setattr(demo, "_GENERATED_A_TAKE", 1)
    monkeypatch.setattr(exporting, "refuse_invalid", lambda *arguments: validated.append(arguments))
    result = cli("demo", "--takes", 1, "--no-video", "--out", tmp_path / "d")
    assert result.exit_code == 0, result.stderr
    assert (result.stdout.count(" is valid: "), validated) == (2, [])
    for export in ("d-lerobot", "d-generated-lerobot"):
        assert (tmp_path / export / "meta/info.json").is_file()
