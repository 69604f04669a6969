"""The entry point of `gaze-search`."""

import argparse
from collections.abc import Sequence

from gaze_search import __version__
from gaze_search.cli import bench, calibrate, doctor, find, pcs, replay, ros, score
from gaze_search.exits import guarded


def main(words: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 0 found, 1 not found, 2 error."""
    parser = argparse.ArgumentParser(
        prog="gaze-search", description="Find a named object with a few foveated looks."
    )
    parser.add_argument("--version", action="version", version=f"gaze-search {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (find, replay, ros, bench, score, calibrate, pcs, doctor):
        command.add_to(commands)
    arguments = parser.parse_args(words)
    return guarded(lambda: arguments.run(arguments))
