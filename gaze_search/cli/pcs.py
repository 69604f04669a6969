"""`gaze-search pcs`: its commands and their options. They run in pcs_commands.py."""

import argparse
from pathlib import Path

from gaze_search.cli.options import Commands, add_settings, positive
from gaze_search.pcs import require_extra
from gaze_search.pcs.options import MODES, PAPER_SEEDS, SPLITS, Hardware, Screen, Training


def add_to(commands: Commands) -> None:
    """Add the command."""
    pcs = commands.add_parser("pcs", help="learn and score how safe streets look to cyclists")
    pcs.set_defaults(run=_run)
    tasks = pcs.add_subparsers(required=True, dest="task")

    train = _task(tasks, "train", "train EG-PCS-Net, or resume a run")
    _add_data(train)
    train.add_argument("--out", type=Path, required=True, metavar="RUN", help="The run's folder.")
    add_settings(train, Training)
    add_settings(train, Hardware)

    evaluate = _task(tasks, "evaluate", "measure a run on its test part, or on other data")
    evaluate.add_argument("model", type=Path, metavar="RUN")
    _add_data(evaluate, "--pairs")
    add_settings(evaluate, Hardware, omit=("workers",))

    compare = _task(tasks, "compare", "train the modes over seeds; write the tables and figure")
    _add_data(compare)
    compare.add_argument("--out", type=Path, required=True, metavar="DIR", help="For all results.")
    for flag, choices, default in (
        ("--modes", MODES, "all that the data allows"),
        ("--splits", SPLITS, "images and pairs, and groups with --groups"),
    ):
        compare.add_argument(
            flag, nargs="+", type=str.lower, choices=choices, default=[], help=f"Default: {default}"
        )
    _add_seeds(compare, 3)
    add_settings(compare, Training, omit=("mode", "split", "seed"))
    add_settings(compare, Hardware)

    score = _task(tasks, "score", "score a folder of photos into a table, a gallery and a map")
    score.add_argument("folder", type=Path, metavar="FOLDER")
    score.add_argument("--model", type=Path, metavar="RUN", help="The --out folder of `pcs train`.")
    score.add_argument(
        "--out", type=Path, default=Path("scores"), metavar="DIR", help="Default: scores"
    )
    add_settings(score, Hardware, omit=("workers",))

    maps = _task(tasks, "gaze-maps", "turn OGAMA's fixation exports into gaze maps")
    maps.add_argument("folder", type=Path, metavar="RECORDINGS")
    maps.add_argument("--out", type=Path, required=True, metavar="DIR", help="For the maps.")
    add_settings(maps, Screen)

    skill = _task(tasks, "trueskill", "measure the baseline that needs no images")
    _add_table(skill, "pairs")
    _add_seeds(skill, 5)

    speed = _task(tasks, "speed", "time an epoch beside a plain Siamese loop")
    _add_data(speed)
    speed.add_argument("--steps", type=positive, default=2, help="Steps to time. Default: 2")
    add_settings(speed, Training)
    add_settings(speed, Hardware)


def _task(tasks: Commands, name: str, purpose: str) -> argparse.ArgumentParser:
    description = f"{purpose[0].upper()}{purpose[1:]}."
    # Otherwise compare would take --seed for --seeds.
    parser = tasks.add_parser(name, help=purpose, description=description, allow_abbrev=False)
    parser.add_argument("--json", action="store_true", help="Print JSON lines.")
    return parser


def _add_table(parser: argparse.ArgumentParser, flag: str) -> None:
    parser.add_argument(flag, type=Path, metavar="PAIRS.csv", help="image_l, image_r and score.")
    parser.add_argument("--dataset", default="", help="Use only the rows of this `dataset`.")
    parser.add_argument(
        "--skip-bad", action="store_true", help="Leave out rows with a bad file or label."
    )


def _add_data(parser: argparse.ArgumentParser, flag: str = "pairs") -> None:
    _add_table(parser, flag)
    for name, text in (
        ("--images", "The pairs' images; else they are sought near the table."),
        ("--maps", "The pairs' gaze maps; else they are sought near the table."),
        ("--gaze", "Images that have only gaze: DIR/images and DIR/maps."),
    ):
        parser.add_argument(name, type=Path, metavar="DIR", help=text)
    if flag == "pairs":
        parser.add_argument("--groups", type=Path, metavar="CSV", help="Each image's group.")
        parser.add_argument("--group-column", default="group", help="Its column. Default: group")


def _add_seeds(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--seeds",
        type=int,
        choices=range(1, len(PAPER_SEEDS) + 1),
        default=default,
        metavar="1..10",
        help=f"How many of the paper's seeds to run. Default: {default}",
    )


def _run(arguments: argparse.Namespace) -> int:
    require_extra()
    from gaze_search.cli import pcs_commands

    status: int | None = getattr(pcs_commands, arguments.task.replace("-", "_"))(arguments)
    return status or 0
