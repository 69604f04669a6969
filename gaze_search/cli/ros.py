"""`gaze-search ros`"""

import argparse
from dataclasses import fields

from gaze_search.cli.options import Commands
from gaze_search.errors import SettingError
from gaze_search.nodes.options import Arguments


def add_to(commands: Commands) -> None:
    """Add the command."""
    listing = "\n".join(
        f"  {declared.name}:={declared.default}\n      {declared.metadata['description']}"
        for declared in fields(Arguments)
    )
    parser = commands.add_parser(
        "ros",
        help="run a launch file's nodes without ros2 launch",
        description="Run a launch file's nodes without ros2 launch.",
        epilog=f"launch arguments, with their defaults:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("graph", choices=["search", "replay", "benchmark"])
    parser.add_argument("assignments", nargs="*", metavar="name:=value")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    """Run the graph until one of its processes ends."""
    from gaze_search.nodes import dds, graph, supervisor

    given = {}
    for assignment in arguments.assignments:
        name, separator, value = assignment.partition(":=")
        if not separator:
            raise SettingError(f"write {assignment!r} as name:=value")
        given[name] = value
    processes = graph.GRAPHS[arguments.graph](given)
    dds.prepare_ros()
    return supervisor.run(processes)
