"""A plot as plain data, small however many rows there were."""

from dataclasses import dataclass, field
from typing import Literal

from lse_cli.arrays import Floats


@dataclass
class Marks:
    # points: the rows. line: a curve, with a band from `low` to `high`. estimates: dots with whiskers.
    # profile: estimates joined by a line. guide: a faint line of reference. named: points that carry `names`.
    # members: the rows of the line before. letters: `names`, just beyond these points.
    kind: Literal["points", "line", "members", "estimates", "profile", "guide", "named", "letters"]
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    label: str = ""
    names: list[str] = field(default_factory=list)


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    marks: list[Marks]
    categories: list[str] = field(default_factory=list)  # the names of x = 0, 1, 2, …
    is_sideways: bool = False  # x runs down the page, so that long names can be read
    legend_title: str = ""


@dataclass
class Figure:
    title: str
    panels: list[Panel]  # the main one first
