"""The operator's page and the headset's, in Chromium, on one live simulation."""

import json

import numpy as np
import pytest
from websockets.sync.client import connect

from browser import IWER, address, expect, tab, until
from demoforge_core.profile import load_profile
from demoforge_ros import decode, topics
from graph import find_executable
from studios import Rig, drag

pytestmark = pytest.mark.slow

READY = "state.control == 'yours' && state.arms[0].mode == 'Holding'"
ANCHOR = np.array([0.15, 0.35, -0.85])


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("studio"), video=False, preview_hz=0, seed=0) as running:
        running.graph.until(lambda: running.graph.health("recorder") == "ready")
        yield running


@pytest.fixture
def page(rig, browser):
    with tab(browser, rig.url) as opened:
        until(opened, READY)
        yield opened
    rig.becomes(engaged=False)


def engage(rig, page):
    def pressed():
        page.keyboard.press("e")
        return page.evaluate("state.driven")

    rig.graph.retry(pressed, "the arm to engage")
    rig.becomes(engaged=True)


def felt(rig, side, **wanted):
    def controls():
        now = decode.controls(rig.next(topics.INPUT_JOYS[side]))
        return all(getattr(now, name) == pytest.approx(value) for name, value in wanted.items())

    rig.graph.until(controls, f"{side} {wanted}")


def test_one_tab_has_control_and_closing_it_disengages(rig, page, browser):
    with tab(browser, rig.url) as other:
        expect(other.locator("#control")).to_contain_text("another browser has control")
        expect(other.locator("#engage")).to_be_disabled()
        engage(rig, page)
        expect(other.locator("#arms")).to_contain_text("Engaged")
        page.close()
        rig.becomes(engaged=False)
        expect(other.locator("#log")).to_contain_text("left, so the robot was disengaged")
        other.click("text=Take control")
        until(other, READY)
        other.keyboard.press("m")
        expect(other.locator("#log")).to_contain_text("run_policy arm refused: no_policy")


def test_a_silent_connection_disengages_and_what_it_sends_late_is_not_obeyed(rig):
    def say(**message):
        link.send(json.dumps(message))

    def shown(key, value):
        while json.loads(link.recv(90)).get(key) != value:
            say(type="beat")

    with connect(rig.url.replace("http", "ws") + "link", proxy=None, max_queue=None) as link:
        say(type="claim")
        shown("control", "yours")
        rig.graph.retry(lambda: say(type="beat") or rig.graph.call("arm/engage").success, "engage")
        rig.becomes(engaged=True)
        rig.becomes(engaged=False)
        say(type="act", action="start")
        shown("control", "free")
        say(type="claim")
        say(type="act", action="keep")
        while "keep" not in (log := str(json.loads(link.recv(90)).get("log"))):
            say(type="beat")
    assert "keep refused" in log


def test_debug_mode_has_sliders_and_markers_for_the_head_and_the_origin(rig, page):
    page.click("text=Debug and cues")
    page.click("text=Debug mode")
    page.get_by_label("Left squeeze").fill("0.75")
    page.get_by_label("Right trigger").fill("0.5")
    felt(rig, "left", squeeze=0.75)
    felt(rig, "right", trigger=0.5)
    stick = page.get_by_label("Left stick, forward")
    stick.hover(position={"x": stick.bounding_box()["width"] - 2, "y": 8})
    page.mouse.down()
    felt(rig, "left", stick_y=1)
    page.mouse.up()
    felt(rig, "left", stick_y=0)
    page.click("text=Carry the origin")
    rig.graph.until(lambda: "carrying" in rig.graph.health("teleop_controller"))

    def head():
        """The tracking frame has y up and -z forward."""
        x, y, z = decode.tracked_pose(rig.next(topics.INPUT_POSES["head"])).flat[:3]
        return ANCHOR + np.array([-z, -x, y])

    start, arrow = head(), np.array([0, 0, 0.12])
    drag(page, start + arrow, start + arrow - (0, 0, 0.2))
    rig.graph.until(lambda: abs(head() - start + (0, 0, 0.2)).max() < 0.01, "the head to move")
    page.evaluate("import('/viewer.js').then(({viewer}) => viewer.cameraControl.dolly(-2.5))")
    drag(page, ANCHOR + arrow, ANCHOR + arrow + (0, 0, 0.3))
    until(
        page, "Math.abs(state.tuning.find((f) => f.key == 'session.anchor_z').value + 0.55) < 0.02"
    )
    page.click("text=Debug mode")
    page.click("nav >> text=Profile")
    page.click("#load")
    until(page, "state.tuning.find((f) => f.key == 'session.anchor_z').value == -0.85")


def test_profiles_are_tuned_saved_validated_loaded_and_deleted(rig, page):
    log, saved = page.locator("#log"), rig.graph.folder / "profiles/quick.yaml"
    solver = page.locator("[name='ik.right.settings.solver']")
    page.click("nav >> text=Profile")
    page.click("summary:has-text('ik right')")
    solver.select_option("velocity-based")
    gain = page.locator("[name='ik.right.settings.gain']")
    gain.fill("-3")
    gain.press("Enter")
    expect(log).to_contain_text("gain: should be greater than 0")
    expect(gain).to_have_value("5")
    for name, said in (("../out", "cannot name a profile"), ("quick", f"saved {saved}")):
        page.fill("#save-as", name)
        page.click("#save")
        expect(log).to_contain_text(said)
    assert load_profile(saved).ik.right.settings.solver == "velocity-based"
    page.click("#load")
    expect(solver).to_have_value("position-based")
    page.select_option("#profile", "floating_pair (built in)")
    page.click("#validate")
    expect(log.locator("li").first).to_contain_text("no arm")
    page.select_option("#profile", "quick")
    page.click("#validate")
    expect(log).to_contain_text("quick: 0 error(s), 0 warning(s)")
    page.click("#delete")
    expect(page.locator("#profile")).not_to_contain_text("quick")
    assert not saved.exists()


def test_no_key_or_field_moves_the_arm_by_mistake(rig, page):
    engage(rig, page)
    page.keyboard.down("4")
    page.keyboard.down("Shift")
    page.keyboard.up("$")
    page.keyboard.up("Shift")
    before = rig.still_tool()
    page.click("nav >> text=Profile")
    for group in ("ik right", "session"):
        page.click(f"summary:has-text('{group}')")
    (gain := page.locator("[name='ik.right.settings.gain']")).focus()
    for key in ("ArrowUp", "ArrowUp", "ArrowUp", "ArrowDown"):
        page.keyboard.press(key)
    expect(gain).to_have_value("7")
    (anchor := page.locator("[name='session.anchor_z']")).fill("0.85")
    anchor.press("Enter")
    expect(page.locator("#log")).to_contain_text("disengage before you change session.anchor_z")
    assert rig.still_tool() == pytest.approx(before, abs=0.003)
    gain.fill("5")
    gain.press("Enter")
    until(page, "state.tuning.find((field) => field.key == 'ik.right.settings.gain').value == 5")


def test_a_second_studio_joins_the_rig_and_starts_none_of_its_own(rig, browser):
    second = rig.graph.run(find_executable("demoforge"), "studio", "--port", 0)
    with tab(browser, address(rig.graph, second)) as page:
        expect(page.locator("#subject")).to_have_text("carrot_in_pot · ur7e")
        expect(page.locator("#success")).to_have_text("Not done yet")
        assert not until(page, "state.rig")["isInput"]
    assert second.stop() == 0
    assert "Joining" in second.output
    assert "sim_bridge" not in second.output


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


@pytest.mark.skipif(not IWER.exists(), reason="no iwer. Run: make browser")
def test_an_emulated_headset_sees_in_stereo_and_drives_the_arm(rig, browser):
    def press(side, button):
        """Until the tracked input has it, as the emulated frames come slowly here."""
        name = {"thumbstick": "stick_click", "y-button": "secondary"}[button]
        for value in (1, 0):
            page.evaluate(f"quest.controllers.{side}.updateButtonValue('{button}', {value})")
            felt(rig, side, **{name: bool(value)})

    def arrived():
        """A late frame counts as lost tracking, which leaves an offset until a reclutch."""
        if abs(rig.still_tool()[:3, 3] - ANCHOR - (0.3, -0.3, 1.1)).max() < 0.005:
            return True
        rig.graph.press(topics.RECLUTCH.format("arm"))
        return False

    rig.graph.press(topics.RESET)
    small = {"width": 800, "height": 450}
    with tab(browser, rig.url + "vr", IWER.read_text() + EMULATE, small) as page:
        page.evaluate("quest.position.set(0, 1.5, 0.3); quest.quaternion.set(-0.3, 0, 0, 0.954)")
        page.evaluate("quest.controllers.right.position.set(0.3, 1.1, -0.3)")
        page.evaluate("quest.controllers.right.quaternion.set(-0.7071, 0, 0, 0.7071)")
        page.click("#enter")
        until(page, "state.headset")
        left, right = np.array(page.evaluate(EYES))
        assert left - right == pytest.approx([0, 0.063, 0], abs=0.002)
        assert (left + right) / 2 == pytest.approx(np.add(ANCHOR, (-0.3, 0, 1.5)), abs=0.001)
        head = decode.tracked_pose(rig.next(topics.INPUT_POSES["head"]))
        assert (head.frame, head.flat[:3]) == ("tracking", pytest.approx([0, 1.5, 0.3]))

        press("right", "thumbstick")
        rig.becomes(engaged=True)
        rig.graph.until(arrived, "the tool to come to the hand")
        assert rig.still_tool()[2, 2] < -0.99
        press("left", "y-button")
        until(page, "state.take.name")
        page.evaluate("quest.controllers.right.updateButtonValue('trigger', 1)")
        page.evaluate("quest.controllers.left.updateButtonValue('squeeze', 0.5)")
        page.evaluate("quest.controllers.left.updateButtonValue('x-button', 1)")
        page.evaluate("quest.controllers.left.updateAxes('thumbstick', 0.25, -0.5)")
        felt(rig, "left", squeeze=0.5, stick_x=0.25, stick_y=0.5, primary=True)
        rig.graph.until(lambda: rig.joints().gripper > 0.9, "the gripper to close")
        page.screenshot(path=rig.graph.folder / "stereo.png")
        press("left", "y-button")
        until(page, "state.take.ended == 'keep'")
        page.evaluate("quest.updateVisibilityState('visible-blurred')")
        rig.becomes(engaged=False)
    (name,) = rig.graph.until(rig.dataset.take_names, "the take")
    assert {"input_head_tracking", "input_right_joy"} <= rig.dataset.read(name).channels.keys()
