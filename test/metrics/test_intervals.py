import numpy as np
import pytest

from gaze_search.errors import DatasetError
from gaze_search.metrics.intervals import bootstrap, paired_bootstrap

SCORES = np.random.default_rng(0).normal(size=400)


def test_the_width_is_that_of_the_normal_theory():
    mean, low, high = bootstrap(SCORES)
    assert mean == pytest.approx(SCORES.mean())
    assert (high - low) / 2 == pytest.approx(1.96 * SCORES.std() / 20, rel=0.08)


def test_copies_of_an_image_do_not_narrow_it():
    copied = bootstrap(np.tile(SCORES, 10), list(range(400)) * 10)
    assert copied == pytest.approx(bootstrap(SCORES))


def test_the_seed_decides_it_and_the_order_does_not():
    names = [f"{number}.jpg" for number in range(400)]
    assert bootstrap(SCORES[::-1], names[::-1]) == pytest.approx(bootstrap(SCORES, names))
    assert bootstrap(SCORES, seed=1) != bootstrap(SCORES)


def test_strata_count_equally():
    assert bootstrap([0, 0, 0, 1], strata="aaab") == (0.5, 0, 0.5)


def test_pairing_shows_a_small_steady_gain():
    assert paired_bootstrap(SCORES + 0.01, SCORES) == pytest.approx((0.01, 0.01, 0.01))


def test_one_image_has_no_bounds():
    assert bootstrap([1, 3], ["a", "a"]) == (2, None, None)


@pytest.mark.parametrize(("values", "images"), [([], None), ([1, np.nan], None), ([1, 2], ["a"])])
def test_bad_scores_are_refused(values, images):
    with pytest.raises(DatasetError):
        bootstrap(values, images)
