"""The options and the output that `score`, `calibrate` and `bench coco-search18` share."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gaze_search.bench.table import Row, print_rows
from gaze_search.cli.options import positive

FRAME_NAMES = ("512x320", "1680x1050")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Add `--jobs`."""
    parser.add_argument(
        "--jobs", type=positive, default=1, metavar="N", help="Work in N processes. Default: 1"
    )


def add_scoring(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how to read the files and what to score with."""
    parser.add_argument("--json", action="store_true", help="Print one JSON line for each method.")
    add_jobs(parser)
    group = parser.add_argument_group("scoring")
    for flag, text in (
        ("--semantic-maps", "For SemSS and SemFED: an .npz file, or a folder of IMAGE.npy.gz."),
        ("--clusters", "The literature's clusters.npy, in place of fitted clusters."),
        ("--boxes", "Target boxes in 512x320. Default: a bbox_annos*.json beside the fixations."),
    ):
        group.add_argument(flag, type=Path, metavar="PATH", help=text)
    for flag, what in (
        ("--frame", "predictions"),
        ("--humans-frame", "human fixations"),
        ("--box-frame", "trials' bbox"),
    ):
        group.add_argument(
            flag, choices=FRAME_NAMES, help=f"The frame of the {what}, where it is ambiguous."
        )


def reading_humans(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `read_humans`."""
    return {
        "frame": arguments.humans_frame,
        "box_frame": arguments.box_frame,
        "boxes": arguments.boxes,
    }


def print_scores(rows: Sequence[Row], as_json: bool) -> None:
    """Print JSON lines, or tables."""
    from gaze_search.bench.search18.tables import as_text

    print_rows(rows, as_json, as_text)
