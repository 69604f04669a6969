"""The planner that searches as people do."""

from dataclasses import dataclass

from gaze_search.core.base_planner import best_free_cell
from gaze_search.core.belief import Belief
from gaze_search.core.glimpse import Fixation


@dataclass(frozen=True)
class HumanPlanner:
    """Looks where a person most likely would, and stops with its eye on the target."""

    threshold: float
    seed: int = 0
    needs_beta = True
    max_fixations = 7

    def choose(self, belief: Belief) -> Fixation | None:
        """Return the centre of the likeliest cell that is not inhibited, or None to stop."""
        if len(belief.boxes) and belief.probability[0] >= self.threshold:
            (left, top, right, bottom), (x, y, _) = belief.boxes[0], belief.fixations[-1]
            if left <= x <= right and top <= y <= bottom:
                return None
        return best_free_cell(belief.kaplan, belief, self.seed)
