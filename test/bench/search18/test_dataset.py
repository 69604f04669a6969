import pytest
from PIL import Image

from gaze_search.bench.search18.dataset import read_search18
from gaze_search.errors import DatasetError
from gaze_search.metrics.problems import grouped

CLASSES = ("bottle", "toilet", "mouse")


@pytest.fixture
def root(lay_out, tmp_path):
    return lay_out(tmp_path)


def test_a_part_of_the_dataset_runs_and_the_rest_is_named(root):
    dataset = read_search18(root, CLASSES)
    assert [(t.target, t.stop, len(t.oracle)) for t in dataset.trials] == [
        ("bottle", "oracle", 1),
        ("bottle", "own", 0),
        ("mouse", "own", 0),
        ("toilet", "oracle", 1),
        ("toilet", "own", 0),
    ]
    missing = grouped(dataset.problems)["case whose image is missing, left out"]
    assert len(missing) == len(dataset.every_case) - 3
    assert "bottle/000000394517.jpg" in missing


def test_cases_are_chosen_by_split_condition_and_limit(root):
    def tasks(**choice):
        return [case.task for case in read_search18(root, CLASSES, **choice).cases]

    assert tasks(splits=["valid"]) == ["toilet"]
    assert tasks(conditions=["absent"]) == ["mouse"]
    assert len(tasks(limit=2)) == 2
    with pytest.raises(DatasetError, match="no case of train"):
        tasks(splits=["train"])


def test_flawed_images_and_unknown_tasks_are_named(root):
    (bottle,), (mouse,) = root.glob("images/bottle/*"), root.glob("*_TA/mouse/*")
    content = bottle.read_bytes()
    bottle.unlink()
    bottle.write_bytes(content[:20_000])
    assert [c.task for c in read_search18(root, CLASSES).cases] == ["mouse", "toilet"]
    mouse.unlink()
    Image.new("RGB", (640, 480)).save(mouse)
    kinds = grouped(read_search18(root, CLASSES).problems)
    assert bottle.name in kinds["case whose image is unreadable, left out"][0]
    assert mouse.name in kinds["case whose image is not 1680x1050, left out"][0]
    with pytest.raises(DatasetError, match="can be run"):
        read_search18(root, ["bottle", "mouse"])


def test_a_flat_folder_serves_and_a_looped_link_does_no_harm(root):
    (bottle,) = root.glob("images/bottle/*")
    bottle.rename(root / "images" / bottle.name.upper())
    (root / "images" / "again").symlink_to(root)
    assert len(read_search18(root, CLASSES).cases) == 3


def test_a_models_fixations_are_not_taken_for_peoples(root):
    record = '[{"name": "000000137967.jpg", "task": "bottle", "X": [256], "Y": [160]}]'
    (root / "predicted_fixations.json").write_text(record)
    assert [len(case.humans) for case in read_search18(root, CLASSES).cases] == [2, 2, 2]


def test_a_folder_without_fixations_is_an_error(tmp_path):
    with pytest.raises(DatasetError, match="no coco_search18_fixations"):
        read_search18(tmp_path, CLASSES)
