"""What it means that a dependent column's coefficient is set to zero: a choice of reference, or an arbitrary one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from lse_cli.arrays import any_along
from lse_cli.core.contrasts import Contrasts
from lse_cli.design.matrix import DesignTerm

if TYPE_CHECKING:
    from lse_cli.model.linear import LinearModel


class Zeros(NamedTuple):
    """The dependent columns, in three kinds."""

    references: set[int]  # the other coefficients of their term are differences from them
    reference_names: list[str]  # of their levels, such as g[b]
    arbitrary: list[int]  # further levels of a factor that has a reference, on which its estimates depend
    others: set[int]


def zeros_of(model: LinearModel) -> Zeros:
    design, dependent = model.design, set(model.solution.span.dependent)
    if not dependent:
        return Zeros(set(), [], [], set())
    by_name: dict[str, set[int]] = {}
    for term in design.terms:
        for name, columns in _references_in(model, term, dependent).items():
            by_name.setdefault(name, set()).update(columns)
    references = set[int]().union(*by_name.values())

    compared = (at for term in design.terms if term.has_reference for at in term.columns)
    # A term that has no estimate at all is explained by others, which is no matter of its levels.
    explained = {at for term in design.terms if dependent.issuperset(term.columns) for at in term.columns}
    arbitrary = needed_zeros(model, compared) - explained - references
    return Zeros(references, list(by_name), sorted(arbitrary), dependent - references - arbitrary)


def needed_zeros(model: LinearModel, columns: Iterable[int]) -> set[int]:
    """The dependent columns on whose being zero the estimates of these columns rest."""
    dependent = model.solution.span.dependent
    kept = sorted(set(columns).difference(dependent))
    moves = any_along(Contrasts.of_columns(model.solution, kept).moves_with, 0) if kept else ()
    return {column for column, is_needed in zip(dependent, moves) if is_needed}


def _references_in(model: LinearModel, term: DesignTerm, dependent: set[int]) -> dict[str, set[int]]:
    """A reference level, or a cell of several, counts only if all its columns are zero. Else which are is arbitrary."""
    columns = model.design.columns
    candidates = {at for at in term.columns if columns[at].references and at in dependent}
    subtracted = _subtracted(model, term, candidates) if candidates else set()
    cells = dict.fromkeys(columns[at].references for at in sorted(subtracted))
    levels = dict.fromkeys((level,) for cell in cells for level in cell)
    found: dict[str, set[int]] = {}
    for reference in levels | cells:
        own = {at for at in term.columns if set(reference) <= set(columns[at].references)}
        if own <= dependent and (own & subtracted).difference(*found.values()):
            found[":".join(reference)] = own & subtracted
    return found


def _subtracted(model: LinearModel, term: DesignTerm, candidates: set[int]) -> set[int]:
    """Those that the term's other estimates hold whole, as in β₂ − β₁. In β₂ − β₁/4, β₁ is no reference."""
    kept = sorted(set(term.columns).difference(model.solution.span.dependent))
    contrasts = Contrasts.of_columns(model.solution, kept)
    parts = [part for index in range(len(kept)) for part in contrasts.non_estimable_parts(index)]
    in_part = {part.column for part in parts if abs(abs(part.amount) - 1) > part.uncertainty}
    return candidates.intersection(part.column for part in parts) - in_part
