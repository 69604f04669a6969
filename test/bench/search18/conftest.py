import json

import pytest

CASES = {
    "TP_test_512x320": ("images", "images", "bottle", "000000137967.jpg"),
    "TP_validation_split1": ("images", "images", "toilet", "000000403385.jpg"),
    "TA_test": ("images_target_absent", "coco_search18_images_TA", "mouse", "000000493652.jpg"),
}


@pytest.fixture(scope="session")
def lay_out(shared):
    """Lays out three cases of two people as the archives unpack, and more without images."""
    source = shared / "data" / "coco_search18"
    trials = {}
    for part, (_, _, task, name) in CASES.items():
        file = f"coco_search18_fixations_{part}.json"
        every = json.loads((source / "fixations" / file).read_text())
        own = [t for t in every if (t["task"], t["name"]) == (task, name)]
        assert own, part
        trials[file] = sorted(own, key=lambda t: len(t["X"]))[:2] + every[:9]

    def make(root):
        for file, records in trials.items():
            (root / file).write_text(json.dumps(records))
        for origin, folder, task, name in CASES.values():
            (root / folder / task).mkdir(parents=True)
            (root / folder / task / name).symlink_to(source / origin / task / name)
        return root

    return make
