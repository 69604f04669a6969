import json

import pytest

from gaze_search.metrics.humans import read_humans


@pytest.fixture(scope="session")
def search18(shared):
    return shared / "data" / "coco_search18"


@pytest.fixture(scope="session")
def test_split(search18):
    return search18 / "fixations" / "coco_search18_fixations_TP_test_512x320.json"


@pytest.fixture(scope="session")
def test_cases(test_split):
    return list(read_humans([test_split], []).values())


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return save
