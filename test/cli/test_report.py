"""`dataset report`, read back with an HTML parser, a Markdown parser and a browser."""

import base64
import html
import io
import json
import os
import re
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from browser import find_chromium
from demoforge_core.streams.series import VectorStream
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.annotations import Annotation
from made_takes import made_arm, made_dataset, made_take
from rig_takes import SIZE, image_number, write_rig_take

FILES = ("dataset_stats.json", "DATA_DICTIONARY.md", "report.html")
MARKUP = '<script>alert(1)</script> | `a` *b* _c_ [d](http://e) ![f](g) &amp; "{{ 7*7 }}" \\'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


@pytest.fixture
def report(cli):
    """The page, and the dictionary as GitHub's dialect renders it."""

    def run(path, *options, at=None):
        result = cli("dataset", "report", path, *options)
        assert result.exit_code == 0, result.stderr
        dictionary = ((at or path) / "DATA_DICTIONARY.md").read_text()
        rendered = MarkdownIt().enable(["table", "strikethrough"]).render(dictionary)
        return Page(((at or path) / "report.html").read_text()), Page(rendered)

    return run


@pytest.fixture
def made(tmp_path):
    takes = [made_take(1, operator="ana"), made_take(2, operator="bo")]
    return made_dataset(tmp_path / "made", takes)


def test_the_page_has_pictures_and_plots_and_needs_no_other_file(report, dataset):
    page, _ = report(dataset.path)
    assert len(page.all("img")) == 2 * 2 * 4
    for expected in ("Pinch the air", "Validation passes", "carrot: position", "of 16 cells"):
        assert expected in page.text
    sections = {f"#{section['id']}" for section in page.all("section")}
    targets = [a[key] for _, a in page.elements for key in ("src", "href") if key in a]
    assert all(target in sections or target.startswith("data:") for target in targets)
    for name in FILES:
        assert str(dataset.path.parent) not in (dataset.path / name).read_text()
    assert not any("nan" in path["d"] for path in page.all("path"))


def test_the_dictionary_explains_every_column_and_its_example_runs(report, dataset, monkeypatch):
    report(dataset.path)
    text = (dataset.path / "DATA_DICTIONARY.md").read_text()
    stats = json.loads((dataset.path / "dataset_stats.json").read_text())
    for channel, found in stats["value_ranges"].items():
        group, column = channel.split("/")
        part = text.partition(f"### {group}\n")[2].partition("\n#")[0]
        _, _, meaning, low = re.search(rf"^\| {column} \|.*", part, re.M)[0].split(" | ")[:4]
        assert meaning, channel
        assert float(low.replace(",", "")) == pytest.approx(found["min"], rel=1e-9, abs=1e-4)
    monkeypatch.chdir(dataset.path)
    names = {}
    exec(text.partition("```python")[2].partition("```")[0], names)
    assert len(names["at_frames"]["q1"]) == stats["takes"][0]["cameras"]["cam1"]["frames"]


def test_thumbnails_are_the_right_frames_of_a_trimmed_rig_take(report, collected, tmp_path):
    name = collected.take_names()[0]
    write_rig_take(tmp_path / name, collected.read(name))
    rig = DatasetReader(tmp_path)
    Annotation(start_s=0.6, end_s=1.7).write(rig.annotation_file(name))
    page, _ = report(tmp_path, "--no-decode")
    jpegs = [base64.b64decode(image["src"].partition(",")[2]) for image in page.all("img")]
    images = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs[:4]]
    shown, kept = [image_number(np.array(i)) for i in images], rig.read(name).cameras["cam1"].index
    assert images[0].size == SIZE
    assert (shown[0], shown[-1]) == (kept[0], kept[-1])
    assert shown == sorted(set(shown))
    assert "not searched for black or frozen" in page.text


def test_problems_are_listed_and_an_unreadable_take_hides_nothing(report, cli, dataset):
    first, second = dataset.take_names()
    dataset.take_file(first, "vectors.h5").write_bytes(b"")
    dataset.video(second, "cam1").write_bytes(b"not a video")
    page, dictionary = report(dataset.path)
    validation = json.loads(cli("dataset", "validate", dataset.path, "--json").stdout)
    for document in (page, dictionary):
        assert f"Validation fails, with {len(validation['issues'])} issues" in document.text
        assert len(re.findall(r"vectors\.h5\W*damaged", document.text)) == 1
        assert re.search(rf"{first}\s*unreadable", document.text)
        assert str(dataset.path) not in document.text
    assert "cam1: no image can be read" in page.text
    assert [image["alt"][:4] for image in page.all("img")] == ["cam2"] * 4


def test_thresholds_decide_what_is_a_problem(cli, made, tmp_path):
    def counts(*options):
        return json.loads(cli("dataset", "report", made.path, "--json", *options).stdout)["counts"]

    (tmp_path / "limits.yaml").write_text("rates_hz: {command: 500}\n")
    assert counts() == {"takes": 2, "unreadable": 0, "issues": 0, "warnings": 0}
    assert counts("--thresholds", tmp_path / "limits.yaml")["issues"] == 2


def test_names_and_task_text_stay_text(report, cli, tmp_path):
    name, said = MARKUP.replace("/", ""), f"{MARKUP}\n# heading\x1b[2J\u202e"
    pose = VectorStream(np.arange(201) / 50, np.tile([0.1, 0.2, 0, 0, 0, 0, 1], (201, 1)))
    take = made_take(
        1,
        {name: made_arm(), "other": made_arm()},
        objects={name: pose},
        take_name=f"``` {name}",
        operator=said,
        instruction=said,
        problems=[said],
    )
    path = made_dataset(tmp_path / name, [take]).path
    page, dictionary = report(path)
    for document in (page, dictionary):
        assert rf"{MARKUP}\n# heading\x1b[2J\u202e" in document.text
        assert f"{name}/ur_joint_states" in document.text
        assert not document.all("img") + document.all("em")
        assert len(document.all("h1")) == len(document.all("code")) == 1
    assert (len(page.all("script")), dictionary.all("script"), dictionary.all("a")) == (1, [], [])
    assert "\x1b" not in cli("dataset", "stats", path).stdout


def test_a_name_that_is_not_utf8_is_written_with_escapes(report, made):
    os.rename(made.take_folder("take_02"), os.fsencode(made.path) + b"/takes/take_02_\xff")  # noqa: PTH104
    assert r"take_02_\udcff" in report(made.path)[0].text


def test_links_lead_no_reading_or_writing_outside_the_dataset(report, cli, dataset, tmp_path):
    first, second = dataset.take_names()
    for inside in (dataset.video(first, "cam1"), dataset.take_folder(second)):
        inside.symlink_to(inside.rename(tmp_path / inside.name))
    page, _ = report(dataset.path)
    assert [image["alt"][:4] for image in page.all("img")] == ["cam2"] * 4
    assert f"takes/{second}/vectors.h5 leads outside the dataset" in page.text

    elsewhere = (dataset.path / "report.html").rename(tmp_path / "elsewhere.html")
    (dataset.path / "report.html").symlink_to(elsewhere)
    before = elsewhere.stat().st_mtime_ns
    assert "so it stays" in cli("dataset", "report", dataset.path).stderr
    assert elsewhere.stat().st_mtime_ns == before


def test_a_filtered_report_needs_its_own_place_and_says_what_it_is(report, cli, made, tmp_path):
    options = ("--operator", "bo")
    assert "--out" in cli("dataset", "report", made.path, *options).stderr
    assert "only some" in cli("dataset", "report", made.path, *options, "--out", made.path).stderr
    for document in report(made.path, *options, "--out", tmp_path / "bo", at=tmp_path / "bo"):
        assert "a selection, 1 of 2 takes (operators: bo)" in document.text
        assert "take_01" not in document.text
    assert not any((made.path / name).exists() for name in FILES)


def test_out_may_be_one_file_and_force_replaces_only_a_report(cli, made, tmp_path):
    def code(*options):
        return cli("dataset", "report", made.path, "--out", *options).exit_code

    out = tmp_path / "out"
    assert [code(out / "a.html"), code(out / "a.html"), code(out / "a.html", "--force")] == [
        0,
        1,
        0,
    ]
    (out / "DATA_DICTIONARY.md").write_text("# Ours, by hand")
    assert code(out, "--force") == 1
    assert sorted(path.name for path in out.iterdir()) == ["DATA_DICTIONARY.md", "a.html"]
    assert (out / "DATA_DICTIONARY.md").read_text() == "# Ours, by hand"


def test_a_large_dataset_lists_every_take_but_draws_a_sample(report, tmp_path):
    arms = [made_arm(joints=1, seconds=1 + n / 50, phase=n) for n in range(40)]
    arms[17].command.position[3] = np.nan
    takes = [made_take(n + 1, {"arm": arm}) for n, arm in enumerate(arms)]
    page, _ = report(made_dataset(tmp_path / "many", takes).path)
    styles = [path["class"].split() for path in page.all("path")]
    assert sum("line" in style for style in styles) == 24 * len(["gripper", "joint"])
    assert ["line", "issue"] in styles
    assert "24 of the 40 takes" in page.text
    assert all(take.meta.take_name in page.text for take in takes)


# The report forbids every script but its own, so this one works on it from outside.
HARNESS = """<iframe src="report.html" style="width: 340px; color-scheme: light"></iframe>
<iframe src="report.html" style="width: 1200px; color-scheme: dark"></iframe><pre></pre>
<script>onload = () => {
  const [narrow, wide] = [frames[0].document, frames[1].document];
  const names = () => [...wide.querySelectorAll(".searchable tbody tr:not([hidden])")]
    .map((row) => row.cells[0].textContent);
  narrow.querySelectorAll("details").forEach((part) => (part.open = true));
  wide.querySelector("th button").click();
  wide.querySelector("th button").click();
  const sorted = names();
  wide.querySelector("input").value = "TAKE_01";
  wide.querySelector("input").dispatchEvent(new Event("input"));
  document.querySelector("pre").textContent = JSON.stringify({
    sorted,
    filtered: names(),
    overflow: narrow.documentElement.scrollWidth - narrow.documentElement.clientWidth,
    images: [...wide.images].map((image) => image.naturalWidth),
    red: [narrow, wide].map((d) => +getComputedStyle(d.body).backgroundColor.match(/\\d+/)[0]),
  });
}</script>"""


def test_in_a_browser_it_fits_a_phone_turns_dark_sorts_and_filters(report, dataset, tmp_path):
    browser = find_chromium()
    report(dataset.path, "--no-decode")
    (dataset.path / "harness.html").write_text(HARNESS)
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync "
        "disable-component-update allow-file-access-from-files dump-dom"
    )
    command = [browser, *(f"--{flag}" for flag in flags.split())]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [(dataset.path / "harness.html").as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dumped)[1]))
    names = dataset.take_names()
    assert (seen["sorted"], seen["filtered"]) == (names[::-1], names[:1])
    assert seen["overflow"] == 0
    assert seen["images"] == [160] * 16
    assert seen["red"][0] > 200 > 50 > seen["red"][1]
