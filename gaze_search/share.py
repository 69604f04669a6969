"""Finds the files that are installed beside the package."""

from pathlib import Path

from gaze_search.errors import GazeSearchError


def config_file(name: str) -> Path:
    """Return a file of config/, in a checkout or under the prefix of pip or colcon."""
    package = Path(__file__).resolve().parent
    folders = [package.parent, *(prefix / "share" / "gaze_search" for prefix in package.parents)]
    for folder in folders:
        if (folder / "package.xml").is_file() and (folder / "config" / name).exists():
            return folder / "config" / name
    raise GazeSearchError(f"config/{name} is not installed; install gaze_search again")
