import time

import pytest

from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import Mode
from demoforge_studio.operate.status import NodeDiagnostic, RigStatus

MOVED = "follower_moved: the arm was reset or moved"


def stopped(note, simulated=True):
    status = RigStatus(["arm"], 0, simulated, "press space to engage")
    status.on_status("arm", StatusDocument(mode=Mode.HOLD, note=note))
    status.reports["teleop_controller"] = NodeDiagnostic(1, note, {}, time.monotonic())
    return status


@pytest.mark.parametrize("code", RefusalCode)
def test_every_drop_out_is_followed_by_a_next_step(code):
    (arm,) = stopped(f"{code}: why", simulated=False).shown()["arms"]
    assert arm["note"]
    assert arm["next"].endswith(", then press space to engage.")


def test_a_reset_is_no_fault_but_a_real_arm_that_moves_is():
    status = stopped(MOVED)
    (arm,) = status.shown()["arms"]
    assert (arm["note"], arm["next"]) == (
        "",
        "The scene is reset. To go on, press space to engage.",
    )
    assert status.shown()["faults"] == []
    # The controller's next diagnostic comes after its next status.
    status.on_status("arm", StatusDocument(mode=Mode.ENGAGED))
    assert (status.shown()["faults"], status.shown()["arms"][0]["next"]) == ([], "")
    real = stopped(MOVED, simulated=False).shown()
    assert (real["arms"][0]["note"], len(real["faults"])) == (MOVED, 1)
