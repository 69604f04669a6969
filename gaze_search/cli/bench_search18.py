"""`gaze-search bench coco-search18`"""

from gaze_search.cli.options import Commands


def add_to(benchmarks: Commands) -> None:
    """Add the benchmark."""
