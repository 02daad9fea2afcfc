"""The operator's page in Chromium, on one live simulation."""

import re

import numpy as np
import psutil
import pytest

from browser import COUNT_NOTES, address, expect, tab, until
from demoforge_core.profile import load_profile
from demoforge_ros import topics
from demoforge_ros.messages import decode
from graph import find_executable
from studios import ANCHOR, STARVED_BROWSER_S, Rig, drag

pytestmark = pytest.mark.slow

READY = "state.control == 'yours' && state.arms[0].mode == 'Holding'"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    options = {"video": False, "preview_hz": 0, "seed": 0, "studio_silence_s": STARVED_BROWSER_S}
    with Rig(tmp_path_factory.mktemp("studio"), **options) as running:
        running.graph.until(lambda: running.graph.health("recorder") == "ready")
        yield running


@pytest.fixture
def page(rig, browser):
    with tab(browser, rig.url, COUNT_NOTES) as opened:
        until(opened, READY)
        yield opened
    rig.becomes(engaged=False)


def engage(rig, page):
    def pressed():
        page.keyboard.press("e")
        return page.evaluate("state.driven")

    rig.graph.retry(pressed, "the arm to engage")
    rig.becomes(engaged=True)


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


@pytest.mark.parametrize("path", ["", "vr"])
def test_a_watcher_stops_the_arm_and_never_engages_it(rig, page, browser, path):
    with tab(browser, rig.url + path, viewport={"width": 640, "height": 400}) as other:
        until(other, "state.control == 'taken'")
        keys = other.keyboard
        for stop in (lambda: other.click("#stop"), lambda: keys.press("Escape")):
            engage(rig, page)
            stop()
            until(page, READY)
        engage(rig, page)
        keys.press(" ")
        keys.press(" ")
        until(page, READY)
        page.keyboard.press("m")
        expect(page.locator("#log li").first).to_contain_text("no_policy")
        assert not page.evaluate("state.driven")


def test_a_hammered_toggle_stops_the_arm_and_does_not_engage_it_again(rig, page):
    engage(rig, page)
    until(page, "state.engaged")
    # The presses carry their own times, so that a slow browser cannot spread them out.
    is_a_stop = """(timeStamp) => {
        const event = new KeyboardEvent("keydown", { key: " ", cancelable: true });
        Object.defineProperty(event, "timeStamp", { value: timeStamp });
        const post = Worker.prototype.postMessage, sent = [];
        Worker.prototype.postMessage = function (message) {
            sent.push(message.type);
            post.call(this, message);
        };
        document.body.dispatchEvent(event);
        Worker.prototype.postMessage = post;
        return sent.join() === "stop";
    }"""
    assert page.evaluate(is_a_stop, 0)
    until(page, READY)
    for pressed_ms in (500, 1000, 1500):
        assert page.evaluate(is_a_stop, pressed_ms)
    assert not page.evaluate(is_a_stop, 2500)


def test_escape_stops_from_a_text_field_a_question_and_a_list(rig, page):
    page.click("nav >> text=Profile")
    page.fill("#save-as", "twice")
    page.click("#save")
    until(page, "state.profiles.own.includes('twice')")
    for place in ("#save-as", "#save", "#profile"):
        page.evaluate("document.activeElement.blur()")
        engage(rig, page)
        page.click(place)
        expect(page.locator("#question")).to_be_visible(visible=place == "#save")
        page.keyboard.press("Escape")
        until(page, READY)


def test_nothing_done_while_disengaged_moves_the_arm_on_engaging(rig, page):
    before, grip = rig.still_tool(), rig.joints().gripper
    square = before[:3, 3] + (0.05, 0.05, 0)
    drag(page, square, square + np.array([0.1, 0, 0]))
    expect(page.locator("#log")).to_contain_text("engage first")
    page.keyboard.press("c")
    page.keyboard.down("q")
    rig.still_tool()
    engage(rig, page)
    page.keyboard.down("q")
    assert rig.still_tool() == pytest.approx(before, abs=0.003)
    assert rig.joints().gripper == pytest.approx(grip, abs=0.02)
    page.keyboard.up("q")
    page.keyboard.down("q")
    rig.graph.until(lambda: rig.tool()[2, 3] > before[2, 3] + 0.01, "a fresh press to move it")
    page.keyboard.up("q")


def test_a_stall_is_shown_and_sounded_at_once_but_not_to_a_later_tab(rig, page, browser):
    alerts, newest = page.locator("#alerts"), page.locator("#ended li").first
    launched = psutil.Process(rig.launch.popen.pid).children(recursive=True)
    (simulator,) = (each for each in launched if "/sim_bridge " in " ".join(each.cmdline()))
    engage(rig, page)
    page.keyboard.press("Enter")
    until(page, "state.take.name")
    simulator.suspend()
    try:
        expect(alerts).to_contain_text("Problem in take_")
        expect(page.locator("#keep")).to_contain_text("End take")
        assert page.evaluate("notes")[:5] == [660, 990, 1400, 1400, 1400]
        page.screenshot(path=rig.graph.folder / "problem.png")
    finally:
        simulator.resume()
    rig.still_tool()
    page.keyboard.press("Enter")
    expect(newest).to_contain_text("damagedcheck failed")
    expect(alerts).to_contain_text("failed its check")
    assert [note for note in page.evaluate("notes")[2:] if note != 1400] == [220] * 4
    assert "kept" not in page.inner_text("body")
    page.screenshot(path=rig.graph.folder / "failed_check.png")
    with tab(browser, rig.url, COUNT_NOTES) as later:
        later.keyboard.press("Shift")
        expect(later.locator("#alerts")).to_contain_text("failed its check")
        page.keyboard.press("p")
        expect(later.locator("#alerts")).to_be_empty()
        assert later.evaluate("notes") == []


def test_a_long_way_home_asks_first(rig, page):
    engage(rig, page)
    start = rig.joints().position
    page.keyboard.down("4")
    rig.graph.until(lambda: abs(rig.joints().position - start).max() > 0.9, "the wrist to turn")
    page.keyboard.up("4")
    page.keyboard.press("Escape")
    until(page, READY)
    page.keyboard.press("g")
    expect(page.locator("#alerts")).to_contain_text(re.compile(r"arm home\?.*turns \d+ degrees"))
    page.screenshot(path=rig.graph.folder / "home.png")
    # The controller takes a quicker press for a held key's repeat.
    page.wait_for_timeout(700)
    page.keyboard.press("g")
    until(page, "state.arms[0].mode == 'Going home' && !state.alerts.length")
    until(page, READY)


def test_debug_mode_has_sliders_and_markers_for_the_head_and_the_origin(rig, page):
    page.click("text=Debug and cues")
    page.click("text=Debug mode")
    page.get_by_label("Left squeeze").fill("0.75")
    engage(rig, page)
    page.get_by_label("Right trigger").fill("0.5")
    rig.feels("left", squeeze=0.75)
    rig.feels("right", trigger=0.5)
    page.keyboard.press("Escape")
    until(page, READY)
    stick = page.get_by_label("Left stick, forward")
    stick.hover(position={"x": stick.bounding_box()["width"] - 2, "y": 8})
    page.mouse.down()
    rig.feels("left", stick_y=1)
    page.evaluate("dispatchEvent(new Event('blur'))")
    rig.feels("left", stick_y=0)
    stick.hover(position={"x": 2, "y": 8})
    rig.feels("left", stick_y=-1)
    page.mouse.up()
    rig.feels("left", stick_y=0)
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
    page.click("#question >> text=Yes")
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
    until(page, "state.tuning.find((field) => field.key == 'session.anchor_z').value == 0.85")
    assert rig.still_tool() == pytest.approx(before, abs=0.003)
    anchor.fill("-0.85")
    anchor.press("Enter")
    until(page, "state.tuning.find((field) => field.key == 'session.anchor_z').value == -0.85")
    assert rig.still_tool() == pytest.approx(before, abs=0.003)
    assert page.evaluate("state.engaged")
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
