"""Builds the stages that the settings name."""

from gaze_search.core.base_planner import BasePlanner
from gaze_search.core.fast_planner import FastPlanner
from gaze_search.core.glimpse import Fovea
from gaze_search.core.laplacian import LaplacianFovea
from gaze_search.core.multiresolution import MultiscaleFovea, ZoomFovea
from gaze_search.core.planning import Planner
from gaze_search.settings import Settings


def make_fovea(settings: Settings) -> Fovea:
    """Return the fovea in force."""
    foveas: dict[str, Fovea] = {
        "zoom": ZoomFovea(settings.overview_size, settings.zoom_size),
        "multiscale": MultiscaleFovea(settings.level_size),
        "laplacian": LaplacianFovea(settings.eta, settings.graded),
    }
    return foveas[settings.part("fovea")]


def make_planner(settings: Settings) -> Planner:
    """Return the planner in force."""
    planners: dict[str, Planner] = {
        "fast": FastPlanner(settings.threshold),
        "base": BasePlanner(settings.seed),
    }
    return planners[settings.part("planner")]
