"""`gaze-search find`"""

import argparse
from pathlib import Path

from gaze_search.cli.options import Commands, add_settings, given_settings, positive
from gaze_search.errors import ImageError, SettingError


def add_to(commands: Commands) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "find",
        help="search images, folders and videos",
        description="Search images, folders and videos. "
        "The exit status is 0 if the target was found in any, 1 if in none, and 2 after an error.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="IMAGE|FOLDER|VIDEO")
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        help="The class to find, such as cup; an open-vocabulary detector takes any name. "
        "Repeat it for several.",
    )
    parser.add_argument(
        "--target-image",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="A picture that the target fills, for an open-vocabulary detector. "
        "Each --target names one, in order; without any, the files' names do.",
    )
    parser.add_argument("--all", action="store_true", help="Find every instance, not just one.")
    parser.add_argument(
        "--json", action="store_true", help="Print one JSON line for each image and target."
    )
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
    from gaze_search.cameras.images import read_image
    from gaze_search.reporting import Reporter
    from gaze_search.searcher import Searcher
    from gaze_search.settings import Settings

    wanted = _wanted(arguments.target, arguments.target_image)
    if not any(wanted) and Settings(**given_settings(arguments)).part("planner") != "free":
        raise SettingError("say what to find, such as --target cup")
    reporter = Reporter(arguments.paths, arguments.json, arguments.plot, arguments.target_image)
    examples = {name: read_image(file) for name, file in wanted.items() if file}
    searcher = None
    for frame in read_frames(arguments.paths, arguments.every):
        if isinstance(frame, ImageError):
            reporter.fail(frame)
            continue
        if searcher is None:
            # Made late, so that a mistyped path does not wait for a model.
            searcher = Searcher(**given_settings(arguments))
            learnt = [searcher.learn(name, examples.get(name)) for name in wanted or [""]]
            targets = list(dict.fromkeys(learnt))  # "cup" and "Cups" are one.
        results = searcher.search_many(
            frame.pixels, targets, every=arguments.all, trace=bool(arguments.plot)
        )
        reporter.report(frame, *results)
    return reporter.finish()


def _wanted(names: list[str], examples: list[Path]) -> dict[str, Path | None]:
    """Return each target's name, with its example if it has one."""
    from gaze_search.core.targets import spelt_out

    if not examples:
        return dict.fromkeys(names)
    names = names or [file.stem for file in examples]
    if not len(examples) == len(names) == len(set(map(spelt_out, names))):
        raise SettingError("give each --target-image a --target of its own, in the same order")
    return dict(zip(names, examples, strict=True))
