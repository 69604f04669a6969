"""Found rate against time per search, from the rows of `bench coco`."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from gaze_search.bench.table import Row
from gaze_search.files import written_whole

_COLOURS = {
    "ours": "#d55e00",
    "Ultralytics on OpenVINO": "#0072b2",
    "Ultralytics": "#56b4e9",
    "tiles on OpenVINO": "#009e73",
}


def save_chart(path: Path, rows: Sequence[Row]) -> None:
    """Draw one panel for each kind of frame and false-found rate."""
    kinds, rates = (list(dict.fromkeys(row[key] for row in rows)) for key in ("frames", "set_for"))
    figure = Figure((5.2 * len(kinds), 3.4 * len(rates) + 0.4), layout="constrained")
    panels = figure.subplots(len(rates), len(kinds), squeeze=False)
    for line, rate in zip(panels, rates, strict=True):
        for axes, kind in zip(line, kinds, strict=True):
            _draw(axes, [row for row in rows if (row["frames"], row["set_for"]) == (kind, rate)])
            axes.set_title(f"{kind}, set for {rate:.0%} false founds")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=110)


def _family(method: str) -> str:
    if method.startswith("full-"):
        return "Ultralytics on OpenVINO" if method.endswith("-openvino") else "Ultralytics"
    return "tiles on OpenVINO" if method == "tiled" else "ours"


def _draw(axes: Axes, rows: Sequence[Row]) -> None:
    # Ours comes first. Of its variants, only those that trade time for finds belong on its curve.
    for family, colour in _COLOURS.items():
        points = sorted(
            (float(row["ms"] or 0), float(row["found_rate"] or 0), name)
            for row in rows
            if _family(name := str(row["method"])) == family
            and (family != "ours" or row is rows[0] or name.startswith("overview"))
        )
        if points:
            axes.plot(*list(zip(*points, strict=True))[:2], "o-", color=colour, label=family)
        for ms, rate, name in points:
            label = "".join(filter(str.isdigit, name)) or name
            is_left = name == "tiled" or (family == "ours" and ms < points[-1][0])
            offset = (-6, 4) if is_left else (7, -2 if family in ("ours", "Ultralytics") else -12)
            if family == "Ultralytics on OpenVINO" and ms == points[-1][0]:
                offset = (-8, 7)
            axes.annotate(
                label,
                (ms, rate),
                offset,
                textcoords="offset points",
                color=colour,
                ha="right" if is_left else "left",
            )
    axes.set(xscale="log", xlabel="ms per search", ylabel="found rate")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.13)
    axes.grid(alpha=0.25)
