"""The internal messages. Each is whole: an envelope and a stage's arrays, in safetensors."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from gaze_search.core.belief import Belief
from gaze_search.core.glimpse import Crop, Fixation, Glimpse, View
from gaze_search.core.observation import Detections, Observation
from gaze_search.errors import MessageError, first_line

VERSION = 1
T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]


class Envelope(NamedTuple):
    """Which look of which search a message belongs to."""

    run: str
    """Tells a restarted planner, whose searches count from 1 again, from the one before."""
    search: int
    look: int
    label: int
    """The target's class."""
    stamp: int
    """Of the frame, in nanoseconds. In a fixation: the frame to wait for, or 0 for the newest."""

    def is_after(self, other: "Envelope | None") -> bool:
        """Say whether this is news to a stage whose last message was `other`."""
        if other is None or self.run != other.run:
            return True
        return (self.search, self.look) > (other.search, other.look)


class Topic(Generic[T]):
    """An internal topic, and how its payload becomes plain values and arrays and back."""

    def __init__(
        self,
        name: str,
        flatten: Callable[[T], tuple[Any, Arrays]],
        rebuild: Callable[[Any, Arrays], T],
    ) -> None:
        self.name = name
        self._flatten = flatten
        self._rebuild = rebuild

    def encode(self, envelope: Envelope, payload: T) -> bytes:
        """Return a message's bytes."""
        values, arrays = self._flatten(payload)
        header = np.frombuffer(json.dumps([VERSION, envelope, values]).encode(), np.uint8)
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return safetensors.numpy.save({"envelope": header, **packed})

    def decode(self, data: bytes) -> tuple[Envelope, T]:
        """Return a message's envelope and payload.

        Raises:
            MessageError: The bytes are not such a message, or are of another version.
        """
        try:
            arrays = safetensors.numpy.load(data)
            version, *rest = json.loads(arrays.pop("envelope").tobytes())
            if version != VERSION:
                raise ValueError(f"version {version}, not {VERSION}; run one release on all nodes")
            envelope, values = rest
            return Envelope(*envelope), self._rebuild(values, arrays)
        except (safetensors.SafetensorError, KeyError, IndexError, TypeError, ValueError) as error:
            raise MessageError(f"bad message on {self.name}: {first_line(error)}") from error


def _look(values: Any) -> tuple[View, Fixation, tuple[Crop, ...]]:
    return View(*values[0]), Fixation(*values[1]), tuple(Crop(*crop) for crop in values[2])


FIXATION: Topic[Fixation | None] = Topic(
    "gaze/fixation",  # None asks for the opening look, which only the foveator can place.
    lambda fixation: (fixation and [float(value) for value in fixation], {}),
    lambda values, _: values and Fixation(*values),
)
GLIMPSE: Topic[Glimpse] = Topic(
    "gaze/glimpse",
    lambda glimpse: ((glimpse.view, glimpse.fixation, glimpse.crops), {"images": glimpse.images}),
    lambda values, arrays: Glimpse(*_look(values), arrays["images"]),
)
OBSERVATION: Topic[Observation] = Topic(
    "gaze/observation",
    lambda seen: (
        (seen.view, seen.fixation, seen.crops, seen.miss_evidence),
        {"interest": seen.interest, **vars(seen.detections)},
    ),
    lambda values, arrays: Observation(
        *_look(values),
        interest=arrays.pop("interest"),
        detections=Detections(**arrays),
        miss_evidence=values[3],
    ),
)
BELIEF: Topic[Belief] = Topic(
    "gaze/belief",
    lambda belief: (
        (belief.view, belief.fixations),
        {layer.name: getattr(belief, layer.name) for layer in fields(Belief)[2:]},
    ),
    lambda values, arrays: Belief(
        View(*values[0]), tuple(Fixation(*fixation) for fixation in values[1]), **arrays
    ),
)
