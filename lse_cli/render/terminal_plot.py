"""The main panel of a figure, drawn with characters."""

from itertools import cycle

import numpy as np
import plotext

from lse_cli.arrays import Floats
from lse_cli.figure import Panel
from lse_cli.render.escape import one_line
from lse_cli.render.matplotlib_backend import backend_set_aside
from lse_cli.render.screen import Screen
from lse_cli.render.words import panel_title

with backend_set_aside():
    from matplotlib.ticker import MaxNLocator

_HEIGHT, _MOST_WIDTH = 22, 100
_FRAME_IN_ASCII = str.maketrans("─│┌┐└┘├┤┬┴┼", "-|+++++++++")


def _lettered(panel: Panel) -> list[str]:
    """The names of the categories, each with its letters if it has only one mean."""
    if len(lettered := [marks for marks in panel.marks if marks.kind == "letters"]) != 1 or panel.legend_title:
        return list(panel.categories)
    letters = dict(zip(lettered[0].x.tolist(), lettered[0].names))
    return [f"{name} ({letters[at]})" if at in letters else name for at, name in enumerate(panel.categories)]


def render(panel: Panel, screen: Screen) -> str:
    """It uses no colour: every series has a symbol of its own."""
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(
        min(screen.width or 80, _MOST_WIDTH), len(panel.categories) * 2 + 5 if panel.is_sideways else _HEIGHT
    )

    def text(raw: str) -> str:
        return screen.text(one_line(raw))

    def draw(x: Floats, y: Floats, symbol: str, is_joined: bool) -> None:
        is_known = np.isfinite(x + y)
        if is_known.any():
            across, down = (y, x) if panel.is_sideways else (x, y)
            figure.draw(
                figure.signal(across[is_known].tolist(), down[is_known].tolist(), marker=symbol).lines(is_joined)
            )

    thin, symbols, key = "." if screen.is_ascii else "braille", cycle("#@%&$=+~"), []
    line_labels = iter([marks.label for marks in panel.marks if marks.kind == "line"])
    for marks in sorted(panel.marks, key=lambda marks: marks.kind not in ("guide", "line")):
        if marks.kind in ("guide", "line", "profile"):
            draw(marks.x, marks.y, thin, is_joined=True)
        if marks.kind in ("estimates", "profile") and marks.low is not None and marks.high is not None:
            for place, low, high in zip(marks.x, marks.low, marks.high):
                draw(np.array([place, place]), np.array([low, high]), "-" if panel.is_sideways else "|", is_joined=True)
        if marks.kind not in ("guide", "line", "letters"):
            symbol = "o" if marks.kind == "points" else next(symbols)
            draw(marks.x, marks.y, symbol, is_joined=False)
            label = next(line_labels) if marks.kind == "members" else marks.label
            key += [f"{symbol} {text(label)}"] if label else []

    along, across = ("y", "x") if panel.is_sideways else ("x", "y")
    heights = [part for marks in panel.marks for part in (marks.y, marks.low, marks.high) if part is not None]
    for axis, parts in ((along, [marks.x for marks in panel.marks]), (across, heights)):
        values = np.concatenate(parts)
        low, high = (np.nanmin(values), np.nanmax(values)) if np.isfinite(values).any() else (0.0, 0.0)
        if ticks := [tick for tick in MaxNLocator(6).tick_values(low, high) if low <= tick <= high and low < high]:
            figure.ruler(axis).ticks(ticks, [f"{tick + 0.0:.13g}" for tick in ticks])
    if panel.categories:
        figure.ruler(along).ticks(list(range(len(panel.categories))), [text(name) for name in _lettered(panel)])
        figure.ruler(along).lim(-0.5, len(panel.categories) - 0.5)
    if panel.is_sideways:
        figure.ruler("y").direction(-1)
    names = {along: panel.x_label, across: panel.y_label}
    picture: str = figure.build().string(colorless=True)
    lines = ["", text(f"{panel_title(panel.title)}: {' against '.join(filter(None, (names['y'], names['x'])))}")]
    lines += [
        line.rstrip() for line in (picture.translate(_FRAME_IN_ASCII) if screen.is_ascii else picture).splitlines()
    ]
    return "\n".join([*lines, *screen.wrapped(f"{panel.legend_title}   {'   '.join(key)}".strip())]) + "\n"
