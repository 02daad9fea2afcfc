"""By default `dataset upload` sends nothing that the operator threw away."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import demoforge
from bag_files import make, write_bag
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeEvent
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.depth import metres_png, read_depth, write_depth
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import read_frames
from hub_server import Hub, files_in, use_hub
from numbered_images import read
from numbered_takes import make_take, write_dataset

pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=:DeprecationWarning")

SOURCE = Path("source")
FIRST, SECOND, THIRD = (make_take(number).meta.take_name for number in (1, 2, 3))


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Hub() as server:
        use_hub(server, monkeypatch, tmp_path / "hf")
        yield server


@pytest.fixture
def upload(hub):
    def run(source=SOURCE, **options):
        """Upload, and put what arrived in ./back."""
        before = files_in(source)
        result = demoforge.upload("hf://lab/set", source, force=True, **options)
        assert files_in(source) == before
        shutil.rmtree("back", ignore_errors=True)
        for name, content in hub.repositories["lab/set"].files.items():
            put(Path("back", name), content)
        return result

    return run


def put(path, content=b"frames"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def bags(result):
    return {name.rpartition("/")[0] for name in result.files if name.startswith("bags/")}


def test_only_the_bags_of_takes_that_go_are_sent(upload):
    write_dataset(SOURCE, [make_take(1, 11)])
    folders = [FIRST, SECOND, f"discarded/{THIRD}", "open/take_04", "damaged/take_05"]
    for folder in folders:
        put(SOURCE / "bags" / folder / "data_0.mcap")
    put(SOURCE / "takes" / FIRST / "Thumbs.db")
    result = upload()
    assert bags(result) == {f"bags/{FIRST}"}
    assert "1 file(s) of a discarded take" in result.warnings[0]
    assert not Path("back/takes", FIRST, "Thumbs.db").exists()
    assert bags(upload(include_discarded=True)) == {f"bags/{folder}" for folder in folders}


@pytest.mark.parametrize("how", ["marked", "noted by the recorder", "removed"])
def test_a_rejected_take_leaves_no_trace_and_is_not_counted(upload, cli, how):
    write_dataset(SOURCE, [make_take(1, 11), make_take(2, 11, instruction="Drop it")])
    assert cli("dataset", "stats", SOURCE).exit_code == 0
    put(SOURCE / "bags" / SECOND / "data_0.mcap")
    put(SOURCE / "overlays/20260301-120000-top.png")
    if how == "marked":
        demoforge.mark(SOURCE, demoforge.Selection(takes=[2]), verdict="reject")
    elif how == "removed":
        shutil.rmtree(SOURCE / "takes" / SECOND)
    else:
        put(SOURCE / f"bags/{SECOND}.rejected", b"")
    kept = [f"takes/{FIRST}/{name}" for name in ("top.mp4", "vectors.h5")]
    assert upload().files == ["README.md", "metadata.json", *kept]
    sent = b"".join(files_in(Path("back")).values())
    assert SECOND.encode() not in sent
    assert b"Drop it" not in sent
    assert b"| Takes | 1," in sent
    assert cli("dataset", "validate", "back").exit_code == 0
    everything = upload(include_rejected=True, include_discarded=True).files
    assert set(everything) == {"README.md", *files_in(SOURCE)}


@pytest.mark.parametrize("operators", [True, False])
def test_a_trimmed_take_goes_without_what_was_trimmed_off(upload, cli, operators):
    take = make_take(1, operator="Ingrid")
    filmed, dataset = write_dataset(Path("filmed"), [take]), write_dataset(SOURCE, [])

    def with_depth(take, folder):
        shutil.copy(filmed.video(FIRST, "top"), folder)
        pngs = (metres_png(np.full((4, 4), frame + 1.0)) for frame in range(31))
        write_depth(folder / "depth.h5", "top", take.cameras["top"], pngs)
        return take

    save_take(dataset, take, with_depth)
    write_dataset(SOURCE, [])
    put(SOURCE / "bags" / FIRST / "data_0.mcap")
    demoforge.mark(SOURCE, demoforge.Selection(takes=[1]), trim=(0.42, 0.81))
    assert not bags(upload(operators=operators))
    back = DatasetReader(Path("back"))
    assert [read(image)[1] for image in read_frames(back.video(FIRST, "top"))] == [*range(13, 25)]
    depths = read_depth(back.take_file(FIRST, "depth.h5"), "top")
    assert [image[0, 0] // 1000 - 1 for image in depths] == [*range(13, 25)]
    for columns in back.stored(FIRST).tables.values():
        assert 0.4 <= columns["t_rel_s"].min() <= columns["t_rel_s"].max() <= 0.81
    before, after = (each.read(FIRST).arms["arm"].joints for each in (dataset, back))
    np.testing.assert_equal(vars(after), vars(before))
    result = cli("dataset", "validate", "back")
    assert result.exit_code == 0, result.stdout


@pytest.mark.parametrize(
    ("last", "is_sent"), [([], True), (["discard"], False), (["stop", "reject"], False)]
)
@pytest.mark.parametrize("built", [True, False])
def test_a_sessions_bag_goes_only_if_all_of_its_takes_do(upload, last, is_sent, built):
    write_dataset(SOURCE, [make_take(1, 11)] if built else [])
    events = [(FIRST, "start"), (FIRST, "stop")]
    events += [(SECOND, event) for event in (["start", *last] if last else [])]
    texts = [
        TakeEvent(event=event, take=take, stamp_ns=number).model_dump_json()
        for number, (take, event) in enumerate(events)
    ]
    messages = [
        ("/take/events", number, make("std_msgs/String", data=text))
        for number, text in enumerate(texts)
    ]
    (SOURCE / "bags").mkdir()
    write_bag(SOURCE / "bags/session", messages)
    if built or is_sent:
        assert bags(upload()) == ({"bags/session"} if is_sent else set())
    else:
        with pytest.raises(DemoforgeError, match="a bag that also holds what was thrown away"):
            upload()


def test_an_export_with_rejected_takes_needs_to_be_asked_for(upload):
    write_dataset(SOURCE, [make_take(1, 11, verdict="reject")])
    demoforge.convert(SOURCE, to="lerobot-v2", include_rejected=True, out="export")
    with pytest.raises(DemoforgeError, match="holds 1 rejected take"):
        upload(Path("export"))
    assert upload(Path("export"), include_rejected=True).tag == "v2.1"
    assert demoforge.download("hf://lab/set", out="fetched").warnings == []
    assert len(demoforge.import_dataset("fetched", out="takes").takes) == 1
