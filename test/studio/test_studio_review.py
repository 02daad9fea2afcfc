"""The reviewer's page, in Chromium, with no ROS."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pytest

from browser import expect, tab, until
from damage import Damage
from demoforge_data.dataset.marks import Change, Trim, mark
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.vectors import write_vectors
from demoforge_data.video.h264 import read_frames
from made_takes import made_dataset
from reaching_takes import failed_episode, reaching_take
from studios import review

pytestmark = pytest.mark.slow

READY = "state.control == 'yours' && state.take && state.clock"
SMALL = {"width": 1024, "height": 600}
OVERFLOWING = """() => [...document.querySelectorAll(
    "html, header, aside, #list, #transport, .buttons, .buttons button")]
    .filter((part) => part.scrollWidth > part.clientWidth + 1
        || (!part.closest(".scroll") && part.getBoundingClientRect().bottom > innerHeight + 1))
    .map((part) => part.outerHTML.slice(0, 80))"""
POSITIONS = """async () => {
    const { viewer } = await import("/viewer.js");
    const bodies = Object.entries(viewer.nodeRefFromName);
    const isBody = ([name]) => /^.scene\\d+.\\d+$/.test(name);
    return bodies.filter(isBody).map(([, node]) => node.position.toArray());
}"""
PICTURE = """() => {
    const video = document.querySelector("video");
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    canvas.drawImage(video, 0, 0);
    return [...canvas.getImageData(0, 0, video.videoWidth, video.videoHeight).data];
}"""


@pytest.fixture
def without_ros(tmp_path):
    (folder := tmp_path / "hidden").mkdir()
    (folder / "rclpy.py").write_text("raise ImportError('no ROS here')")
    return {"env": os.environ | {"PYTHONPATH": f"{folder}:{os.environ.get('PYTHONPATH', '')}"}}


def drawn_at(graph, page, position):
    def near():
        return (
            np.linalg.norm(np.array(page.evaluate(POSITIONS) or [[9] * 3]) - position, axis=1).min()
            < 1e-3
        )

    graph.retry(near, f"a body at {position}")


def test_a_video_shows_the_very_frame_that_the_clock_is_at(graph, browser, dataset, without_ros):
    name = dataset.take_names()[0]
    frames = np.array(list(read_frames(dataset.video(name, "cam1"))), dtype=float)
    with review(graph, dataset.path, **without_ros) as url, tab(browser, url) as page:
        until(page, READY)
        page.keyboard.press(" ")
        until(page, "state.clock.speed == 0 && state.clock.t == state.take.duration_s")
        page.locator("#scrub").fill("0.3")
        for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
            page.keyboard.press(key)
        until(page, "Math.abs(state.clock.t - 11 / 30) < 1e-6")
        video = "document.querySelector('video')"
        until(page, f"!{video}.seeking && Math.floor({video}.currentTime * 30) == 11")
        shown = np.reshape(page.evaluate(PICTURE), (90, 160, 4))[..., :3]
        edges = lambda images: np.diff(images.mean(axis=-1), axis=-1)  # noqa: E731
        assert abs(edges(frames) - edges(shown)).mean(axis=(1, 2)).argmin() == 11
        expect(page.locator("#plots .now").first).to_have_attribute(
            "transform", f"translate({11 / 30})"
        )


def test_marks_are_those_of_the_commands(graph, browser, stacks, tmp_path, cli):
    ours, theirs = (
        DatasetReader(shutil.copytree(stacks.path, tmp_path / n)) for n in ("ours", "theirs")
    )
    first, second = ours.take_names()
    markup = "<img src=x onerror=\"document.title='broken'\">"
    for each in (ours, theirs):
        mark(each, [second], Change(instruction=markup))
    with review(graph, ours.path) as url, tab(browser, url) as page:
        until(page, READY)
        cube = ours.read(first).objects["red_cube"]
        for t in (6.0, 0.5):
            page.locator("#scrub").fill(f"{t:g}")
            drawn_at(graph, page, cube.values[cube.nearest(t), :3])
        page.keyboard.press("[")
        expect(page.locator("#trim")).to_contain_text("0.50 to")
        for time_s, said in (("0.2", "the times must rise"), ("4.5", "its subtasks are set")):
            page.fill("#subtasks input", time_s)
            page.click("#divide")
            expect(page.locator("#log")).to_contain_text(said)
        page.keyboard.press("ArrowDown")
        expect(page.locator("#facts")).to_contain_text(markup)
        assert page.locator("aside img").count() == 0
        for key, verdict in (("x", "rejected"), ("u", "kept"), ("x", "rejected")):
            page.keyboard.press(key)
            expect(page.locator("#verdict")).to_have_text(verdict)
        page.select_option("#only", "reject")
        expect(page.locator("#rows button")).to_have_count(1)
    for words in (
        ("mark", "--take", first, "--trim", "0.5:"),
        ("annotate", "--take", first, "--at", 4.5),
        ("mark", "--take", second, "--reject"),
    ):
        assert cli("dataset", words[0], theirs.path, *words[1:]).exit_code == 0
    assert [ours.annotation(n) for n in (first, second)] == [
        theirs.annotation(n) for n in (first, second)
    ]


def test_a_tab_that_was_left_open_only_watches_the_next_studio(graph, browser, dataset, stacks):
    with ExitStack() as stack:
        with review(graph, dataset.path) as url:
            until(page := stack.enter_context(tab(browser, url)), READY)
        expect(page.locator("#control")).to_have_text("The studio is not running")
        with review(graph, stacks.path, port=urlsplit(url).port):
            expect(page.locator("#subject")).to_have_text("stacks")
            until(page, "state.clock")
            expect(page.locator("#hand-over")).to_have_text("Take control")


def test_takes_of_a_real_arm_and_damaged_ones_open_too(graph, browser, dataset):
    real, damaged = dataset.take_names()
    take = dataset.read(real)
    (file := dataset.take_file(real, "vectors.h5")).unlink()
    write_vectors(file, replace(take, sim=None, objects={}))
    dataset.take_file(damaged, "vectors.h5").write_bytes(b"cut off")
    with review(graph, dataset.path) as url, tab(browser, url) as page:
        until(page, READY)
        expect(page.locator("#issues")).to_contain_text("drawn from its joint readings")
        expect(page.locator("video")).to_have_count(2)
        graph.retry(lambda: page.evaluate(POSITIONS), "the robot")
        before = np.array(page.evaluate(POSITIONS))
        page.locator("#scrub").fill("1.2")
        graph.retry(lambda: abs(page.evaluate(POSITIONS) - before).max() > 0.02, "it to move")
        expect(page.locator("#rows button").last).to_contain_text("1 problem")
        page.locator("#rows button").last.click()
        expect(page.locator("#issues")).to_contain_text("damaged or cut off")
        expect(page.locator("#verdict")).to_have_text("damaged")
        page.click("#reject")
        expect(page.locator("#verdict")).to_have_text("rejected")


def test_boundaries_are_shown_saved_and_never_dropped(graph, browser, stacks, tmp_path):
    dataset = DatasetReader(shutil.copytree(stacks.path, tmp_path / "stacks"))
    first, second = dataset.take_names()
    mark(dataset, [second], Change(trim=Trim(1.0, 2.0)))

    def saved():
        return [span.end_s for span in dataset.meta(first).subtasks["arm"][:-1]]

    with review(graph, dataset.path) as url, tab(browser, url, viewport=SMALL) as page:
        until(page, READY)
        field, origin, rows = map(page.locator, ("#subtasks input", "#origin", "#rows button"))
        expect(origin).to_have_text("automatic")
        assert 1 < float(field.input_value()) < dataset.meta(first).duration_s
        assert not dataset.annotation_file(first).exists()
        expect(page.locator("#issues")).to_have_text("None found.")
        assert page.evaluate(OVERFLOWING) == []

        field.fill("4.5")
        field.press("Enter")
        expect(origin).to_have_text("by hand")
        assert saved() == pytest.approx([4.5])
        field.fill("4.2")
        rows.last.click()
        expect(page.locator("#name")).to_have_text(second)
        assert saved() == pytest.approx([4.2])

        expect(rows.last).to_contain_text("failedtrimmed")
        expect(page.locator("#issues")).to_contain_text("Failed: the trim ends it with a condition")
        expect(page.locator("#hint")).to_contain_text("never fires")
        page.keyboard.press(" ")
        until(page, "state.clock.speed == 0 && state.clock.t == 2")

        rows.first.click()
        expect(field).to_have_value("4.20")
        field.fill("99")
        rows.last.click()
        expect(page.locator("#log")).to_contain_text("its subtasks are not saved")
        expect(page.locator("#unsaved")).to_contain_text(first)
        page.reload()
        until(page, READY)
        rows.first.click()
        expect(field).to_have_value("99")
        expect(origin).to_have_text("not saved")
        page.click("#revert")
        expect(field).to_have_value("4.20")


def test_every_bad_take_among_a_thousand_is_found_without_paging(graph, browser, tmp_path):
    odd = {
        333: {"task_success_at_stop": False},
        612: {"seconds": 2.4},
        777: {"misses": True},
        999: {"aside_m": 998 * 1e-5},
    }
    # More than a screenful, and the mildest, so that they come last.
    for number in range(860, 890):
        odd[number] = {"problems": ["interrupted: by Ctrl-C"]}
    with DatasetOwner(tmp_path / "many", "made", "collected") as owner:
        dataset = owner.dataset
        for number in range(1, 1001):
            take = reaching_take(number, **{"seconds": 1.5} | odd.get(number, {}))
            (folder := dataset.take_folder(take.meta.take_name)).mkdir(parents=True)
            write_vectors(folder / "vectors.h5", take)
    Damage(dataset, 40).truncate("vectors.h5")
    Damage(dataset, 499).value("tcp_pose/x", 20, np.nan)
    (dataset.take_folder("take_1000") / "notes.txt").write_text("mine")
    damaged, failed, odd_ones = [41, 500, 999, 1000], [333], [612, 777, *range(860, 890)]

    with review(graph, dataset.path) as url, tab(browser, url, viewport=SMALL) as page:
        until(page, READY)
        page.select_option("#only", "problems")
        expect(page.locator("#progress")).to_have_text("1,000 takes checked")
        rows = page.locator("#rows button")
        listed = rows.evaluate_all("(rows) => rows.map((row) => row.dataset.take)")
        assert listed == [f"take_{number}" for number in (*damaged, *failed, *odd_ones)]
        rows.nth(2).click()
        expect(page.locator("#issues")).to_contain_text("its motion is a copy of take_998")

        page.select_option("#only", "all")
        for measure, highest in (("duration", 612), ("regrasps", 777)):
            page.select_option("#sort", measure)
            expect(rows.first).to_have_attribute("data-take", f"take_{highest}")
        rows.last.scroll_into_view_if_needed()
        expect(rows).to_have_count(200)


def test_a_failure_is_played_from_its_place_on_the_map(graph, browser, tmp_path):
    takes = [reaching_take(1), failed_episode(2, "drop", 2.5), failed_episode(3, "stall", 0.5)]
    path = made_dataset(tmp_path / "rollouts", takes).path
    with review(graph, path) as url, tab(browser, url, viewport=SMALL) as page:
        until(page, f"{READY} && state.survey.done")
        expect(page.locator("#failures")).to_contain_text("1 drop")
        page.keyboard.press("ArrowDown")
        until(page, "state.take.name == 'take_02' && state.clock.t == 1")
        expect(page.locator("#issues")).to_contain_text("Failed: drop at 2.5 s")
        page.click("#failures [data-take=take_03]")
        until(page, "state.take.name == 'take_03' && state.clock.t == 3")
