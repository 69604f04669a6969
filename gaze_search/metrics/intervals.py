"""95% intervals for a mean, by a seeded percentile bootstrap over images.

Scores on one image are not independent, so whole images are drawn, each with all its scores.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaze_search.errors import DatasetError

RESAMPLES = 2000
_DRAWS_AT_ONCE = 2_000_000


class Interval(NamedTuple):
    """A mean and its bounds. One image gives no bounds: they are then None."""

    mean: float
    low: float | None
    high: float | None


def bootstrap(
    values: ArrayLike,
    images: Sequence[Hashable] | None = None,
    *,
    strata: Sequence[Hashable] | None = None,
    seed: int = 0,
    resamples: int = RESAMPLES,
) -> Interval:
    """Return the mean of all values, with its interval.

    Args:
        values: (n,) finite scores.
        images: Which image each score is of. By default, each has its own.
        strata: If given, the mean is taken in each stratum, and the strata then count equally.
        seed: Of the draws.
        resamples: How many times to draw.

    Raises:
        DatasetError: There are no values, one is not finite, or the lengths differ.
    """
    scores = np.asarray(values, np.float64)
    if scores.ndim != 1 or not len(scores) or not np.isfinite(scores).all():
        raise DatasetError("an interval needs a list of one or more finite scores")
    image = _numbered(range(len(scores)) if images is None else images, len(scores))
    stratum = _numbered([0] * len(scores) if strata is None else strata, len(scores))
    sums, counts = np.zeros((2, max(image) + 1, max(stratum) + 1))
    np.add.at(sums, (image, stratum), scores)
    np.add.at(counts, (image, stratum), 1)
    mean, total = float((sums.sum(axis=0) / counts.sum(axis=0)).mean()), len(sums)
    if total < 2:
        return Interval(mean, None, None)
    generator, batch, means = np.random.default_rng(seed), max(_DRAWS_AT_ONCE // total, 1), []
    for done in range(0, resamples, batch):
        size = min(batch, resamples - done)
        drawn = generator.integers(total, size=(size, total)) + total * np.arange(size)[:, None]
        times = np.bincount(drawn.ravel(), minlength=size * total).reshape(size, total)
        own_sums, own_counts = times @ sums, times @ counts
        own_means = own_sums / np.maximum(own_counts, 1)
        means.append(own_means.sum(axis=1) / (own_counts > 0).sum(axis=1))
    low, high = np.percentile(np.concatenate(means), [2.5, 97.5])
    return Interval(mean, float(low), float(high))


def paired_bootstrap(
    first: ArrayLike,
    second: ArrayLike,
    images: Sequence[Hashable] | None = None,
    *,
    seed: int = 0,
    resamples: int = RESAMPLES,
) -> Interval:
    """Return the mean of `first - second`, two methods' scores on the same items."""
    if np.shape(first) != np.shape(second):
        raise DatasetError(f"paired scores must be as many: {np.shape(first)}, {np.shape(second)}")
    difference = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    return bootstrap(difference, images, seed=seed, resamples=resamples)


def _numbered(names: Sequence[Hashable], expected: int) -> list[int]:
    if len(names) != expected:
        raise DatasetError(f"{expected} scores need as many labels, not {len(names)}")
    # Numbering in sorted order makes the draws independent of the order of the scores.
    numbers = {name: number for number, name in enumerate(sorted(set(names), key=str))}
    return [numbers[name] for name in names]
