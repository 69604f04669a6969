"""Prints and draws the results of searching files, for `find` and the virtual camera alike."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from gaze_search import exits
from gaze_search.cameras.files import FileFrame
from gaze_search.core.result import Result
from gaze_search.draw.figure import check_plot_path, save_plot
from gaze_search.errors import GazeSearchError, SettingError


class Reporter:
    """One line for each frame, and one plot for each file.

    A video is drawn at its first frame with the target, or else at its last. With several
    files, each plot's name gains its file's.
    """

    def __init__(self, sources: Sequence[Path], as_json: bool, plot: str) -> None:
        self._as_json = as_json
        self._plot = Path(plot).expanduser() if plot else None
        self._is_single = len(sources) == 1 and not os.path.isdir(sources[0])
        self._plots: dict[Path, Path] = {}
        self._undrawn: tuple[FileFrame, Result] | None = None
        self._any_found = self._any_failed = False
        if self._plot:
            check_plot_path(self._plot)
            if self._plot.resolve() in [source.resolve() for source in sources]:
                raise SettingError(f"the plot would replace {self._plot}; give it another name")

    def report(self, frame: FileFrame, result: Result) -> None:
        """Print a frame's result, and draw it if it is the one to draw."""
        self._any_found |= result.found
        if self._as_json:
            place = {} if frame.number is None else {"frame": frame.number}
            line = json.dumps({"image": str(frame.path), **place, **result.as_dict()})
        else:
            name = os.fsencode(frame.path).decode(errors="backslashreplace")
            line = f"{name}{'' if frame.number is None else f' frame {frame.number}'}: {result}"
        print(line, flush=True)
        if self._undrawn and self._undrawn[0].path != frame.path:
            self._draw()
        if self._plot and (frame.number is None or frame.path not in self._plots):
            self._undrawn = frame, result
            if frame.number is None or result.found:
                self._draw()

    def fail(self, error: GazeSearchError) -> None:
        """Name a file that could not be searched."""
        self._any_failed = True
        exits.complain(error)

    def finish(self) -> int:
        """Draw what is left, and return the exit status."""
        self._draw()
        if self._any_failed:
            return exits.FAILED
        return exits.FOUND if self._any_found else exits.NOT_FOUND

    def _draw(self) -> None:
        if self._undrawn is None or self._plot is None:
            return
        (frame, result), self._undrawn = self._undrawn, None
        if frame.path not in self._plots:
            # The number keeps apart files of one name in different folders.
            name = f"{self._plot.stem}-{len(self._plots) + 1}-{frame.path.stem}"
            self._plots[frame.path] = self._plot if self._is_single else self._plot.with_stem(name)
        save_plot(self._plots[frame.path], frame.pixels, result)
