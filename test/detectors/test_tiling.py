import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaze_search.detectors.tiling import read_within
from support import BlobDetector, iou, scene_with

SIDES = st.integers(2, 16).map(lambda patches: 32 * patches)


@given(SIDES, SIDES, st.floats(0, 1), st.floats(0, 1))
def test_an_object_is_read_sharply_and_whole_wherever_it_lies(width, height, x, y):
    left, top = round(x * (width - 20)), round(y * (height - 20))
    box = (left, top, left + 20, top + 20)

    def read(tile):
        assert np.less_equal(tile.shape, (128, 160, 3)).all()
        return np.concatenate(BlobDetector().detect(tile[None]), axis=2)[0].T

    proposals = read_within(scene_with([box], width, height), 160, 128, read)
    overlaps = [iou(row[:4], box) for row in proposals.T if row[4]]
    assert max(overlaps) > 0.8
    assert min(overlaps) > 0.5
