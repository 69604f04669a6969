"""Matching what a user typed to one of a detector's classes."""

import difflib
import re
from collections.abc import Sequence

from gaze_search.errors import TargetError

_PLURAL_ENDINGS = (
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ves", "fe"),
    ("ves", "f"),
    ("people", "person"),
    ("children", "child"),
    ("men", "man"),
    ("mice", "mouse"),
    ("geese", "goose"),
    ("feet", "foot"),
    ("teeth", "tooth"),
)
_MAX_LENGTH = 200


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _singulars(word: str) -> set[str]:
    return {word} | {
        word.removesuffix(plural) + singular
        for plural, singular in _PLURAL_ENDINGS
        if word.endswith(plural)
    }


def class_index(target: str, classes: Sequence[str]) -> int:
    """Return the class that `target` names, whatever its case, number and separators.

    Raises:
        TargetError: No class matches; the message lists the nearest.
    """
    if target in classes:
        return classes.index(target)
    target = target[:_MAX_LENGTH]
    wanted, names = _plain(target), [_plain(name) for name in classes]
    # The exact word goes first: "glasses" is not "glass" where a model has both.
    if wanted in names:
        return names.index(wanted)
    for index, name in enumerate(names):
        if wanted and (name in _singulars(wanted) or wanted in _singulars(name)):
            return index

    def likeness(index: int) -> float:
        is_part = len(wanted) > 2 and (wanted in names[index] or names[index] in wanted)
        return difflib.SequenceMatcher(None, wanted, names[index]).ratio() + 0.3 * is_part

    nearest = sorted(range(len(classes)), key=likeness, reverse=True)[:5]
    raise TargetError(
        f"the detector has no class {target!r}; the nearest of its {len(classes)} are: "
        + ", ".join(classes[index] for index in nearest)
    )
