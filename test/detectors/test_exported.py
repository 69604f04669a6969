import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

from gaze_search import Searcher
from gaze_search.cameras.images import read_image
from gaze_search.errors import ModelError
from support import BUS, BUS_PHOTO, CLOCK, iou


def export(weights, folder, **options):
    from ultralytics import YOLO

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Path(YOLO(shutil.copy(weights, folder)).export(device="cpu", **options))


@pytest.fixture(scope="module")
def static(weights, tmp_path_factory):
    return export(weights, tmp_path_factory.mktemp("static"), format="openvino", imgsz=384)


@pytest.fixture(scope="module")
def with_nms(weights, tmp_path_factory):
    options = {"format": "onnx", "dynamic": True, "nms": True, "simplify": False}
    return export(weights, tmp_path_factory.mktemp("nms"), imgsz=128, **options)


@pytest.mark.parametrize("kind", ["static", "with_nms"])
def test_an_export_finds_what_its_checkpoint_does(kind, request, searcher, living_room):
    exported = Searcher(request.getfixturevalue(kind))
    assert exported.detector.classes == searcher.detector.classes
    assert iou(exported.find(BUS_PHOTO, "bus").box, BUS) > 0.85
    clock, dog = exported.find_many(living_room, ["clock", "dog"])
    assert iou(clock.box, CLOCK) > 0.5
    assert dog.outcome == "absent"


def test_a_static_export_reads_a_large_glimpse_in_tiles(static):
    glimpse = np.full((1, 768, 2560, 3), 114, np.uint8)
    glimpse[0, 500:608, 2000:2081] = read_image(BUS_PHOTO)[::10, ::10]
    detector = Searcher(next(static.glob("*.xml"))).detector
    boxes, scores = detector.detect(glimpse)
    best = scores[0, :, detector.classes.index("bus")].argmax()
    assert iou(boxes[0, best], np.divide(BUS, 10) + np.tile((2000, 500), 2)) > 0.7


def test_an_export_needs_no_torch(with_nms):
    code = (
        "import sys; sys.modules['torch'] = sys.modules['ultralytics'] = None\n"
        "from gaze_search import Searcher; print(Searcher(sys.argv[1]).find(sys.argv[2], 'bus'))"
    )
    assert b"bus found" in subprocess.check_output(
        [sys.executable, "-c", code, with_nms, BUS_PHOTO]
    )


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("yolo11n.bin", "", "cannot load"),
        ("yolo11n.xml", "<html>", "cannot load"),
        ("metadata.yaml", "", "lacks Ultralytics' metadata"),
        ("metadata.yaml", "{names: {0: a}, stride: 32, task: obb}", "no upright YOLO boxes"),
        (
            "metadata.yaml",
            "{names: {0: a}, stride: 1, task: detect, head: Detect}",
            "another model",
        ),
    ],
)
def test_a_damaged_export_is_one_line(static, tmp_path, file, content, message):
    folder = shutil.copytree(static, tmp_path / "copy")
    (folder / file).write_text(content)
    with pytest.raises(ModelError, match=message) as raised:
        Searcher(folder).find(BUS_PHOTO, "a")
    assert "\n" not in str(raised.value)
