"""`gaze-search replay`"""

import argparse
import json
from pathlib import Path

from gaze_search import exits
from gaze_search.cli.options import Commands, add_settings, given_settings
from gaze_search.settings import HeadSettings


def add_to(commands: Commands) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "replay",
        help="search a ROS 2 bag, with no ROS",
        description="Search an MCAP or SQLite bag. If a head carried the camera, give --head.",
    )
    parser.add_argument("bag", type=Path, metavar="BAG")
    parser.add_argument("--target", required=True, help="The class to find, such as cup.")
    parser.add_argument(
        "--target-image", type=Path, metavar="FILE", help="A picture that the target fills."
    )
    parser.add_argument("--topic", default="", help="The camera's topic, if there are several.")
    parser.add_argument("--json", action="store_true", help="Print one JSON line for each search.")
    add_settings(parser, HeadSettings, omit=("head_speed",))
    add_settings(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Print each search of the bag."""
    from gaze_search.cameras.bags import Bag
    from gaze_search.replay import replay
    from gaze_search.searcher import Searcher

    settings = HeadSettings(**given_settings(arguments, HeadSettings))
    bag = Bag(arguments.bag, settings, arguments.topic)
    searcher = Searcher(**given_settings(arguments))
    status, target = exits.NOT_FOUND, searcher.learn(arguments.target, arguments.target_image)
    for result, stamp in replay(searcher, bag, target, settings.memory_seconds):
        line = f"{arguments.bag} {bag.topic} at {stamp / 1e9:.3f} s: {result}"
        if arguments.json:
            place = {"image": str(arguments.bag), "topic": bag.topic, "stamp": stamp}
            line = json.dumps(
                place | result.as_dict() | {"bearing": result.as_dict().get("bearing")}
            )
        print(line, flush=True)
        status = exits.FOUND if result.found else status
    return status
