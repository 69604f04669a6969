import json

from support import run_cli


def test_bench_speed_times_every_part_and_interface(weights):
    done = run_cli("bench", "speed", "--detector", weights, "--limit", 1, "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0, done.stderr
    methods = {row["method"] for row in rows if row["ms"] > 0}
    assert methods >= {"laplacian", "fuse-100", "fast", "full-640-openvino", "nodes-separate"}
    assert methods >= {"camera-reliable", "camera-best_effort"}  # 1080p, with default DDS settings.
