"""Several targets at once, and every instance of one."""

import numpy as np

from gaze_search.cameras.images import read_image
from gaze_search.core.geometry import iou
from support import BUS_PHOTO


def test_several_targets_get_the_answers_of_lone_searches(searcher, living_room):
    frame, targets = read_image(living_room), ["clock", "dog", "tv", "vase"]
    together = searcher.search_many(frame, targets)
    for target, result in zip(targets, together, strict=True):
        alone = searcher.search(frame, target)
        assert (result.outcome, result.box) == (alone.outcome, alone.box)
        assert [look[:2] for look in result.fixations] == [look[:2] for look in alone.fixations]
    assert [result.fixations[0].forward_ms > 0 for result in together] == [True] + 3 * [False]


def test_every_instance_is_listed_once(searcher):
    people, dogs = searcher.search_many(read_image(BUS_PHOTO), ["people", "dog"], every=True)
    boxes = np.array([instance.box for instance in people.instances])
    assert len(boxes) == 4
    assert max(iou(a, b) for index, a in enumerate(boxes) for b in boxes[:index]) < 0.3
    assert people.instances[0] == (people.box, people.confidence)
    assert str(people).count("confidence") == len(people.as_dict()["instances"]) == 4
    assert dogs.as_dict()["instances"] == []
