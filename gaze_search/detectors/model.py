"""What a model family hands to a runtime."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from gaze_search.core.observer import Reliability

if TYPE_CHECKING:
    import torch


class Traits(NamedTuple):
    """What is known of a network besides its weights."""

    classes: tuple[str, ...]
    reliability: Reliability
    architecture: str
    """Equal for all weights of one model."""


@dataclass(frozen=True)
class Network:
    """A module from RGB bytes (images, height, width, 3) to (images, 4 + classes, proposals).

    The first four rows are left, top, right and bottom, in pixels.
    """

    module: "torch.nn.Module"
    classes: tuple[str, ...]
    reliability: Reliability

    def traits(self) -> Traits:
        """Return what outlives the module in a cache."""
        # The shapes of the kernels, which no release's names and no fusing of layers change.
        shapes = sorted(tuple(w.shape) for w in self.module.parameters() if w.ndim > 1)
        architecture = hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]
        return Traits(self.classes, self.reliability, architecture)


@dataclass(frozen=True)
class Model:
    """Weights that are at hand but not loaded: with a warm cache they never are."""

    name: str
    fingerprint: str
    """Changes whenever the weights do."""
    load: Callable[[], Network]
