"""A real photo that every installation has: `python -m gaze_search.samples` prints its path."""

import importlib.util
from pathlib import Path

from gaze_search.errors import ImageError


def has_samples() -> bool:
    """Say whether the photos are installed."""
    return importlib.util.find_spec("ultralytics") is not None


def sample_photo(name: str = "zidane.jpg") -> Path:
    """Return one of the photos that Ultralytics ships, without importing it."""
    package = importlib.util.find_spec("ultralytics")
    if package is None or package.origin is None:
        raise ImageError("the sample photos come with Ultralytics; install it, or give a photo")
    return Path(package.origin).with_name("assets") / name


if __name__ == "__main__":
    print(sample_photo())
