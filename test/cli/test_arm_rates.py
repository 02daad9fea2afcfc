"""Two real arms of different kinds report at different rates."""

from dataclasses import replace

import numpy as np
import pytest

from demoforge_core.streams.series import JointStream
from demoforge_data.checks import validate
from made_takes import made_arm, made_dataset, made_take

EVERY_OTHER = np.arange(0, 201, 2)


@pytest.mark.parametrize(
    ("rows", "wrong"), [(EVERY_OTHER, []), (np.delete(EVERY_OTHER, np.s_[3::5]), ["right"])]
)
def test_each_real_arm_is_judged_by_its_own_rate(tmp_path, rows, wrong):
    arm = made_arm()
    slower = replace(arm, joints=JointStream(arm.joints.t[rows], arm.joints.position[rows]))
    take = made_take(1, {"left": arm, "right": slower}, source="teleop", sample_rate_hz=50)
    issues = validate(made_dataset(tmp_path / "data", [take])).issues
    assert [i.stream.partition("/")[0] for i in issues if i.check == "wrong_rate"] == wrong
