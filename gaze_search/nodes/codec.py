"""The internal messages. Each is whole: an envelope and a stage's arrays, in safetensors."""

import io
import json
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from gaze_search.cameras.images import read_stream
from gaze_search.core.belief import Belief
from gaze_search.core.glimpse import Crop, Fixation, Glimpse, View
from gaze_search.core.head.lens import Lens
from gaze_search.core.head.pose import Angles, Pose
from gaze_search.core.head.world import WorldBelief
from gaze_search.core.observation import Detections, Observation
from gaze_search.errors import MessageError, first_line

VERSION = 1
T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]
_FRAME_LAYERS = [layer.name for layer in fields(Belief)[2:]]
_WORLD_LAYERS = [layer.name for layer in fields(WorldBelief)[2:]]


class Envelope(NamedTuple):
    """Which look of which search a message belongs to."""

    run: str
    """Changes when the planner restarts or resets: the map is then void, and counting restarts."""
    search: int
    look: int
    label: int
    """The target's class."""
    stamp: int
    """Of the frame, in nanoseconds. In a fixation: the earliest frame that will do."""
    frame_id: str = ""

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


def _pose(values: Any) -> Pose | None:
    if values is None:
        return None
    lens, angles, roll, origin, *rest = values
    return Pose(
        Lens(*lens)._replace(distortion=tuple(lens[6])), Angles(*angles), roll, tuple(origin), *rest
    )


def _look(values: Any) -> tuple[View, Fixation, tuple[Crop, ...]]:
    return View(*values[0]), Fixation(*values[1]), tuple(Crop(*crop) for crop in values[2])


def _flatten_glimpse(glimpse: Glimpse) -> tuple[Any, Arrays]:
    return (glimpse.view, glimpse.fixation, glimpse.crops, glimpse.pose), {"images": glimpse.images}


def _rebuild_glimpse(values: Any, arrays: Arrays) -> Glimpse:
    look, images = _look(values), arrays["images"]
    if images.ndim == 1:
        column = read_stream(io.BytesIO(images.tobytes()), "a glimpse")
        images = column.reshape(len(look[2]), -1, *column.shape[1:]).copy()
    return Glimpse(*look, images, _pose(values[3]))


def compressed(glimpse: Glimpse, quality: int) -> Glimpse:
    """Return a glimpse for sending only, whose images are one JPEG, top to bottom."""
    column, stream = glimpse.images.reshape(-1, *glimpse.images.shape[2:]), io.BytesIO()
    Image.fromarray(column).save(stream, "JPEG", quality=quality)
    return replace(glimpse, images=np.frombuffer(stream.getvalue(), np.uint8))


def _flatten_observation(seen: Observation) -> tuple[Any, Arrays]:
    values = seen.view, seen.fixation, seen.crops, seen.pose, seen.miss_evidence
    return values, {"interest": seen.interest, **vars(seen.detections)}


def _rebuild_observation(values: Any, arrays: Arrays) -> Observation:
    interest = arrays.pop("interest")
    return Observation(*_look(values), Detections(**arrays), values[4], interest, _pose(values[3]))


def _flatten_belief(belief: Belief | WorldBelief) -> tuple[Any, Arrays]:
    frame, pose, arrays = belief.frame if isinstance(belief, WorldBelief) else belief, None, {}
    if isinstance(belief, WorldBelief):
        pose, arrays = (
            belief.pose,
            {f"world_{name}": getattr(belief, name) for name in _WORLD_LAYERS},
        )
    arrays |= {name: getattr(frame, name) for name in _FRAME_LAYERS}
    return (frame.view, frame.fixations, pose), arrays


def _rebuild_belief(values: Any, arrays: Arrays) -> Belief | WorldBelief:
    fixations = tuple(Fixation(*fixation) for fixation in values[1])
    frame = Belief(View(*values[0]), fixations, *(arrays[name] for name in _FRAME_LAYERS))
    if pose := _pose(values[2]):
        return WorldBelief(pose, frame, *(arrays[f"world_{name}"] for name in _WORLD_LAYERS))
    return frame


FIXATION: Topic[Fixation | None] = Topic(
    "gaze/fixation",  # None asks for an opening look, which only the foveator can place.
    lambda fixation: (fixation and [float(value) for value in fixation], {}),
    lambda values, _: values and Fixation(*values),
)
GLIMPSE = Topic("gaze/glimpse", _flatten_glimpse, _rebuild_glimpse)
OBSERVATION = Topic("gaze/observation", _flatten_observation, _rebuild_observation)
BELIEF = Topic("gaze/belief", _flatten_belief, _rebuild_belief)
