"""Runs a graph's processes where there is no `ros2 launch`."""

import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gaze_search.nodes.graph import Process

_GRACE_SECONDS = 1.5


@contextmanager
def running(
    graph: Sequence[Process], quiet: bool = False
) -> Iterator[list["subprocess.Popen[bytes]"]]:
    """Start the processes, and leave none behind. `quiet` drops their standard output."""
    output = subprocess.DEVNULL if quiet else None
    children: list[subprocess.Popen[bytes]] = []
    try:
        children.extend(subprocess.Popen(process.command, stdout=output) for process in graph)
        yield children
    finally:
        for child in children:
            child.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for child in children:
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


def run(graph: Sequence[Process]) -> int:
    """Run until a process ends, and return its exit status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running(graph) as children:
        while True:
            for child in children:
                if (status := child.poll()) is not None:
                    return status if status >= 0 else 2
            time.sleep(0.05)
