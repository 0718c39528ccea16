"""A figure as PNG, SVG or PDF. The same figure gives the same bytes."""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.figure import Figure, Marks, Panel
from lse_cli.render.escape import one_line
from lse_cli.render.matplotlib_backend import backend_set_aside
from lse_cli.render.words import panel_title

with backend_set_aside():
    import matplotlib.style
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes differ too.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX*"
_DASHES = ("-", "--", "-.", ":")
_GREY = ("0.45", "o", "-")
_MOST_IN_A_LEGEND = 14
_MOST_TICKS, _MOST_TICKS_ACROSS = 30, 16
_LETTERS_ACROSS = 45
_PANEL_POINTS, _NAME_POINTS = (300, 190), (45, 9)  # the width and height of a small panel, and of a row's name
_STYLE = {
    "text.parse_math": False,  # a $ in a label is a dollar
    "svg.hashsalt": "lse",
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.formatter.limits": (-3, 6),
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_NO_DATE = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def _quiet() -> Iterator[None]:
    """matplotlib warns and logs about glyphs that the font lacks."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def render(figure: Figure, format: str) -> bytes:
    count = len(figure.panels)
    columns = 1 if count == 1 else 2 if count <= 4 else 3
    # The first row takes what the full rows leave over, so that no place is empty and the main panel is the widest.
    ends = range(count % columns or columns, count + 1, columns)
    rows = [figure.panels[max(0, end - columns) : end] for end in ends]
    heights = [max([3.6, *(0.2 * _tick_lines(panel) + 1 for panel in row if panel.is_sideways)]) for row in rows]
    with matplotlib.style.context(["default", _STYLE]), _quiet():
        canvas = Canvas((5 * columns, sum(heights)) if count > 1 else (7.5, max(*heights, 4.8)), layout="constrained")
        canvas.suptitle(_wrapped(figure.title, 60 + 25 * columns), fontweight="bold")
        for strip, row in zip(canvas.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0], rows):
            for axes, panel in zip(strip.subplots(1, len(row), squeeze=False)[0], row):
                _draw(axes, panel)
        file = io.BytesIO()
        canvas.savefig(file, format=format, dpi=130, metadata=_NO_DATE[format])
    return file.getvalue()


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(one_line(text), width, max_lines=4, placeholder=" ...")


def _tick_lines(panel: Panel) -> int:
    return len(panel.categories) * max((_wrapped(name, 28).count("\n") + 1 for name in panel.categories), default=1)


def _draw(axes: Axes, panel: Panel) -> None:
    styles = zip(cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES))
    handles, labels = [], []
    style = _GREY
    for marks in panel.marks:
        if marks.kind not in ("members", "letters"):  # which belong to the marks before them
            style = _GREY if marks.kind in ("points", "guide") else next(styles)
        handle = _draw_marks(axes, marks, panel.is_sideways, *style)
        if marks.label:
            handles.append(handle)
            labels.append(_wrapped(marks.label, 24))
    along, across = (axes.yaxis, axes.xaxis) if panel.is_sideways else (axes.xaxis, axes.yaxis)
    along.set_label_text(_wrapped(panel.x_label, 55))
    across.set_label_text(_wrapped(panel.y_label, 50))
    axes.set_title(panel_title(panel.title))
    if panel.categories:
        most = _MOST_TICKS if panel.is_sideways else _MOST_TICKS_ACROSS
        places = range(0, len(panel.categories), -(-len(panel.categories) // most))
        is_slanted = not panel.is_sideways and len(places) * (max(map(len, panel.categories)) + 1) > _LETTERS_ACROSS
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
        along.set_ticks(places, [_wrapped(panel.categories[at], 28) for at in places], **slant)  # type: ignore[arg-type]
        ends = -0.5, len(panel.categories) - 0.5
        axes.set(**({"ylim": ends[::-1]} if panel.is_sideways else {"xlim": ends}))
    is_beside = panel.legend_title or panel.categories  # inside, it would hide an interval or pass for an estimate
    if is_beside and 0 < len(handles) <= _MOST_IN_A_LEGEND:
        axes.legend(handles, labels, title=_wrapped(panel.legend_title, 24), loc="upper left", bbox_to_anchor=(1, 1))
    elif handles and not is_beside:
        axes.legend(handles, labels, fontsize=8)


def _draw_marks(axes: Axes, marks: Marks, is_sideways: bool, colour: str, marker: str, dash: str) -> Artist:
    x, y = (marks.y, marks.x) if is_sideways else (marks.x, marks.y)
    if marks.kind in ("points", "members"):
        size, opacity = (4.5, 0.7) if len(x) < 200 else (2.5, 0.4)
        return axes.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0, alpha=opacity)[0]
    if marks.kind == "guide":
        return axes.plot(x, y, color="0.7", linewidth=0.8, zorder=1)[0]
    if marks.kind == "letters":
        (axes.set_xmargin if is_sideways else axes.set_ymargin)(0.12)
        offset, side, height = ((5, 0), "left", "center") if is_sideways else ((0, 4), "center", "bottom")
        for name, point in zip(marks.names, zip(x, y)):
            text = axes.annotate(name, point, xytext=offset, textcoords="offset points", ha=side, va=height, fontsize=8)
        return text
    if marks.kind == "named":
        _name_points(axes, marks.names, x, y)
        return axes.plot(x, y, "D", color=_COLOURS[1], markersize=5)[0]
    if marks.low is not None and marks.high is not None:
        if marks.kind == "line":
            axes.fill_between(x, marks.low, marks.high, color=colour, alpha=0.18, linewidth=0)
        else:
            (axes.hlines if is_sideways else axes.vlines)(
                marks.x, marks.low, marks.high, color=colour, linewidth=1.5 if len(x) < 50 else 0.4, zorder=3
            )
    if marks.kind == "line":
        return axes.plot(x, y, color=colour, linestyle=dash)[0]
    return axes.plot(
        x,
        y,
        color=colour,
        marker=marker,
        markersize=5 if len(x) < 50 else 2,
        linestyle=dash if marks.kind == "profile" else "",
        zorder=4,
    )[0]


def _name_points(axes: Axes, names: list[str], x: Floats, y: Floats) -> None:
    """Each name stands on the side nearer the middle. Those of close points are moved apart, up or down."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    across, up = (x - left) / (right - left) * _PANEL_POINTS[0], (y - bottom) / (top - bottom) * _PANEL_POINTS[1]
    taken: list[tuple[float, float]] = []
    for at in np.argsort(up[: len(names)], kind="stable"):
        height = up[at]
        for other_across, other_height in taken:
            if abs(across[at] - other_across) < _NAME_POINTS[0]:
                height = max(height, other_height + _NAME_POINTS[1])
        taken.append((across[at], height))
        is_right = x[at] > (left + right) / 2
        offset, side = (-6 if is_right else 6, height - up[at] - 3), "right" if is_right else "left"
        axes.annotate(names[at], (x[at], y[at]), xytext=offset, textcoords="offset points", ha=side, fontsize=8)
