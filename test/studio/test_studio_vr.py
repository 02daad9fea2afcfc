"""The headset's page, in Chromium with Meta's emulator, on a live simulation."""

import numpy as np
import pytest
import yaml

from browser import IWER, tab, until
from demoforge_core.config.installed_files import find_config
from demoforge_ros import topics
from demoforge_ros.messages import decode
from studios import ANCHOR, STARVED_BROWSER_S, Rig

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not IWER.exists(), reason="no iwer. Run: make browser"),
]

EMULATE = """
window.quest = new IWER.XRDevice(IWER.metaQuest3, { stereoEnabled: true });
quest.installRuntime({ forceInstall: true });
// iwer says that its controllers' positions are guessed, which is how a headset tells of a loss.
for (const { inputSource } of Object.values(quest.controllers)) {
    inputSource.targetRaySpace[IWER.P_SPACE].emulated = false;
}
"""
EYES = """async () => {
    const { renderer, fromWorld } = await import("/viewer.js");
    const place = (eye) => fromWorld().clone().invert().multiply(eye.matrixWorld).elements;
    return renderer().xr.getCamera().cameras.map((eye) => place(eye).slice(12, 15));
}"""
# Stereo in software gives too few frames a second for the controller to track a hand.
DRAW = """async (on) => {
    const gl = (await import("/viewer.js")).renderer();
    window.render ??= gl.render;
    gl.render = on ? window.render : () => {};
}"""
# iwer's hands have no mapping. The input profiles' registry gives a headset's xr-standard, and they
# have joints only for a page that asks for hand tracking.
BARE_HANDS = """() => {
    for (const hand of Object.values(quest.hands)) {
        const { inputSource } = Object.assign(hand, { updateHandPose() {} });
        Object.defineProperty(inputSource.gamepad, "mapping", { value: "xr-standard" });
        Object.defineProperty(inputSource, "hand", { value: null });
        inputSource.targetRaySpace[IWER.P_SPACE].emulated = false;
    }
    window.frames_sent = [];
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message, ...more) {
        if (message?.type === "frame") frames_sent.push(message);
        postMessage.call(this, message, ...more);
    };
    quest.primaryInputMode = "hand";
}"""


@pytest.fixture
def rig(tmp_path):
    """The browser itself sends each pose, so here the controller must wait for it too."""
    limits = yaml.safe_load(find_config("controller", "tracked").read_text())
    (tmp_path / "limits.yaml").write_text(yaml.safe_dump(limits | {"stale_s": STARVED_BROWSER_S}))
    patient = {"controller": "limits.yaml", "studio_silence_s": STARVED_BROWSER_S}
    with Rig(tmp_path, video=False, preview_hz=0, seed=0, **patient) as running:
        running.graph.until(lambda: running.graph.health("recorder") == "ready")
        yield running


def test_an_emulated_headset_sees_in_stereo_and_drives_the_arm(rig, browser):
    def press(side, button):
        """Until the tracked input has it, as the emulated frames come slowly here."""
        name = {"thumbstick": "stick_click", "y-button": "secondary"}[button]
        for value in (1, 0):
            page.evaluate(f"quest.controllers.{side}.updateButtonValue('{button}', {value})")
            rig.feels(side, **{name: bool(value)})

    def engaged():
        """After a late frame, the controller refuses until it has had a few more."""
        replies = rig.launch.output.count("engage arm")
        press("right", "thumbstick")
        rig.graph.until(lambda: rig.launch.output.count("engage arm") > replies, "a reply")
        reply = rig.launch.output.rpartition("engage arm")[2]
        assert reply.startswith((": ", " refused: input_stale")), reply
        return reply.startswith(": ")

    def pushed_away():
        """In small steps, as a late frame counts as lost tracking and its step is then lost."""
        page.evaluate("quest.controllers.right.position.z -= 0.01")
        return rig.still_tool()[0, 3] > start[0, 3] + 0.025

    def hand():
        return decode.tracked_pose(rig.next(topics.INPUT_POSES["right"])).flat

    small = {"width": 800, "height": 450}
    with tab(browser, rig.url + "vr", IWER.read_text() + EMULATE, small) as page:
        page.evaluate("quest.position.set(0, 1.5, 0.3); quest.quaternion.set(-0.3, 0, 0, 0.954)")
        # The marker is on the tool, which is where a hand must be to engage.
        until(page, "state.control == 'yours' && state.arms[0].mode == 'Holding'")
        start, on_tool = rig.still_tool(), hand().tolist()
        page.evaluate(f"quest.controllers.right.position.set(...{on_tool[:3]})")
        page.evaluate(f"quest.controllers.right.quaternion.set(...{on_tool[3:]})")
        page.click("#enter")
        until(page, "state.headset")
        left, right = np.array(page.evaluate(EYES))
        assert left - right == pytest.approx([0, 0.063, 0], abs=0.002)
        assert (left + right) / 2 == pytest.approx(np.add(ANCHOR, (-0.3, 0, 1.5)), abs=0.001)
        head = decode.tracked_pose(rig.next(topics.INPUT_POSES["head"]))
        assert (head.frame, head.flat[:3]) == ("tracking", pytest.approx([0, 1.5, 0.3]))

        assert hand()[:3] == pytest.approx(on_tool[:3], abs=0.001)
        page.evaluate(DRAW, False)
        rig.graph.until(engaged, "the stick click to engage")
        rig.graph.until(pushed_away, "the tool to follow the hand")
        assert rig.still_tool()[1:3] == pytest.approx(start[1:3], abs=0.005)
        press("left", "y-button")
        until(page, "state.take.name")
        page.evaluate("quest.controllers.right.updateButtonValue('trigger', 1)")
        page.evaluate("quest.controllers.left.updateButtonValue('squeeze', 0.5)")
        page.evaluate("quest.controllers.left.updateButtonValue('x-button', 1)")
        page.evaluate("quest.controllers.left.updateAxes('thumbstick', 0.25, -0.5)")
        rig.feels("left", squeeze=0.5, stick_x=0.25, stick_y=0.5, primary=True)
        rig.graph.until(lambda: rig.joints().gripper > 0.9, "the gripper to close")
        press("left", "y-button")
        until(page, "state.ended.length")

        before, ahead = rig.still_tool(), hand()[2]
        page.evaluate("quest.recenter()")
        rig.graph.until(lambda: hand()[2] < ahead - 0.25, "the hand's pose to jump")
        assert rig.still_tool() == pytest.approx(before, abs=0.003)
        assert page.evaluate("state.engaged")

        page.evaluate(BARE_HANDS)
        frames = until(page, "frames_sent.length > 3 && frames_sent.slice(2)")
        assert all((list(each["poses"]), each["controls"]) == (["head"], {}) for each in frames)
        page.evaluate("quest.primaryInputMode = 'controller'")
        page.evaluate(DRAW, True)
        page.screenshot(path=rig.graph.folder / "stereo.png")
        page.evaluate("quest.updateVisibilityState('visible-blurred')")
        rig.becomes(engaged=False)
    (name,) = rig.graph.until(rig.dataset.take_names, "the take")
    assert {"input_head_tracking", "input_right_joy"} <= rig.dataset.read(name).channels.keys()
