"""The Python interface."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

from gaze_search.calibration_file import load_sensor
from gaze_search.cameras.images import ImageLike, as_frame
from gaze_search.core.arrays import Box
from gaze_search.core.glimpse import Fovea
from gaze_search.core.loop import SearchLoop, warm_up
from gaze_search.core.observer import Detector
from gaze_search.core.planning import Planner
from gaze_search.core.result import Result
from gaze_search.detectors.loading import load_detector
from gaze_search.errors import SettingError
from gaze_search.priors import load_prior
from gaze_search.settings import Settings


class Searcher(SearchLoop):
    """Finds named objects in images. Make one for each thread and keep it: making one is slow.

    Args:
        detector: A model's name or path, or your own `Detector`.
        fovea: A fovea's name, or your own `Fovea`.
        planner: A planner's name, or your own `Planner`.
        **settings: Any other field of `Settings`, such as `preset="base"`.

    Raises:
        GazeSearchError: A setting is wrong, or the model cannot be had.
    """

    def __init__(
        self,
        detector: str | PathLike[str] | Detector = Settings.detector,
        *,
        fovea: str | Fovea = Settings.fovea,
        planner: str | Planner = Settings.planner,
        **settings: Any,
    ) -> None:
        model = fspath(detector) if isinstance(detector, PathLike) else detector
        parts = {"detector": model, "fovea": fovea, "planner": planner}
        names = {part: name for part, name in parts.items() if isinstance(name, str)}
        checked = Settings.from_mapping(settings | names)
        network = load_detector(checked) if isinstance(model, str) else model
        super().__init__(
            checked,
            network,
            None if isinstance(fovea, str) else fovea,
            None if isinstance(planner, str) else planner,
            load_sensor(checked, network),
            load_prior(checked),
        )
        warm_up(checked)

    def find(
        self, image: ImageLike, target: str, *, trace: bool = False, oracle: Sequence[Box] = ()
    ) -> Result:
        """Search one image.

        Args:
            image: A path, a Pillow image, or a grey, RGB or RGBA array (not OpenCV's BGR).
            target: A class of the detector; case, plurals and underscores do not matter.
            trace: Keep each glimpse and belief in the result's `steps`, to draw them.
            oracle: True boxes. As in the paper, a fixation inside one ends the search.

        Raises:
            GazeSearchError: The image cannot be read, or the target is unknown.
        """
        return self.search(as_frame(image), target, trace=trace, oracle=oracle)

    def explore(self, image: ImageLike, *, trace: bool = False) -> Result:
        """View an image freely, with no target. It needs `preset="free"`."""
        if self.settings.part("planner") != "free":
            raise SettingError('free viewing needs Searcher(preset="free")')
        return self.find(image, "", trace=trace)
