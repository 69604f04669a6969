"""Objects that may be there, each with the evidence of every look that took it in.

Looks at one object are far from independent, so their log-odds are averaged, not added: staring
at a doubtful object does not make it certain. A look weighs more the more pixels it gave the
object. A look that should have seen it, and did not, counts against it.
"""

import math

import numpy as np
from numba import njit

from gaze_search.core.acuity import acuity_at
from gaze_search.core.arrays import Flags, Floats, Integers
from gaze_search.core.geometry import area, same_object, share_inside
from gaze_search.core.observation import Observation

MAX_CANDIDATES = 2000
# One row for each candidate: a box, then these.
_LABEL, _EVIDENCE, _WEIGHT, _BOX_WEIGHT, _CUT = range(4, 9)
_COLUMNS = 9

# Fitted on the tuning half of COCO photos; docs/method.md has the procedure.
_PLENTY_OF_PIXELS = 160.0
_WEIGHT_POWER = 0.6
_CUT_WEIGHT = 0.25


class Candidates:
    """The candidates of every class."""

    def __init__(self) -> None:
        self._table: Floats = np.empty((0, _COLUMNS))

    def fuse(self, observation: Observation, crops: Floats) -> None:
        """Add one look, whose `look_table` is `crops`."""
        seen = observation.detections
        self._table = _fused(
            self._table,
            crops,
            seen.boxes,
            seen.labels,
            seen.evidence,
            seen.crop,
            seen.cut,
            observation.miss_evidence,
        )

    def of_class(self, label: int) -> tuple[Floats, Floats]:
        """Return the boxes and probabilities of a class's candidates, the likeliest first."""
        return _of_class(self._table, label)


@njit(cache=True, inline="always")
def _weight(box: Floats, crop: Floats) -> float:
    """Return how much a crop's word on an object counts, from its size in detector pixels."""
    acuity = acuity_at(crop, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    return float(min(max(math.sqrt(area(box)) * acuity, 1.0), _PLENTY_OF_PIXELS) ** _WEIGHT_POWER)


@njit(cache=True)
def _match(table: Floats, taken: Flags, box: Floats, label: int, cut: bool) -> int:
    best, best_agreement = -1, 0.0
    for row in range(len(table)):
        if table[row, _LABEL] == label and not taken[row]:
            agreement = same_object(table[row], table[row, _CUT] > 0, box, cut)
            if agreement > best_agreement:
                best, best_agreement = row, agreement
    return best


@njit(cache=True)
def _add_sighting(candidate: Floats, box: Floats, evidence: float, cut: bool, crop: Floats) -> None:
    weight = _weight(box, crop) * (_CUT_WEIGHT if cut else 1.0)
    candidate[_EVIDENCE] += weight * evidence
    candidate[_WEIGHT] += weight
    if cut and candidate[_CUT]:
        candidate[:2] = np.minimum(candidate[:2], box[:2])
        candidate[2:4] = np.maximum(candidate[2:4], box[2:])
    elif not cut:
        # Only whole sightings say where the object ends; the first replaces any part.
        box_weight = weight / (1 + math.exp(-evidence))
        candidate[_BOX_WEIGHT] += box_weight
        for side in range(4):
            candidate[side] += (box[side] - candidate[side]) * box_weight / candidate[_BOX_WEIGHT]
        candidate[_CUT] = 0


@njit(cache=True)
def _fused(
    known: Floats,
    crops: Floats,
    boxes: Floats,
    labels: Integers,
    evidence: Floats,
    crop_of: Integers,
    cut: Flags,
    miss_evidence: float,
) -> Floats:
    table = np.zeros((len(known) + len(boxes), _COLUMNS))
    table[: len(known)] = known
    count = len(known)
    sighted = np.zeros(count, np.bool_)
    for index in range(len(boxes)):
        row = _match(table[: len(known)], sighted, boxes[index], labels[index], cut[index])
        if row >= 0:
            sighted[row] = True
        elif (
            cut[index]
            and _match(known, np.zeros_like(sighted), boxes[index], labels[index], True) >= 0
        ):
            continue  # A second piece of an object that this look has already counted.
        else:
            row, count = count, count + 1
            table[row, :4], table[row, _LABEL], table[row, _CUT] = boxes[index], labels[index], 1
        _add_sighting(table[row], boxes[index], evidence[index], cut[index], crops[crop_of[index]])
    for row in range(len(known)):
        for crop in crops:
            if not sighted[row] and share_inside(table[row], crop) > 0.9:
                weight = _weight(table[row], crop)
                mean = table[row, _EVIDENCE] / table[row, _WEIGHT]
                table[row, _EVIDENCE] += weight * min(miss_evidence, mean)
                table[row, _WEIGHT] += weight
                break
    if count <= MAX_CANDIDATES:
        return table[:count]
    mean_evidence = table[:count, _EVIDENCE] / table[:count, _WEIGHT]
    return table[np.argsort(-mean_evidence)[:MAX_CANDIDATES]]


@njit(cache=True)
def _of_class(table: Floats, label: int) -> tuple[Floats, Floats]:
    rows = np.flatnonzero(table[:, _LABEL] == label)
    probability = np.empty(len(rows))
    for index, row in enumerate(rows):
        probability[index] = 1 / (1 + math.exp(-table[row, _EVIDENCE] / table[row, _WEIGHT]))
        if table[row, _CUT]:
            probability[index] *= 0.5  # Its true box is not known yet.
    order = np.argsort(-probability, kind="mergesort")
    return table[rows[order], :4], probability[order]
