"""Searches a recorded bag. Replay is passive: only the fovea moves."""

from collections.abc import Iterator
from typing import NamedTuple

from gaze_search.cameras.bags import Bag
from gaze_search.core.head.loop import HeadLoop
from gaze_search.core.head.world import WorldMap
from gaze_search.core.loop import SearchLoop
from gaze_search.core.planning import Verdict
from gaze_search.core.result import Result
from gaze_search.errors import SettingError
from gaze_search.settings import HeadSettings


class Replayed(NamedTuple):
    """A search of a bag, and the stamp, in nanoseconds, of the last frame that it looked at."""

    result: Result
    stamp: int


def replay(
    searcher: SearchLoop, bag: Bag, target: str, memory_seconds: float = HeadSettings.memory_seconds
) -> Iterator[Replayed]:
    """Yield one search for the bag, and one more for each time that its stamps jump back."""
    if searcher.settings.part("planner") != "fast":
        raise SettingError("replay needs the planner fast; the paper's search one still image")

    def begin() -> HeadLoop:
        return HeadLoop(searcher, WorldMap(memory_seconds), bag.head, target, passive=True)

    loop: HeadLoop | None = begin()
    stamp = None
    for shot in bag.shots():
        if shot is None:
            if loop and stamp is not None:
                yield Replayed(loop.result(loop.search.conclude()), stamp)
            loop, stamp = begin(), None
        elif loop and shot.pose:
            stamp, step = shot.stamp, loop.view(shot.pixels, shot.pose)
            if isinstance(step, Verdict):
                yield Replayed(loop.result(step), stamp)
                loop = None
    if loop and stamp is not None:
        yield Replayed(loop.result(loop.search.conclude()), stamp)
