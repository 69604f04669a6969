"""Targets that an open-vocabulary detector learns while the nodes run."""

import numpy as np
import pytest
from PIL import Image

from gaze_search.errors import ImageError, SettingError, TargetError
from support import ColourDetector, scene_with


@pytest.fixture
def learner(squares):
    """The squares' detector, with room for two learnt names, each of which means a colour."""
    detect, colours, used = ColourDetector.detect, {}, []

    def learn(self, name, example=None):
        if example is not None:
            colours[name] = int(example[..., 2].any())
        elif name not in self.classes:
            colours[name] = int("sky" in name)
        if name not in self.classes[:2]:
            used[:] = [*(other for other in used if other != name), name]
        if name not in self.classes and len(self.classes) < 4:
            self.classes.append(name)
        elif name not in self.classes:
            self.classes[self.classes.index(used.pop(0))] = name

    def detect_learnt(self, images):
        boxes, scores = detect(self, images)
        learnt = [colours[name] for name in self.classes[2:]]
        return boxes, np.concatenate([scores / 2, scores[..., learnt]], axis=-1)

    squares.learn, squares.detect = learn, detect_learnt


@pytest.mark.parametrize("planner", ["fast", "base"])
def test_new_names_are_learnt_refused_and_learnt_again(make_stages, learner, planner):
    stages = make_stages(target="Tomato", planner=planner, max_fixations=1)
    stages.start()
    assert stages.has_found("Tomato", colour="red")
    assert "is no name" in stages.find("?!").reason
    # The third name takes the first one's index, which then means another colour.
    for name, colour in (("sky", "blue"), ("night sky", "blue"), ("tomato", "red")):
        stages.ask(name)
        assert stages.has_found(name, colour=colour)
    stages.stop("detector")
    stages.ask("tomato")
    stages.says("the detector is not running")
    stages.start("detector")
    assert stages.has_found("tomato", colour="red")


def test_a_name_keeps_meaning_its_picture(make_stages, learner, tmp_path):
    Image.fromarray(np.flip(scene_with([(0, 0, 9, 9)]), 2)).save(tmp_path / "blue.png")
    stages = make_stages(target="my thing", target_image=tmp_path / "blue.png")
    stages.start()
    (tmp_path / "blue.png").unlink()
    assert stages.has_found("my thing", colour="blue")
    for name in ("tomato", "cherry", "brick", "my thing"):
        stages.ask(name)
        assert stages.has_found(name, colour="blue" if name == "my thing" else "red")


def test_a_picture_that_cannot_serve_stops_the_launch(make_stages, squares, tmp_path):
    with pytest.raises(SettingError, match="needs a name"):
        make_stages(target_image="mug.png")
    stages = make_stages(target="mug", target_image=tmp_path / "mug.png")
    with pytest.raises(ImageError, match="no such file"):
        stages.start("detector")
    Image.new("RGB", (9, 9)).save(tmp_path / "mug.png")
    with pytest.raises(TargetError, match="takes no example"):
        stages.start("detector")
