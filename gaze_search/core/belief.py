"""The fusion stage: what all looks so far say about the scene."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from gaze_search.core.acuity import look_table, record_look
from gaze_search.core.arrays import Floats
from gaze_search.core.candidates import Candidates
from gaze_search.core.geometry import overlapped_cells, suppress
from gaze_search.core.glimpse import Fixation, View
from gaze_search.core.kaplan import kaplan_update
from gaze_search.core.observation import Observation

ROWS, COLUMNS = 20, 32
_PRIOR_ODDS = 0.5 / (ROWS * COLUMNS)
_HALF_MISSED_ACUITY = 0.14
"""At this acuity, half of all objects leave no trace in the detector's scores."""
_SAME_BOX_IOU = 0.7


@dataclass(frozen=True)
class Belief:
    """What the map says of one class: all that a planner reads."""

    view: View
    fixations: tuple[Fixation, ...]
    boxes: Floats
    """(n, 4): the candidates, likeliest first."""
    probability: Floats
    """(n,): that each candidate is real."""
    unseen: Floats
    """(rows, columns): that a cell holds the target although no look showed a trace of it."""
    kaplan: Floats
    """(rows, columns): β_target / Σβ. Empty unless the planner `needs_beta`."""

    @property
    def presence(self) -> Floats:
        """(rows, columns): that a cell holds the target, seen or not."""
        return _painted(self.unseen, self.boxes, self.probability, *map(float, self.view))

    @property
    def attention(self) -> Floats:
        """P(target) per cell, from the layer that the planner reads."""
        return self.kaplan if self.kaplan.size else self.presence


class BeliefMap:
    """Two layers over a grid, for every class: Kaplan's β, and presence."""

    def __init__(self, view: View, classes: int, with_beta: bool) -> None:
        self.view = view
        self.beta: Floats | None = np.ones((ROWS, COLUMNS, classes)) if with_beta else None
        self._candidates = Candidates()
        self._sharpest = np.zeros((ROWS, COLUMNS))
        self._fixations: tuple[Fixation, ...] = ()

    def fuse(self, observation: Observation) -> None:
        """Add one look."""
        width, height = map(float, self.view)
        crops = look_table(observation)
        self._fixations += (observation.fixation,)
        self._candidates.fuse(observation, crops)
        record_look(self._sharpest, crops, width, height)
        if self.beta is not None:
            seen = observation.detections
            # A score vector speaks for every class, so one box under two labels counts once.
            once = suppress(seen.boxes, np.zeros_like(seen.labels), _SAME_BOX_IOU)
            likelihoods = seen.scores[once].astype(np.float64)
            kaplan_update(self.beta, seen.boxes[once], likelihoods, width, height)

    def belief(self, target: int) -> Belief:
        """Return what is believed of one class."""
        kaplan = np.empty((0, 0))
        if self.beta is not None:
            kaplan = self.beta[..., target] / self.beta.sum(axis=-1)
        boxes, probability = self._candidates.of_class(target)
        return Belief(
            self.view, self._fixations, boxes, probability, _unseen(self._sharpest), kaplan
        )


@njit(cache=True)
def _unseen(sharpest: Floats) -> Floats:
    # Bayes: odds = prior odds × P(no trace | target), which falls as the acuity rises. Only the
    # sharpest look counts, since a look misses what a sharper one missed.
    odds = _PRIOR_ODDS / (1 + sharpest / _HALF_MISSED_ACUITY)
    return odds / (1 + odds)


@njit(cache=True)
def _painted(
    unseen: Floats, boxes: Floats, probability: Floats, width: float, height: float
) -> Floats:
    presence = unseen.copy()
    rows, columns = presence.shape
    for index in range(len(boxes)):
        top, bottom, left, right = overlapped_cells(boxes[index], width, height, rows, columns)
        cells = presence[top:bottom, left:right]
        cells[:] = np.maximum(cells, probability[index])
    return presence
