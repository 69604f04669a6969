"""Folders of results, which a command may replace only if they hold nothing but its own files."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from gaze_search.errors import DatasetError
from gaze_search.files import MIB, parse_json, read_limited, written_whole

MARKER = ".gaze-search.json"
FORMAT_VERSION = 1


def check_replaceable(out: Path, command: str) -> None:
    """Refuse a folder with a file that this command did not write, or that was changed since."""
    try:
        stored = parse_json(read_limited(out / MARKER, 256 * MIB))
        ours = dict(stored["files"]) if stored["command"] == command else {}
    except (OSError, ValueError, KeyError, TypeError):
        ours = {}
    if out.is_file() or out.resolve() == Path.cwd():
        raise DatasetError(f"{out} cannot be replaced; give --out a folder of its own")
    for name, size in _sizes(out):
        if ours.get(name) != size:
            raise DatasetError(f"{out / name} would be lost; move it, or give --out a new folder")


@contextlib.contextmanager
def replaced_folder(out: Path, command: str) -> Iterator[Path]:
    """Yield an empty draft, which takes the folder's place if the block succeeds."""
    check_replaceable(out, command)
    with written_whole(out.resolve()) as draft:
        draft.mkdir()
        yield draft
        marker = {
            "format_version": FORMAT_VERSION,
            "command": command,
            "files": dict(_sizes(draft)),
        }
        (draft / MARKER).write_text(json.dumps(marker), "utf-8")
        check_replaceable(out, command)
        if out.exists():
            out.resolve().replace(draft.with_name(f"{draft.name}.old"))  # It goes with the draft's.


def as_text(path: str) -> str:
    """Return a relative path that no spreadsheet runs as a formula, and that is the same path."""
    return path if not path or path[0].isalnum() else f"./{path}"


def _sizes(folder: Path) -> Iterator[tuple[str, int]]:
    for path in folder.rglob("*"):
        if not path.is_dir() and path.name not in (MARKER, ".DS_Store", "Thumbs.db"):
            yield str(path.relative_to(folder)), path.lstat().st_size
