import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from gaze_search.errors import GazeSearchError
from gaze_search.metrics.resumption import resumed

# Two pieces end at once, and two keep both workers busy.
PROGRAM = """
import signal, sys, time
from gaze_search.exits import guarded
from gaze_search.metrics.resumption import resumed
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(guarded(lambda: list(resumed("naps", time.sleep, [0, 0, 600, 600], "abcd", 2))))
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("send", "number", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_an_ended_run_leaves_no_worker_and_resumes(tmp_path, monkeypatch, send, number, status):
    monkeypatch.setenv("GAZE_SEARCH_CACHE", str(tmp_path))
    with (tmp_path / "log").open("w") as log:
        run = subprocess.Popen([sys.executable, "-c", PROGRAM], stderr=log, start_new_session=True)
    try:
        wait_until(lambda: len(list(tmp_path.glob("naps/*.json"))) == 2)
        workers = psutil.Process(run.pid).children(recursive=True)
    finally:
        send(run.pid, number)
    assert run.wait(120) == status
    assert len(workers) >= 2
    wait_until(lambda: not any(map(is_alive, workers)))
    assert "KeyboardInterrupt" not in (tmp_path / "log").read_text()
    assert list(resumed("naps", abs, [1, 2, 3, 4], "abcd")) == [None, None, 3, 4]


def test_a_full_disk_keeps_no_part_of_a_piece(tmp_path, monkeypatch):
    def half(path, text, encoding):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setenv("GAZE_SEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(Path, "write_text", half)
    with pytest.raises(GazeSearchError, match="free some space"):
        list(resumed("sizes", abs, [1], "a"))
    assert not list((tmp_path / "sizes").iterdir())
