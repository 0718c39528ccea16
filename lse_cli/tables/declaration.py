"""How a table is declared, and what its function takes and gives."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import lse_cli.tables
from lse_cli.model.standard_errors import Classical, CovarianceKind
from lse_cli.report import Column, Note, Schema, Table, Value

if TYPE_CHECKING:
    from lse_cli.data.store import RowStore
    from lse_cli.formula.terms import Formula
    from lse_cli.model.base import Model
    from lse_cli.model.blue.options import BlueOptions
    from lse_cli.model.covariance import Covariance
    from lse_cli.model.linear import LinearModel
    from lse_cli.model.oneway import OneWayModel

Result = TypeVar("Result")

INFERENCE = "estimate std_error statistic p_value conf_low conf_high"


class Kind(Enum):
    """Of analysis."""

    REGRESSION = auto()
    EXPERIMENT = auto()
    ONE_WAY = auto()
    TWO_WAY = auto()
    GAUSS_MARKOV = auto()


GENERAL = Kind.REGRESSION, Kind.EXPERIMENT
FITS = *GENERAL, Kind.ONE_WAY, Kind.TWO_WAY


@dataclass(frozen=True)
class Questions:
    """What was asked about a model, apart from which tables to show."""

    level: float = 0.95
    covariance: CovarianceKind = Classical()  # noqa: RUF009  # it is frozen
    ss_type: int = 2
    estimates: Sequence[str] = ()
    tests: Sequence[str] = ()
    against: Sequence[tuple[str, Formula]] = ()  # as typed, and as resolved
    means: Sequence[str] = ()
    at: Sequence[str] = ()
    compare: str | None = None
    references: Sequence[str] = ()
    back_transform: bool = False
    blue: BlueOptions | None = None


@dataclass(frozen=True, eq=False)
class Analysis:
    kind: Kind
    model: Model
    questions: Questions
    store: RowStore | None = None  # where results for each row go
    _shared: dict[object, object] = field(default_factory=dict)

    @property
    def linear(self) -> LinearModel:
        return cast("LinearModel", self.model)

    @property
    def one_way(self) -> OneWayModel:
        return cast("OneWayModel", self.model)

    @property
    def vcov(self) -> Covariance:
        return self.model.vcov(self.questions.covariance)

    def shared(self, compute: Callable[[Analysis], Result]) -> Result:
        """For what several tables need."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return cast(Result, self._shared[compute])

    def forget(self) -> None:
        self._shared.clear()
        self.model.forget()


class Content(NamedTuple):
    chunks: Callable[[], Iterable[Sequence[Column]]]
    notes: Sequence[Note] = ()
    caption: str = ""


def of_columns(columns: Sequence[Column], notes: Sequence[Note] = (), caption: str = "") -> Content:
    return Content(lambda: [columns] if columns else [], notes, caption)


def _plain(value: Any) -> Value:
    """numpy's scalars as Python's, and NaN as None."""
    value = value.item() if hasattr(value, "item") else value
    return None if value != value else cast(Value, value)


def of_rows(rows: Iterable[Sequence[Value]], notes: Sequence[Note] = (), caption: str = "") -> Content:
    plain = ([_plain(value) for value in row] for row in rows)
    return of_columns(list(zip(*plain)), notes, caption)


class TableSpec(NamedTuple):
    schema: Schema
    kinds: tuple[Kind, ...]
    make: Callable[[Analysis], Content]
    needs_rows: bool  # it makes a further pass
    applies: Callable[[Analysis], bool] | None  # whether it belongs in a default report
    asked_by: tuple[str, ...]  # the options that add it to a report
    needs_option: bool  # one of those must be given
    with_absorbed: bool  # it has a meaning with a bar in the formula
    with_strata: bool  # and with Error()
    has_fixed_rows: bool  # a group of --by that fails gets the other groups' keys, and not one row of nulls
    needs_means: bool  # it holds covariates at their means
    is_local: bool  # it needs the rows on this machine

    def table(self, analysis: Analysis) -> Table:
        content = self.make(analysis)
        return Table(self.schema, self.schema.fields, content.chunks, list(content.notes), content.caption)


_DECLARED: list[TableSpec] = []


def table(
    name: str,
    title: str,
    fields: str,
    *,
    of: tuple[Kind, ...],
    keys: str = "",
    needs_rows: bool = False,
    applies: Callable[[Analysis], bool] | None = None,
    asked_by: tuple[str, ...] = (),
    needs_option: bool = False,
    with_absorbed: bool = False,
    with_strata: bool = False,
    has_fixed_rows: bool = False,
    needs_means: bool = False,
    is_local: bool = False,
    is_per_row: bool = False,
    is_long: bool = False,
) -> Callable[[Callable[[Analysis], Content]], TableSpec]:
    """Declare a table. `fields` are in the order of the output, and `keys` are those of them that name a row."""
    schema = Schema(name, title, tuple(fields.split()), tuple(keys.split()), is_per_row, is_long or is_per_row)

    def declare(make: Callable[[Analysis], Content]) -> TableSpec:
        spec = TableSpec(
            schema,
            of,
            make,
            needs_rows=needs_rows,
            applies=applies,
            asked_by=asked_by,
            needs_option=needs_option,
            with_absorbed=with_absorbed,
            with_strata=with_strata,
            has_fixed_rows=has_fixed_rows,
            needs_means=needs_means,
            is_local=is_local or is_per_row,
        )
        _DECLARED.append(spec)
        return spec

    return declare


@cache
def tables_of(kind: Kind) -> dict[str, TableSpec]:
    """Every table that this package declares for a kind of analysis."""
    for module in pkgutil.iter_modules(lse_cli.tables.__path__):
        import_module(f"{lse_cli.tables.__name__}.{module.name}")
    return {spec.schema.name: spec for spec in _DECLARED if kind in spec.kinds}
