"""A real Chromium, and the studio as it is started for one."""

import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from graph import PATIENCE_S

LAPTOP = {"width": 1366, "height": 768}
IWER = Path(sys.prefix, "share/iwer/node_modules/iwer/build/iwer.min.js")
OFFLINE = [
    *("--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"),
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
]
COUNT_NOTES = """{
    window.notes = [];
    const { start } = OscillatorNode.prototype;
    OscillatorNode.prototype.start = function (at) {
        notes.push(this.frequency.value);
        start.call(this, at);
    };
}"""

expect.set_options(timeout=PATIENCE_S * 1000)


def find_chromium():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    return next(filter(None, found), None) or pytest.skip("no Chromium. Run: make browser")


@contextmanager
def chromium(folder):
    """At the lowest priority: it draws in software here, and must not stall the rig."""
    (launcher := folder / "nice-chromium").write_text(
        f'#!/bin/sh\nexec nice -n 19 {find_chromium()} "$@"\n'
    )
    launcher.chmod(0o755)
    with sync_playwright() as playwright:
        flags = [*OFFLINE, "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        yield (browser := playwright.chromium.launch(executable_path=launcher, args=flags))
        browser.close()


@contextmanager
def tab(browser, url, script="", viewport=LAPTOP):
    """On leaving, it checks that the page threw nothing and asked for nothing elsewhere."""
    context = browser.new_context(viewport=viewport, ignore_https_errors=True)
    context.set_default_timeout(PATIENCE_S * 1000)
    page, faults, own = (
        context.new_page(),
        [],
        (re.match(r"\w+://[^/]+/", url)[0], "data:", "blob:"),
    )
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    context.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    # Behind one of the browser's own dialogs, nobody could stop the arm.
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.add_init_script(script)
    page.goto(url)
    try:
        yield page
    finally:
        context.close()
    assert not faults, faults


def address(graph, process):
    found = lambda: re.search(r"The studio is at (\S+)", process.output)  # noqa: E731
    return graph.until(found, "the studio")[1]


def until(page, expression):
    """`state` is what the studio has shown the page."""
    page.evaluate("import('/link.js').then((link) => { window.state = link.state })")
    guarded = f"() => {{ try {{ return {expression} }} catch {{ return false }} }}"
    try:
        return page.wait_for_function(guarded, polling=20).json_value()
    except Error as error:
        raise AssertionError(f"{expression}: {error}\n{page.inner_text('body')}") from None


def on_screen(page, point):
    """The pixel at which a point of the robot's world is drawn."""
    return page.evaluate(
        """async (point) => {
            const { viewer, fromWorld } = await import("/viewer.js");
            const seen = viewer.camera.position.clone().set(...point).applyMatrix4(fromWorld());
            const { x, y } = seen.project(viewer.camera);
            const box = viewer.canvas.getBoundingClientRect();
            return [box.left + ((x + 1) / 2) * box.width, box.top + ((1 - y) / 2) * box.height];
        }""",
        list(map(float, point)),
    )
