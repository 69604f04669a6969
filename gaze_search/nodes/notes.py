"""The small internal messages, which are JSON. Those that are not latched are repeated."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from gaze_search.nodes.checks import flag, items, numbers, reading, stamp, text, whole

MAX_BYTES = 1_000_000
Note = dict[str, Any]
_NUMBERING: Mapping[str, Callable[[Any], Any]] = {"sender": text, "number": whole}


class NoteTopic(NamedTuple):
    """A topic, and the check of each of its notes' values."""

    name: str
    checks: Mapping[str, Callable[[Any], Any]]
    is_latched: bool = False

    def encode(self, note: Note, sender: str, number: int) -> str:
        """Return a note's text. Its `number` counts its sender's notes."""
        return json.dumps(note | {"sender": sender, "number": number})

    def decode(self, data: str) -> Note:
        """Return a note, with its `sender` and `number`.

        Raises:
            MessageError: The text is not such a note.
        """
        with reading(self.name, len(data), MAX_BYTES):
            note, checks = json.loads(data), {**_NUMBERING, **self.checks}
            return {key: check(note[key]) for key, check in checks.items()}


def _optional(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else check(value)


def _each(check: Callable[[Any], Any], least: int = 0) -> Callable[[Any], list[Any]]:
    return lambda values: [check(value) for value in items(values, least)]


MOVE = NoteTopic("gaze/move", {"id": text, "goal": _optional(lambda goal: numbers(goal, 2))})
"""Not latched: a move that was asked for before the head node started must not run."""
HEAD = NoteTopic("gaze/head", {"id": text, "state": text, "reason": text, "stamp": stamp})
CAMERA = NoteTopic(
    "gaze/camera",
    {"is_live": flag, "has_left": flag, "jumps": whole, "lost": whole, "problem": text},
)
"""With the counts of jumps back in time, and of frames that could not be read."""
WORD = NoteTopic("gaze/word", {"word": text})
"""A target for an open-vocabulary detector to learn."""
CLASSES = NoteTopic(
    "gaze/classes",
    {"classes": _each(text, 1), "is_open": flag, "word": text, "name": text, "refusal": text},
    is_latched=True,
)
"""With the last word that was asked for, and its class's name or why it has none."""
TRIAL = NoteTopic(
    "gaze/trial",
    {"stamp": stamp, "target": _optional(text), "oracle": _each(lambda box: numbers(box, 4))},
    is_latched=True,
)
PASS_END = NoteTopic("gaze/pass_end", {"stamp": stamp, "has_lost_frames": flag})
"""The bag has no frame after this one, unless time jumps back."""


def classes_note(classes: Sequence[str], is_open: bool = False, **answer: str) -> Note:
    """Return a note for `CLASSES`."""
    return {"classes": classes, "is_open": is_open, "word": "", "name": "", "refusal": ""} | answer
