"""Where we keep files, and how we write them so that nobody meets half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder(kind: str) -> Path:
    """Return the cache's folder for `kind`, made if need be."""
    root = os.environ.get("GAZE_SEARCH_CACHE") or platformdirs.user_cache_dir("gaze_search")
    folder = Path(root).expanduser() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft's path; the draft, file or folder, becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
