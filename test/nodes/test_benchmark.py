import json

import pytest

from gaze_search import Searcher
from gaze_search.bench.search18.replayed import open_benchmark
from gaze_search.bench.table import json_line
from support import run_cli


def untimed(line):
    return {key: value for key, value in json.loads(line).items() if not key.endswith("ms")}


@pytest.mark.parametrize(
    ("dataset", "folder", "preset"),
    [
        ("coco_search18", "coco_search18", "pred"),
        ("coco", "coco", "fast"),
        ("pcs", "street_pairs", "free"),
    ],
)
def test_the_nodes_give_the_figures_of_one_process(
    shared, weights, namespace, dataset, folder, preset
):
    root, searcher = shared / "data" / folder, Searcher(weights, preset=preset)
    benchmark = open_benchmark(dataset, root, searcher.settings, 2)
    results = [searcher.find(t.frame(), t.target, oracle=t.oracle) for t in benchmark.trials]
    done = run_cli(
        *("ros", "benchmark", f"dataset:={dataset}", f"root:={root}", "limit:=2", "json:=true"),
        *(f"detector:={weights}", f"preset:={preset}", f"namespace:={namespace}"),
    )
    assert done.returncode == 0, done.stderr
    expected = [untimed(json_line(row)) for row in benchmark.rows(results)]
    assert [untimed(line) for line in done.stdout.splitlines()] == expected
