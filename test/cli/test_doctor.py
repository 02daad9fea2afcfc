"""`demoforge doctor` and `demoforge benchmark`."""

import json
import shutil
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from demoforge_core.config.user_settings import settings_file
from demoforge_leader.arms import serial_ports as ports


@pytest.fixture
def doctor(cli, tmp_path, monkeypatch):
    """The exit status, and the checks by name."""
    monkeypatch.chdir(tmp_path)
    cli("config", "set", "paths.isaac_sim", "isaac")

    def run(*components):
        result = cli("doctor", "--json", *(f"--component={name}" for name in components))
        checks = json.loads(result.stdout)["checks"]
        assert all(check["fix"] for check in checks if check["status"] != "ok")
        return result.exit_code, {check["name"]: check for check in checks}

    return run


def test_a_machine_without_isaac_sim_is_healthy(doctor, gl, tmp_path):
    status, checks = doctor()
    assert (status, checks["Replicator"]["status"]) == (0, "absent")
    assert checks["OpenGL"]["status"] == checks["rclpy"]["status"] == "ok"
    assert "images a second" in checks["Speed"]["detail"]
    assert not any(tmp_path.iterdir())


def test_every_extra_is_checked(doctor):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert doctor("extras")[1].keys() == project["optional-dependencies"].keys() - {"ros", "all"}


def test_the_data_component_is_a_gate_for_replicator(doctor, cli, tmp_path):
    result = cli("doctor", "--component", "data")
    assert result.exit_code == 1
    assert "✗ Replicator — not found (exts/omni.replicator.core)" in result.stdout
    assert "demoforge config set catalog.data.replicator.paths" in result.stdout
    (tmp_path / "isaac/exts/omni.replicator.core").mkdir(parents=True)
    assert doctor("data")[0] == 0


def test_a_wrong_environment_is_an_issue_and_not_a_crash(doctor, monkeypatch):
    wrong = {"MUJOCO_GL": "none", "RMW_IMPLEMENTATION": "rmw_none", "ROS_DOMAIN_ID": "300"}
    for name, value in wrong.items():
        monkeypatch.setenv(name, value)
    status, checks = doctor("gl", "ros")
    issues = [name for name, check in checks.items() if check["status"] == "issue"]
    assert (status, issues) == (1, ["OpenGL", "rclpy", "ROS_DOMAIN_ID"])
    assert "Unset MUJOCO_GL=none" in checks["OpenGL"]["fix"]


def test_a_slow_adapter_and_a_closed_port_get_their_fixes(doctor, tmp_path, monkeypatch):
    adapters = [ListPortInfo(str(tmp_path / name)) for name in ("ttyUSB0", "ttyUSB1")]
    for adapter in adapters:
        adapter.vid = 0x0403
    (tmp_path / "ttyUSB0").touch()
    (timer := tmp_path / "sys/ttyUSB0/latency_timer").parent.mkdir(parents=True)
    timer.write_text("16\n")
    monkeypatch.setattr(list_ports, "comports", lambda: adapters)
    monkeypatch.setattr(ports, "_ADAPTERS", tmp_path / "sys")
    slow, closed = doctor("serial")[1].values()
    assert (slow["status"], str(timer) in slow["fix"]) == ("warning", True)
    assert (closed["status"], "dialout" in closed["fix"]) == ("issue", True)


@pytest.mark.parametrize(("free", "expected"), [(1e11, "ok"), (1e9, "warning"), (1e7, "issue")])
def test_the_disk_is_judged_by_its_room(doctor, monkeypatch, free, expected):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=int(free)))
    assert doctor("disk")[1]["paths.datasets"]["status"] == expected


def test_broken_settings_hide_no_other_check(doctor):
    settings_file().write_text("paths: [")
    status, checks = doctor("disk", "extras")
    assert (status, str(settings_file()) in checks["Settings"]["detail"]) == (1, True)
    assert checks["hub"]["status"] == "ok"


def test_benchmark_measures_each_part_and_leaves_nothing(cli, gl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = json.loads(cli("benchmark", "--seconds", 0.01, "--workers", 1, "--json").stdout)
    physics, generation = report["physics"], report["generation"]
    assert physics["real_time_factor"] == pytest.approx(physics["steps_per_s"] * 0.002)
    assert [rate > 0 for rate in report["rendering"].values()] == [True] * 3
    assert 0 < generation["takes_per_min"] <= generation["attempts_per_min"]
    assert not any(tmp_path.iterdir())


def test_benchmark_gives_a_reason_in_place_of_a_figure_that_it_lacks(cli, short_task, tmp_path):
    task = yaml.safe_load(short_task.read_text())
    del task["operator"]
    (path := tmp_path / "idle.yaml").write_text(yaml.safe_dump(task))
    result = cli("benchmark", "--task", path, "--only", "generation")
    assert (result.exit_code, "No figure for generation" in result.stdout) == (1, True)
    assert "Parts: physics" in cli("benchmark", "--only", "disk").stderr
    assert cli("benchmark", "--seconds", "nan").exit_code == 2
