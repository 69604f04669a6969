"""Search a camera or image files: `ros2 launch gaze_search search.launch.py target:=cup`."""

from dataclasses import fields

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from gaze_search.nodes.graph import search_graph
from gaze_search.nodes.options import Arguments


def start(context):
    """Start the graph for the arguments that were given."""
    values = {field.name: context.launch_configurations[field.name] for field in fields(Arguments)}
    return [
        ExecuteProcess(cmd=process.command, name=process.name, output="screen", on_exit=Shutdown())
        for process in search_graph({name: value for name, value in values.items() if value})
    ]


def generate_launch_description():
    """Declare every setting. An empty one leaves the choice to the parameter file."""
    arguments = [
        DeclareLaunchArgument(
            field.name,
            default_value="",
            description=f"{field.metadata['description']} If empty: {field.default!r}",
        )
        for field in fields(Arguments)
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
