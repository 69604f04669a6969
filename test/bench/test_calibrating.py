import json

import numpy as np
import pytest

from gaze_search import Searcher
from gaze_search.bench import calibrating
from gaze_search.calibration_file import read_calibration
from gaze_search.cli.main import main


@pytest.fixture
def folder(shared, tmp_path):
    """Six real photos with their boxes."""
    source = shared / "data" / "coco"
    document = json.loads((source / "instances.json").read_text())
    document["images"] = sorted(document["images"], key=lambda image: image["id"])[:6]
    (tmp_path / "instances.json").write_text(json.dumps(document))
    (tmp_path / "images").mkdir()
    for image in document["images"]:
        (tmp_path / "images" / image["file_name"]).symlink_to(
            source / "images" / image["file_name"]
        )
    return tmp_path


@pytest.fixture
def calibrate(folder, weights, capsys):
    def run(*options):
        words = folder, "--out", folder / "out.safetensors", "--detector", weights, "--json"
        status = main(
            ["calibrate", *map(str, (*words, "--size", "640x480", "--looks", 2, *options))]
        )
        out, err = capsys.readouterr()
        return (json.loads(out) if status == 0 else None), err

    return run


def test_a_fit_on_photos_expects_people_to_score_as_people(calibrate, folder, weights, living_room):
    summary, _ = calibrate()
    assert (summary["photos"], summary["looks"]) == (6, 12)
    assert summary["detections"] > 12
    sensor, origin = read_calibration(folder / "out.safetensors")
    assert sensor.expected_scores[0].argmax() == origin.classes.index("person")
    searcher = Searcher(weights, preset="pred", calibration=str(folder / "out.safetensors"))
    assert searcher.find(living_room, "tv").found


def test_an_interrupted_run_resumes_and_gives_what_workers_give(calibrate, folder, monkeypatch):
    done, sample = [], calibrating.Sampler.__call__

    def interrupted(self, photo):
        done.append(photo.id)
        if len(done) == 3:
            raise KeyboardInterrupt
        return sample(self, photo)

    with monkeypatch.context() as patch:
        patch.setattr(calibrating.Sampler, "__call__", interrupted)
        assert calibrate("--seed", 5)[0] is None
        assert not (folder / "out.safetensors").exists()
        resumed, _ = calibrate("--seed", 5)
    assert (len(done), len(set(done))) == (7, 6)
    alpha = read_calibration(folder / "out.safetensors")[0].alpha
    # A setting that the fovea ignores makes it a new run with the same result.
    assert calibrate("--seed", 5, "--jobs", 2, "--zoom-size", 99)[0] == resumed
    assert read_calibration(folder / "out.safetensors")[0].alpha == pytest.approx(alpha, rel=0.01)


def test_missing_broken_and_excluded_photos_are_left_out(calibrate, folder):
    missing, broken, excluded, *_ = sorted((folder / "images").iterdir())
    missing.unlink()
    broken.unlink()
    broken.write_text("no image")
    trial = {"name": excluded.name, "task": "cup", "X": [], "Y": []}
    (folder / "trials.txt").write_text(json.dumps([trial]))
    summary, err = calibrate("--exclude", folder / "trials.txt")
    assert summary, err
    assert (summary["photos"], summary["unreadable_photos"]) == (3, 2)
    assert f"1 × missing image, left out: {missing}" in err
    assert f"1 × unreadable image, left out: {broken}" in err


def test_boxes_that_match_nothing_are_an_error(calibrate, folder):
    document = json.loads((folder / "instances.json").read_text())
    for annotation in document["annotations"]:
        annotation["bbox"] = (np.array(annotation["bbox"]) / 640).tolist()
    (folder / "instances.json").write_text(json.dumps(document))
    summary, err = calibrate("--limit", 2)
    assert summary is None
    assert "no detection matched a labelled object in 2 photos" in err
