"""Where we keep files, how we read settings, and how we write so that nobody meets half a file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from gaze_search.errors import SettingError, first_line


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


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML would let the second of two speed limits win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := sorted({key for key in keys if keys.count(key) > 1}):
            raise yaml.YAMLError(f"duplicate key {repeated[0]}; keep one")
        return super().construct_mapping(node, deep)


def read_yaml(file: Path) -> Any:
    """Return the content of a file of settings.

    Raises:
        SettingError: It cannot be read, or is not YAML.
    """
    try:
        return yaml.load(file.read_bytes(), _UniqueKeyLoader)
    except (OSError, yaml.YAMLError) as error:
        reason = first_line(error) if isinstance(error, OSError) else " ".join(str(error).split())
        raise SettingError(f"cannot read {file}: {reason}") from error
