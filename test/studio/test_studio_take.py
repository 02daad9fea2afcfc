"""From a first look at the page to a rejected take, in Chromium."""

import json
import math

import numpy as np
import pytest

from browser import COUNT_NOTES, expect, tab, until
from demoforge_core.geometry.poses import unflatten, wrap, yaw_of
from studios import STARVED_BROWSER_S, Rig, drag, review

pytestmark = pytest.mark.slow

SEES_THE_CARROT = """[...document.querySelectorAll("#cameras canvas")].every((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, i) => i % 4 == 0 && red > 200 && data[i + 2] < 60);
})"""


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, seed=1, video=False, studio_silence_s=STARVED_BROWSER_S) as running:
        yield running


@pytest.fixture
def page(rig, browser):
    with tab(browser, rig.url, COUNT_NOTES) as opened:
        until(opened, "state.control == 'yours' && state.arms[0].mode == 'Holding'")
        yield opened


class Newcomer:
    """It sees where things are, and has only the mouse and the keys."""

    def __init__(self, rig, page):
        self.rig, self.page = rig, page

    def tap_until(self, error, more, less, within):
        while abs(left := error(self.rig.still_tool())) > within:
            for _ in range(min(max(int(abs(left) / within / 4), 1), 2)):
                self.page.keyboard.press(more if left > 0 else less)

    def drag_to(self, target):
        """Along the table by the handle's level square, which lies off its centre."""
        hand = self.rig.still_tool()[:3, 3]
        square = np.array([0.05, 0.05, 0])
        drag(self.page, hand + square, np.append(target[:2], hand[2]) + square)

    def hold(self, key, done):
        self.page.keyboard.down(key)
        self.rig.graph.until(lambda: done(self.rig.tool()), f"the key {key} to do its work")
        self.page.keyboard.up(key)

    def put_carrot_in_pot(self):
        rig, keys = self.rig, self.page.keyboard
        carrot, pot = map(unflatten, rig.state().object_poses.reshape(2, 7))
        self.drag_to(carrot[:3, 3])
        # The fingers close along the tool's y, which must cross the carrot.
        askew = lambda hand: wrap(2 * np.array(yaw_of(carrot) - yaw_of(hand)) + math.pi) / 2  # noqa: E731
        self.tap_until(askew, "4", "6", 0.08)
        self.hold("a", lambda tool: tool[2, 3] < 0.008)
        keys.press("c")
        rig.graph.until(lambda: rig.joints().gripper > 0.55, "the grasp")
        self.hold("q", lambda tool: tool[2, 3] > 0.2)
        self.tap_until(lambda hand: math.acos(-hand[2, 2]) - 0.7, "8", "2", 0.1)
        self.tap_until(lambda hand: 0.22 - hand[2, 3], "q", "a", 0.02)
        self.drag_to(pot[:3, 3])
        self.tap_until(lambda hand: 0.125 - hand[2, 3], "q", "a", 0.012)
        keys.press("c")


def test_a_take_is_recorded_with_markers_and_keys_then_reviewed_and_rejected(
    rig, page, browser, cli
):
    expect(page.locator("#cameras canvas:visible")).to_have_count(2)
    until(page, SEES_THE_CARROT)
    expect(page.locator("#success")).to_have_text("Not done yet")
    expect(page.locator("#hints")).to_contain_text("Tip it by about 40°")
    expect(page.locator("#folder")).to_have_text(f"Takes are saved in {rig.dataset.path}")
    page.keyboard.press("o")
    page.keyboard.type("<b>dre</b>\n")
    expect(page.locator("#log")).to_contain_text('operator: set to "<b>dre</b>"')
    before = rig.tool()
    page.keyboard.press(" ")
    expect(page.locator("#arms")).to_contain_text("Engaged")
    assert abs(rig.still_tool() - before)[:3, 3].max() < 0.005
    rig.graph.until(lambda: rig.graph.health("recorder") == "ready")
    page.keyboard.press("Enter")
    expect(page.locator("#recording")).to_contain_text("Recording take_01")
    Newcomer(rig, page).put_carrot_in_pot()
    expect(page.locator("#success")).to_have_text("✓ Task done")
    until(page, "Math.abs(state.rates['arm/joint_states'] - 125) < 25")
    page.click("#keep")
    page.keyboard.press("Escape")
    expect(page.locator("#arms")).to_contain_text("Holding")
    ended = until(page, "state.ended[0].passed !== null && state.ended[0]")
    if ended["passed"]:
        assert (ended["outcome"], page.evaluate("notes")) == ("kept", [660, 990, 990, 660])
    else:
        # A busy machine has truly slowed the rig, and the operator must have been told.
        assert (ended["outcome"], page.evaluate("notes")[-2:]) == ("damaged", [1400, 220])
    page.context.close()

    (name,) = rig.graph.until(rig.dataset.take_names, "the take")
    meta = rig.dataset.meta(name)
    assert (meta.task_success_at_stop, meta.operator) == (True, "<b>dre</b>")
    rig.graph.until(lambda: rig.graph.health("metadata_writer").startswith("up to date"))
    with tab(browser, rig.url) as again:
        expect(again.locator("#takes")).to_have_text("1 take")
        expect(again.locator("#ended")).to_contain_text(ended["outcome"])
    assert rig.launch.stop() == 0, rig.launch.output
    with review(rig.graph, rig.dataset.path) as url, tab(browser, url) as reviewing:
        expect(reviewing.locator("#facts")).to_contain_text("<b>dre</b>")
        until(reviewing, "state.control == 'yours'")
        reviewing.keyboard.press("x")
        expect(reviewing.locator("#rows")).to_contain_text("rejected")
    listed = json.loads(cli("dataset", "inspect", rig.dataset.path, "--json").stdout)
    assert [take["verdict"] for take in listed["takes"]] == ["reject"]
