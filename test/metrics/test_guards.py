import json

import pytest

from gaze_search.bench.table import markdown
from gaze_search.cli.main import main
from gaze_search.errors import DatasetError
from gaze_search.metrics.predictions import read_predictions


@pytest.mark.parametrize("frame", [None, "512x320"])
def test_predictions_without_the_starting_fixation_are_refused(shared, tmp_path, frame):
    file = next((shared / "data/coco_search18/predictions").glob("clipgaze*.json"))
    records = [r | {"X": r["X"][1:], "Y": r["Y"][1:]} for r in json.loads(file.read_text())]
    (tmp_path / "late.json").write_text(json.dumps(records))
    with pytest.raises(DatasetError, match=r"starting fixation|ambiguous"):
        read_predictions([tmp_path / "late.json"], [], frame)


@pytest.mark.parametrize(
    "words",
    [
        ["score", "score.json", "--humans", "h", "--report", "."],
        ["calibrate", ".", "--out", "score.json"],
    ],
)
def test_an_output_never_replaces_another_kind_of_file(tmp_path, monkeypatch, capfd, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "score.json").write_text("[]")
    assert main(words) == 2
    assert f"{words[-2]}" in capfd.readouterr().err
    assert (tmp_path / "score.json").read_text() == "[]"


def test_a_name_stays_text_in_a_table():
    assert markdown([{"method": "a|<b>\n`"}]).splitlines()[-1] == r"| a\|\<b> \` |"
