"""What a search returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gaze_search.core.arrays import Box
from gaze_search.core.belief import Belief
from gaze_search.core.glimpse import Glimpse
from gaze_search.core.planning import Outcome


class Look(NamedTuple):
    """One fixation, and the milliseconds that it took."""

    x: float
    y: float
    ms: float
    forward_ms: float = 0.0
    """The detector's share of `ms`."""


class Step(NamedTuple):
    """What one fixation showed, and what was believed after it."""

    glimpse: Glimpse
    belief: Belief


@dataclass(frozen=True)
class Result:
    """The end of a search, in the image's own pixels."""

    target: str
    """The detector's name for it."""
    outcome: Outcome
    box: Box | None
    """Left, top, right, bottom; None unless found."""
    confidence: float
    ms: float
    fixations: tuple[Look, ...]
    steps: tuple[Step, ...] = field(default=(), repr=False, compare=False)
    """Kept only when a trace is asked for."""

    @property
    def found(self) -> bool:
        """Whether the target was found."""
        return self.outcome == "found"

    def as_dict(self) -> dict[str, Any]:
        """Return the result as `find --json` prints it."""
        return {
            "target": self.target,
            "outcome": self.outcome,
            "box": self.box and [round(side, 1) for side in self.box],
            "confidence": round(self.confidence, 4),
            "ms": round(self.ms, 2),
            "fixations": [
                {"x": round(look.x, 1), "y": round(look.y, 1), "ms": round(look.ms, 2)}
                for look in self.fixations
            ],
        }

    def __str__(self) -> str:
        place = " at [{:.0f}, {:.0f}, {:.0f}, {:.0f}]".format(*self.box) if self.box else ""
        confidence = f", confidence {self.confidence:.2f}" if self.found else ""
        looks = f"{len(self.fixations)} fixation{'s' * (len(self.fixations) != 1)}"
        ending = f"{self.target} {self.outcome}" if self.target else "viewed freely"
        return f"{ending}{place}{confidence} ({looks}, {self.ms:.0f} ms)"
