import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from gaze_search.errors import DatasetError
from gaze_search.metrics import saliency

P = np.array([[0.1, 0.2], [0.3, 0.4]])
Q = np.array([[0, 0], [0.5, 0.5]])
seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(
    ("metric", "truth", "expected"),
    [
        (saliency.nss, [(0, 1)], 0.4472),
        (saliency.information_gain, [(0, 1)], 0.2630),
        (saliency.next_fixation_auc, [(0.9, 1.9)], 0.8333),
        (saliency.auc_judd, [(1, 0), (1, 1)], 0.875),
        (saliency.cc, Q, 0.8944),
        (saliency.sim, Q, 0.7),
        (saliency.kl, Q, 0.3670),
        (saliency.emd, Q, 0.3414),
    ],
)
@pytest.mark.parametrize("scale", [1, 255])
def test_worked_examples_at_any_scale(metric, truth, expected, scale):
    assert metric(scale * P, truth) == pytest.approx(expected, abs=5e-5)


def test_a_constant_map_scores_chance():
    flat, fixations = np.full((20, 32), 0.1), [(3, 4), (31.5, 19.5)]
    assert saliency.nss(flat, fixations) == 0
    assert saliency.cc(flat, np.arange(640).reshape(20, 32)) == 0
    assert saliency.next_fixation_auc(flat, fixations) == 0.5
    assert saliency.roc_auc(flat, fixations) == 0.5
    assert saliency.information_gain(flat, fixations) == pytest.approx(0)


@given(seeds)
def test_roc_area_is_scikit_learns_with_ties(seed):
    draw = np.random.default_rng(seed)
    values, fixated = draw.integers(5, size=(6, 7)), draw.permutation(42).reshape(6, 7) < 9
    expected = roc_auc_score(fixated.ravel(), values.ravel())
    assert saliency.roc_auc(values, np.argwhere(fixated)[:, ::-1]) == pytest.approx(expected)


@given(seeds)
def test_a_map_matches_itself_best(seed):
    first, second = np.random.default_rng(seed).random((2, 4, 5))
    assert saliency.cc(first, second) == pytest.approx(np.corrcoef(first.flat, second.flat)[0, 1])
    assert saliency.sim(first, second) < saliency.sim(first, first) == pytest.approx(1)
    assert saliency.kl(first, second) > saliency.kl(first, first) == pytest.approx(0, abs=1e-12)


def test_emd_is_in_shrunken_elements():
    first, second = np.zeros((2, 320, 512))
    first[5, 5] = second[5 + 3 * 32, 5 + 4 * 32] = 1
    assert saliency.emd(first, second, shrink=32) == pytest.approx(5)
    with pytest.raises(DatasetError, match="shrink the maps"):
        saliency.emd(first, second)


@pytest.mark.parametrize(
    ("metric", "prediction", "truth", "message"),
    [
        (saliency.nss, P, [(-0.5, 0)], "outside the 2x2 map"),
        (saliency.nss, P, [(np.nan, 0)], "NaN"),
        (saliency.auc_judd, P, [], "one or more rows"),
        (saliency.roc_auc, [[1.0]], [(0, 0)], "not fixated"),
        (saliency.cc, P * np.nan, Q, "finite"),
        (saliency.cc, P, np.ones((3, 2)), "resize"),
        (saliency.kl, P, 0 * Q, "only zeros"),
        (saliency.sim, -P, Q, "negative"),
    ],
)
def test_bad_input_is_refused_not_scored(metric, prediction, truth, message):
    with pytest.raises(DatasetError, match=message):
        metric(prediction, truth)
