"""What a model family hands to a runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gaze_search.core.observer import Reliability

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Network:
    """A module from RGB bytes (images, height, width, 3) to (images, 4 + classes, proposals).

    The first four rows are left, top, right and bottom, in pixels.
    """

    module: "torch.nn.Module"
    classes: tuple[str, ...]
    reliability: Reliability


@dataclass(frozen=True)
class Model:
    """Weights that are at hand but not loaded: with a warm cache they never are."""

    name: str
    fingerprint: str
    """Changes whenever the weights do."""
    load: Callable[[], Network]
