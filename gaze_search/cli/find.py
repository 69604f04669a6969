"""`gaze-search find`"""

import argparse
from pathlib import Path

from gaze_search.cli.options import Commands, add_settings, given_settings, positive


def add_to(commands: Commands) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "find",
        help="search images, folders and videos",
        description="Search images, folders and videos. "
        "The exit status is 0 if the target was found in any, 1 if in none, and 2 after an error.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="IMAGE|FOLDER|VIDEO")
    parser.add_argument("--target", default="", help="The class to find, such as cup.")
    parser.add_argument("--json", action="store_true", help="Print one JSON line for each image.")
    parser.add_argument(
        "--plot", default="", metavar="OUT", help="Draw the search as .png, or animate it as .gif."
    )
    parser.add_argument(
        "--every", type=positive, default=1, metavar="N", help="Search one in N frames of a video."
    )
    add_settings(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Search every frame."""
    from gaze_search.cameras.files import read_frames
    from gaze_search.errors import ImageError, SettingError
    from gaze_search.reporting import Reporter
    from gaze_search.searcher import Searcher
    from gaze_search.settings import Settings

    if not arguments.target and Settings(**given_settings(arguments)).part("planner") != "free":
        raise SettingError("say what to find, such as --target cup")
    reporter = Reporter(arguments.paths, arguments.json, arguments.plot)
    searcher = None
    for frame in read_frames(arguments.paths, arguments.every):
        if isinstance(frame, ImageError):
            reporter.fail(frame)
            continue
        # Made late, so that a mistyped path does not wait for a model.
        searcher = searcher or Searcher(**given_settings(arguments))
        reporter.report(
            frame, searcher.search(frame.pixels, arguments.target, trace=bool(arguments.plot))
        )
    return reporter.finish()
