import shutil

import pytest

from gaze_search import Searcher
from gaze_search.detectors.weights import find_model
from gaze_search.errors import ModelError


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("models/yolo11n.pt", "no weights file models/yolo11n.pt"),
        ("yolo99z.pt", "neither a file nor an Ultralytics model"),
        ("", "is not a detector"),
        ("/etc", "is not a detector"),
    ],
)
def test_missing_weights_name_the_ways_out(name, message):
    with pytest.raises(ModelError, match=f"{message}.*facebook/detr-resnet-50"):
        Searcher(name)


@pytest.mark.parametrize("content", [b"", b"<html>not found</html>"])
def test_broken_weights_are_one_line(tmp_path, content):
    (tmp_path / "broken.pt").write_bytes(content)
    with pytest.raises(ModelError, match=r"cannot load .*broken\.pt") as raised:
        Searcher(tmp_path / "broken.pt")
    assert "\n" not in str(raised.value)


def test_a_download_is_cached_whole_or_not_at_all(weights, tmp_path, monkeypatch):
    from ultralytics.utils import downloads

    def fail_halfway(url, file, **_):
        file.write_bytes(b"half")
        raise ConnectionError(url)

    monkeypatch.setenv("GAZE_SEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(downloads, "safe_download", fail_halfway)
    with pytest.raises(ModelError, match=f"cannot download yolo11n.pt.*copy it into {tmp_path}"):
        find_model("yolo11n")
    assert not list((tmp_path / "weights").iterdir())
    monkeypatch.setattr(
        downloads, "safe_download", lambda url, file, **_: shutil.copy(weights, file)
    )
    assert find_model("yolo11n.pt").fingerprint == find_model(weights).fingerprint


def test_retrained_weights_under_one_name_are_another_model(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"first")
    first = find_model(str(tmp_path / "best.pt"))
    (tmp_path / "best.pt").write_bytes(b"other")
    assert find_model(str(tmp_path / "best.pt")).fingerprint != first.fingerprint
