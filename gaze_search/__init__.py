"""Real-time active vision: find a named object with a few foveated looks."""

from importlib import import_module
from typing import TYPE_CHECKING

from gaze_search.errors import GazeSearchError
from gaze_search.settings import Settings

if TYPE_CHECKING:
    from gaze_search.searcher import Searcher

__version__ = "0.1.0"
__all__ = ["GazeSearchError", "Searcher", "Settings"]


def __getattr__(name: str) -> object:
    # Lazy, so that `--help` and the launch file load neither Numba nor OpenCV.
    if name == "Searcher":
        return import_module("gaze_search.searcher").Searcher
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
