import json

from support import run_cli


def test_bench_speed_times_every_part_and_interface(weights):
    done = run_cli(
        *("bench", "speed", "--detector", weights, "--limit", 1, "--json", "--sizes", "640x480"),
        *("--classes", 200, "--precision", "f16"),
    )
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0, done.stderr
    timed = {row["method"] for row in rows if row["ms"]}
    assert timed >= {"laplacian", "fuse-100", "fast", "full-640-openvino", "nodes-separate"}
    assert timed >= {"python-file", "command-file", "command-first-answer"}
    assert timed >= {"camera-30-default-dds", "camera-30", "camera-60"}
