"""`gaze-search score`"""

from gaze_search.cli.options import Commands


def add_to(commands: Commands) -> None:
    """Add the command."""
