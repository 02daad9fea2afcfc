import math

import numpy as np
import pytest

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.retargeter import InputRetargeter
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_core.config.rig import RigConfig
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy, unflatten
from demoforge_studio.operate.hands import MarkerHands

TOOL = make_pose((0.5, 0.1, 0.3), rotation_from_rpy(math.pi, 0.1, 0.4))


@pytest.fixture
def rig():
    """The hands, on the tool, and what the real retargeter makes of them."""
    config = RigConfig(profile="ik")
    binding = ProfileBinding(config.load_profile(), SceneNames(config.load_brief()))
    hands, retargeter = MarkerHands(binding, lowest_z_m=0.0), InputRetargeter(binding)
    hands.origin = retargeter.space.pose(binding.profile.session)

    def goal(ticks=1):
        for _ in range(ticks):
            hands.follow({"arm": TOOL} if hands.is_locked("right") else {})
            samples = list(hands.advance(1, 0.02))
        for part, sample in samples:
            if part != "head":
                retargeter.on_input(part, sample, 0.0)
        return unflatten(retargeter.goals(1, 0.0, {"arm": TOOL})["arm"].pose)

    assert goal() == pytest.approx(TOOL)
    hands.set_engaged({"arm"})
    return hands, goal


@pytest.mark.parametrize(("view_yaw", "way"), [(0.3, (1, 0)), (-2.8, (-1, 0)), (1.2, (0, 1))])
def test_forward_is_the_axis_nearest_to_the_view(rig, view_yaw, way):
    hands, goal = rig
    hands.hold(["forward"], view_yaw)
    assert (goal(10) - TOOL)[:2, 3] == pytest.approx(0.03 * np.array(way))


def test_a_key_that_is_not_repeated_stops_by_itself(rig):
    hands, goal = rig
    hands.hold(["up"], 0)
    assert 0.07 < goal(500)[2, 3] - TOOL[2, 3] < 0.08


def test_a_tap_between_two_ticks_counts(rig):
    hands, goal = rig
    hands.hold(["up"], 0)
    hands.hold([], 0)
    assert goal(10)[2, 3] - TOOL[2, 3] == pytest.approx(0.0075)


def test_a_hand_stays_above_the_floor_and_returns_to_its_tool_on_disengaging(rig):
    hands, goal = rig
    hands.put("right", make_pose((0.4, 0, -1)))
    assert goal()[:3, 3] == pytest.approx([0.4, 0, 0])
    hands.set_engaged(set())
    assert goal() == pytest.approx(TOOL)
