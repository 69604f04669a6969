import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from damage import room_for
from gaze_search import files
from gaze_search.calibration_file import SHIPPED, read_calibration, save_calibration
from gaze_search.errors import DiskError
from gaze_search.files import files_in, read_limited, written_whole

WRITER = """
import pathlib, sys, time
from gaze_search.files import written_whole
with written_whole(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    time.sleep(600)
"""
STUBBORN = """
import contextlib, subprocess, sys, time
from gaze_search import exits
def program():
    exits.end_promptly_on_signals()
    worker = subprocess.Popen(["sleep", "600"])
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            print(worker.pid, flush=True)
            time.sleep(600)
sys.exit(exits.guarded(program))
"""


def write(path, text):
    with written_whole(path) as draft:
        draft.write_text(text)


def test_a_folder_is_listed_in_order_and_without_what_is_hidden(tmp_path):
    folder = tmp_path / ".photos"
    for name in ("b.JPG", "a/c.jpg", "._b.jpg", ".trash/d.jpg", "e.txt", "f.jpg/g.jpg"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    assert files_in(folder, {".jpg"}) == [folder / n for n in ("a/c.jpg", "b.JPG", "f.jpg/g.jpg")]


def test_a_file_with_no_end_is_read_only_to_the_limit():
    with pytest.raises(OSError, match="limit of 4 KiB"):
        read_limited(Path("/dev/zero"), 4096)


def test_a_full_disk_is_named_and_keeps_the_earlier_file(tmp_path):
    write(path := tmp_path / "calibration", "earlier")
    calibration = read_calibration(SHIPPED)
    with pytest.raises(DiskError, match=f"cannot write {path} .*free some space"), room_for(9999):
        save_calibration(path, *calibration, {})
    assert os.listdir(tmp_path) == ["calibration"]
    assert path.read_text() == "earlier"


def test_a_killed_writers_draft_is_cleared_and_a_live_ones_is_not(tmp_path):
    def write_much_later():
        for draft in tmp_path.glob(".draft-*"):
            os.utime(draft, (0, 0))
        files._remove_abandoned_drafts.cache_clear()
        write(tmp_path / "other", "whole")
        return sorted(name[:6] for name in os.listdir(tmp_path))

    command = [sys.executable, "-c", WRITER, tmp_path / "result"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            assert write_much_later() == [".draft", "other"]
        finally:
            writer.kill()
    assert write_much_later() == ["other"]


def test_a_file_that_several_write_at_once_is_always_one_writers_whole(tmp_path):
    def write_and_read(letter):
        write(tmp_path / "entry", letter * 50_000)
        text = (tmp_path / "entry").read_text()
        return len(text), len(set(text))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, "abcdefgh" * 3)) == {(50_000, 1)}


def test_a_program_that_swallows_the_signal_still_ends_quietly_with_its_workers():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STUBBORN], **pipes) as program:
        worker = psutil.Process(int(program.stdout.readline()))
        try:
            program.send_signal(signal.SIGTERM)
            # The worker holds the pipes too, so they close only once it has ended.
            assert (program.communicate(timeout=120)[1], program.returncode) == (b"", 130)
        except BaseException:
            program.kill()
            worker.kill()
            raise
