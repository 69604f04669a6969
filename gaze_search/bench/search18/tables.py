"""Rows of scanpath figures as people read them: a few narrow tables, with the intervals."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from gaze_search.bench.table import Row, markdown, write_report
from gaze_search.metrics.problems import Problem, grouped

FAMILIES = (
    {
        "ss": "SS ↑",
        "ss_share": "SS over people's",
        "fed": "FED ↓",
        "semss": "SemSS ↑",
        "semfed": "SemFED ↓",
        "multimatch": "MultiMatch ↑",
    },
    {
        "sr": "SR ↑",
        "sr_all": "SR-all ↑",
        "tfp_auc": "TFP-AUC ↑",
        "mismatch": "mismatch ↓",
        "fixations": "fixations",
    },
    {
        "cnss": "cNSS ↑",
        "cig": "cIG ↑",
        "cauc": "cAUC ↑",
        "found_rate": "found ↑",
        "false_found_rate": "falsely found ↓",
    },
)
TITLES = {metric: title for family in FAMILIES for metric, title in family.items()}
_STOPS = {"oracle": "stopped by the oracle", "own": "with no oracle"}
_SPLITS = {"test": "test split"}


def cell(row: Row, metric: str) -> str:
    """Return a figure with its interval, or nothing if it is not defined."""
    mean, low, high = (row.get(metric + end) for end in ("", "_low", "_high"))
    if mean is None:
        return ""
    return f"{mean:.3f}" + ("" if low is None else f" [{low:.2f}, {high:.2f}]")


def counted(count: object, noun: str) -> str:
    """Return a number with its noun."""
    return f"{count} {noun}{'s' * (count != 1)}"


def groups(rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    """Yield the rows that belong side by side, under a title that counts their images."""
    for (condition, stop, split, sweep), members in groupby(
        rows, lambda row: (row["condition"], row.get("stop"), row.get("split"), "eta" in row)
    ):
        own = list(members)
        images, cases, mapped = (
            max(int(row[name] or 0) for row in own)
            for name in ("images", "cases", "semantic_cases")
        )
        words = [
            f"Target {condition}",
            _STOPS.get(str(stop)),
            _SPLITS.get(str(split)),
            "base over η" if sweep else None,
        ]
        title = ", ".join(filter(None, words))
        title += f": {counted(images, 'image')}, {counted(cases, 'case')}"
        yield title + f" ({mapped} with semantic maps)" * (0 < mapped < cases), own


def narrow_tables(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Yield a table of text for each family of metrics, without empty rows or columns.

    Paired differences follow, in a table of their own.
    """
    most = max(int(row["cases"] or 0) for row in rows)
    paired, rows = [row for row in rows if "paired" in row], [r for r in rows if "paired" not in r]
    for family in FAMILIES:
        shown = [metric for metric in family if any(cell(row, metric) for row in rows)]
        table: list[Row] = [
            {"method": _name(row, most), **{family[metric]: cell(row, metric) for metric in shown}}
            for row in rows
            if any(cell(row, metric) for metric in shown)
        ]
        if table:
            yield table
    for row in paired:
        compared = [name.removesuffix("_verdict") for name in row if name.endswith("_verdict")]
        title = str(row["method"]).replace("-", " ")
        if compared:
            yield [
                {title: TITLES[m], "difference": cell(row, m), "verdict": row[f"{m}_verdict"]}
                for m in compared
            ]


def _name(row: Row, cases: int) -> str:
    name = f"η = {row['eta']}" if "eta" in row else str(row["method"])
    return name if row["cases"] == cases else f"{name} ({counted(row['cases'], 'case')})"


def as_text(rows: Sequence[Row]) -> str:
    """Return every table as Markdown."""
    parts = []
    for title, own in groups(rows):
        parts += [f"### {title}", *map(markdown, narrow_tables(own))]
    return "\n\n".join(parts)


def write_figures(
    folder: Path, name: str, rows: Sequence[Row], problems: Sequence[Problem], **more: object
) -> None:
    """Write NAME.md, and NAME.json, which also names every problem."""
    write_report(folder, name, rows, as_text, **more, problems=grouped(problems))
