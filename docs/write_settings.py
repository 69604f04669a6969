"""Writes settings.md from the declared settings: `make docs`."""

from pathlib import Path

from gaze_search.nodes.options import Arguments
from gaze_search.settings import reference_table

PAGE = f"""# Settings

A setting has one name everywhere: `Searcher(max_fixations=4)`, `--max-fixations 4`, and
`max_fixations:=4` as a launch argument or ROS parameter. Those above `detector` and from
`params_file` on belong to the ROS graph alone.

{reference_table(Arguments)}

`make docs` writes this page from the code.
"""
Path(__file__).with_name("settings.md").write_text(PAGE, encoding="utf-8")
