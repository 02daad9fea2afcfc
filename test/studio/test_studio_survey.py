"""The background checks behind the reviewer's page, with no browser."""

import shutil
import time

import numpy as np
import pytest

from damage import Damage
from demoforge_data.checks import validate
from demoforge_data.checks.validation import TakeChecker
from demoforge_data.dataset import take_cache
from demoforge_data.dataset.marks import Change, Trim, mark
from demoforge_studio.review import survey as survey_module
from demoforge_studio.review.findings import dataset_findings, take_findings
from demoforge_studio.review.survey import DatasetSurvey
from demoforge_studio.review.survey_result import SurveyResult
from graph import PATIENCE_S
from made_takes import made_dataset
from reaching_takes import reaching_take


@pytest.fixture(autouse=True)
def _quick_and_private(monkeypatch, tmp_path):
    monkeypatch.setattr(survey_module, "_SCAN_S", 0.05)
    monkeypatch.setattr(take_cache, "cache_folder", lambda: tmp_path / "cache")


@pytest.fixture
def reaches(tmp_path):
    takes = [reaching_take(n, misses=n == 2) for n in range(1, 5)]
    return made_dataset(tmp_path / "reaches", takes)


def settled(survey, condition=lambda result: True):
    deadline = time.monotonic() + PATIENCE_S
    while not (dataset_findings(result := survey.result)["done"] and condition(result)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def findings(result):
    return [*result.overall, *(issue for each in result.findings.values() for issue in each)]


def test_it_finds_what_validate_does_as_takes_are_changed_trimmed_and_added(reaches):
    with DatasetSurvey(reaches) as survey:
        assert list(settled(survey).findings) == ["take_02"]
        Damage(reaches, 0).value("tcp_pose/x", 5, np.nan)
        settled(survey, lambda result: "take_01" in result.findings)
        mark(reaches, ["take_01"], Change(trim=Trim(0.2, None)))
        result = settled(survey, lambda result: result.takes["take_01"].trimmed)
        assert result.measures["take_01"].duration == 2.8
        shutil.copytree(reaches.take_folder("take_03"), reaches.take_folder("take_05"))
        shutil.rmtree(reaches.take_folder("take_04"))
        expected = validate(reaches).findings
        assert {"duplicates", "metadata", "regrasps"} <= {issue.check for issue in expected}
        settled(survey, lambda result: set(findings(result)) == set(expected))


def test_it_looks_at_the_videos_too(dataset):
    Damage(dataset).film("cam1.mp4", lambda frames: [0 * frame for frame in frames])
    with DatasetSurvey(dataset) as survey:
        found = findings(settled(survey))
    assert found == validate(dataset).findings
    assert [issue.check for issue in found] == ["black_video"]


def test_a_second_start_checks_only_what_changed_and_never_writes_there(reaches, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in reaches.path.rglob("*")}

    before = files()
    with DatasetSurvey(reaches) as survey:
        settled(survey)
    assert files() == before
    Damage(reaches, 2).truncate("vectors.h5")
    checked, check = [], TakeChecker.check

    def noted(checker, name, decode):
        checked.append(name)
        return check(checker, name, decode)

    monkeypatch.setattr(TakeChecker, "check", noted)
    with DatasetSurvey(reaches) as survey:
        assert list(settled(survey).findings) == ["take_02", "take_03"]
    assert checked == ["take_03"]


def test_it_works_where_no_cache_can_be_written(reaches, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    with DatasetSurvey(reaches) as survey:
        assert list(settled(survey).findings) == ["take_02"]


def test_none_are_found_only_once_every_take_is_checked(reaches):
    def said(result):
        return [line["text"] for line in take_findings(result, "take_01")["lines"]]

    with DatasetSurvey(reaches) as survey:
        whole = settled(survey)
    begun = SurveyResult(whole.names, {"take_01": whole.takes["take_01"]})
    assert said(SurveyResult(whole.names)) == ["Not checked yet."]
    assert said(begun) == ["It is not yet compared with all the other takes."]
    assert dataset_findings(begun)["progress"] == "3 of 4 takes not checked yet"
    assert said(whole) == ["None found."]
