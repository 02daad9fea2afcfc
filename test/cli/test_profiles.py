"""Profiles as files: listing, validating and saving them."""

import json

import pytest
import yaml

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_core.config.installed_files import built_in_configs, find_config
from demoforge_core.errors import DemoforgeError
from demoforge_core.profile import load_profile, save_profile
from teleop_loop import edited, names_of

SHIPPED = list(built_in_configs("profile"))


def test_list_names_them_all(cli):
    listed = json.loads(cli("profile", "list", "--json").stdout)
    assert [entry["name"] for entry in listed] == SHIPPED
    assert {"gello_pair", "ik", "so101_pair"} <= set(SHIPPED)


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_one_is_clean(name):
    binding = ProfileBinding(load_profile(name), names_of(name))
    assert (binding.errors, binding.warnings) == ([], [])


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("ik__left__settings__robot_path", "lft", "no arm 'lft'. Arms: right, left."),
        (
            "ik__left__settings__robot_path",
            "left/shoulder",
            "Bodies: left/base, left/shoulder_",
        ),
        ("ik__left__settings__robot_path", "right", "the left hand already drives right"),
        ("ik__left__settings__ee_link", "forearm_link", "End links: wrist_3_link, flange_frame"),
        ("grasp__left__config_path", "builtin://dex3_grasp", "Joints: drive_joint."),
        ("grasp__left__config_path", "builtin://claw", "Grasps: dex3_grasp, xarm_grasp."),
        ("grasp__right__drive_mode", "retargeted", "no retargeter ''. Retargeters: trihand."),
        ("locomotion__settings__prim_path", "/World/cart", "Mobile bases: base. For the tracking"),
    ],
)
def test_an_unknown_name_is_an_error_that_gives_the_choices(key, value, message):
    profile = edited(load_profile("ik_pair"), **{key: value})
    (error,) = ProfileBinding(profile, names_of("ik_pair")).errors
    assert message in error


@pytest.mark.parametrize(
    ("aliases", "message"),
    [
        ({"pinky": "right_hand_index_0_joint"}, "'pinky'. Aliases: thumb_rotation, "),
        ({"index_distal": "ring"}, "'ring'. Configured joints: right_hand_thumb_0_joint, "),
        ({}, "needs joint_aliases"),
    ],
)
def test_aliases_are_resolved_through_the_grasp(aliases, message):
    profile = edited(
        load_profile(name := "floating_pair_retargeted"), grasp__right__joint_aliases=aliases
    )
    (error,) = ProfileBinding(profile, names_of(name)).errors
    assert message in error


def test_what_is_enabled_in_vain_gets_a_warning():
    changes = {"floating__left__settings__prim_path": "", "grasp__right__drive_mode": "trigger"}
    profile = edited(load_profile(name := "floating_pair_retargeted"), **changes)
    assert ProfileBinding(profile, names_of(name)).warnings == [
        "grasp.right: joint_aliases count only with drive_mode: retargeted.",
        "floating.left is enabled, but has no path.",
    ]


def test_validate_counts_errors_and_warnings(cli, tmp_path):
    profile = yaml.safe_load(find_config("profile", "floating").read_text())
    profile["ik"] = {"left": {"enabled": False, "settings": {"robot_path": "/World/ur3e"}}}
    profile["record"] = {
        "attributes": [{"kind": "body", "name": "red_cube", "attribute": "weight"}]
    }
    (path := tmp_path / "mine.yaml").write_text(yaml.safe_dump(profile))
    result = cli("profile", "validate", path)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 error(s), 1 warning(s)")
    assert "no attribute 'weight'" in result.stdout
    path.write_text("ik: {left: {settings: {solver: newton}}}")
    (error,) = json.loads(cli("profile", "validate", path, "--json").stdout)["errors"]
    assert all(word in error for word in ("ik.left.settings.solver", "'newton'", "'pink'"))
    assert cli("profile", "validate", "floating").stdout == "0 error(s), 0 warning(s)\n"


def test_saving_keeps_paths_right_and_overwrites_only_when_asked(tmp_path):
    (tmp_path / "other").mkdir()
    (path := tmp_path / "mine.yaml").write_text(text := "grasp: {left: {config_path: pinch.yaml}}")
    profile = load_profile(path)
    with pytest.raises(DemoforgeError, match="exists"):
        save_profile(profile, path)
    assert path.read_text() == text
    save_profile(profile, copy := tmp_path / "other/copy.yaml")
    assert yaml.safe_load(copy.read_text()) == {
        "grasp": {"left": {"config_path": "./../pinch.yaml"}}
    }
    save_profile(profile, path, overwrite=True)
    assert load_profile(path) == profile


@pytest.mark.parametrize(
    ("key", "value"), [("ik__left__settings__gain", 9.0), ("session__anchor_smoothing", 3.0)]
)
def test_a_key_that_has_no_effect_is_named(key, value):
    profile = edited(load_profile("ik_pair"), **{key: value})
    (warning,) = ProfileBinding(profile, names_of("ik_pair")).warnings
    assert f"{key.rpartition('__')[2]} has no effect" in warning
