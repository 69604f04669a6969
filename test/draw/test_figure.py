import numpy as np
import pytest
from PIL import Image, ImageColor

from gaze_search import Searcher
from gaze_search.draw import panels
from gaze_search.draw.figure import draw_search, save_plot
from gaze_search.errors import GazeSearchError
from support import BlobDetector, scene_with


def test_the_found_box_is_drawn_around_the_object_and_only_at_the_end():
    frame = scene_with([(400, 300, 500, 400)])
    result = Searcher(BlobDetector()).find(frame, "blob", trace=True)

    def extent(picture, colour):
        photo = np.asarray(picture)[60:, :720].astype(int)
        ys, xs = np.nonzero(abs(photo - ImageColor.getrgb(colour)).sum(axis=2) < 12)
        return (xs.min(), xs.max(), ys.max()) if len(xs) else None

    picture = draw_search(frame, result)
    assert extent(picture, panels.FOUND) == pytest.approx(extent(picture, "red"), abs=8)
    assert extent(draw_search(frame, result, looks=1), panels.FOUND) is None


@pytest.mark.parametrize("preset", ["fast", "base", "human"])
@pytest.mark.parametrize("size", [(1, 1), (3000, 20), (20, 3000)])
def test_frames_of_any_shape_animate(tmp_path, preset, size):
    frame = scene_with([], *size)
    result = Searcher(BlobDetector(), preset=preset).find(frame, "blob", trace=True)
    save_plot(tmp_path / "search.webp", frame, result)
    assert Image.open(tmp_path / "search.webp").n_frames == len(result.fixations) + 1


def test_an_untraced_result_says_how_to_trace(tmp_path):
    frame = scene_with([])
    with pytest.raises(GazeSearchError, match="trace=True"):
        save_plot(tmp_path / "a.png", frame, Searcher(BlobDetector()).find(frame, "blob"))
