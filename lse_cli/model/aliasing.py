"""Singular designs: which columns go without an estimate, what they equal, and what the others then estimate."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lse_cli.arrays import Floats, any_along
from lse_cli.core.contrasts import Contrasts, NonEstimablePart
from lse_cli.core.solve import Solution
from lse_cli.design.matrix import Design, DesignTerm
from lse_cli.errors import ModelError, listing, shorten
from lse_cli.exact.fixed import to_floats
from lse_cli.formula.estimands import OF_A_REFERENCE
from lse_cli.formula.linear import pasteable

if TYPE_CHECKING:
    from lse_cli.model.linear import LinearModel

NEARLY_SINGULAR = 10**8  # a variance inflation at which doubles would have lost half their digits
_RANK_TOLERANCE = 1e-9  # among null vectors of unit length, whose entries for indicators are simple ratios


def elimination_order(design: Design, natural: Solution) -> list[int] | None:
    """The order in which to take the columns, unless the formula's will do.

    In the formula's order, a term that later factors explain keeps an estimate, and an arbitrary level of theirs loses
    one. That estimate means nothing, so such terms go last; and after them the columns of reference levels.
    """
    span = natural.span
    if not span.dependent:
        return None
    moves = Contrasts.of_columns(natural, span.columns).moves_with
    is_involved = any_along(moves, 1)
    postponed: list[int] = []
    if any(term.is_categorical and not set(term.columns).isdisjoint(span.dependent) for term in design.terms):
        null_space = np.where(moves, to_floats(span.null_vectors, span.bits), 0.0)
        null_space /= np.linalg.norm(null_space, axis=0).clip(min=1.0)
        numeric = [column for term in design.terms if not term.is_categorical for column in term.columns]
        for term in design.terms:
            could_be = term.is_categorical and is_involved[term.columns].all()
            if could_be and _is_explained(design, term, null_space, [*numeric, *postponed]):
                postponed += term.columns
        postponed += [column for column in numeric if is_involved[column]]
    references = [at for at, column in enumerate(design.columns) if column.references and is_involved[at]]
    # A column at the reference of two factors is left out sooner than one at the reference of either.
    references.sort(key=lambda at: len(design.columns[at].references))
    last = [*(at for at in postponed if not design.columns[at].references), *references]
    if set(last) <= set(span.dependent):
        return None
    return [*sorted(set(span.columns).difference(last)), *last]


def _is_explained(design: Design, term: DesignTerm, null_space: Floats, excluded: list[int]) -> bool:
    """Whether the null vectors that leave some columns alone can move every column of the term freely."""
    containing = [column for other in design.terms if term.variables < other.variables for column in other.columns]

    def rank(columns: list[int]) -> int:
        return int(np.linalg.matrix_rank(null_space[columns], _RANK_TOLERANCE)) if columns else 0

    freedom = rank([*excluded, *containing, *term.columns]) - rank([*excluded, *containing])
    first = next(each for each in design.terms if each.is_categorical)
    holds_constant = term is first and not design.formula.has_intercept and not design.formula.absorbed
    return freedom >= max(1, len(term.columns) - holds_constant)


def _shortest(value: float, uncertainty: float) -> str:
    """The fewest digits that the data cannot tell from the value."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return repr(next(near for near in candidates if abs(near - value) <= uncertainty)).removesuffix(".0")


def _sum_text(terms: Iterable[tuple[str, float, float]]) -> str:
    """`2.54*a - b`, from each name with its multiplier and the multiplier's uncertainty."""
    text = ""
    for name, multiplier, uncertainty in terms:
        size = _shortest(abs(multiplier), uncertainty)
        text += f" {'-' if multiplier < 0 else '+'} {'' if size == '1' else size + '*'}{pasteable(name)}"
    return ("-" + text[3:] if text.startswith(" -") else text[3:]) or "0"


def _estimand(design: Design, name: str, parts: list[NonEstimablePart]) -> str:
    """With the dependent columns' coefficients set to zero, a kept coefficient takes on their share."""
    shares = ((design.columns[part.column].name, -part.amount, part.uncertainty) for part in parts)
    return _sum_text([(name, 1, 0), *shares])


def estimands(model: LinearModel) -> list[str | None]:
    """For each coefficient, what it estimates if that is not its own effect."""
    contrasts = model.coefficient_contrasts
    is_mixed = model.has_estimate & ~contrasts.is_estimable
    found = [
        _estimand(model.design, name, contrasts.non_estimable_parts(index)) if is_mixed[index] else None
        for index, name in enumerate(model.names)
    ]
    references = {model.design.columns[at].name for at in model.zeros.references}
    return [OF_A_REFERENCE if name in references else text for name, text in zip(model.names, found)]


def not_estimable(design: Design, text: str, parts: list[NonEstimablePart], is_absorbed: bool) -> ModelError:
    dependent = [design.columns[part.column].name for part in parts]
    name = text.strip()
    is_kept_coefficient = name in design.coefficient_names and name not in dependent
    advice = f"Try '{shorten(_estimand(design, name, parts), 100)}'" if is_kept_coefficient else "Ask for a difference"
    return ModelError(
        f"'{text}' is not estimable: {listing(dependent, 4)} cannot be told from other columns, "
        "so equally good fits give it different values.",
        f"{advice}." if is_absorbed else f"{advice}, or add a --constraint.",
    )


class Alias(NamedTuple):
    """A dependent column, as a combination of those that were kept."""

    column: int
    name: str
    equals: str
    involves: list[int]


def aliases(model: LinearModel) -> list[Alias]:
    span, columns = model.solution.span, model.design.columns
    parts: dict[int, dict[int, NonEstimablePart]] = {column: {} for column in sorted(span.dependent)}
    kept = sorted(span.kept) if parts else []
    contrasts = Contrasts.of_columns(model.solution, kept)
    for index, column in enumerate(kept):
        for part in contrasts.non_estimable_parts(index):
            parts[part.column][column] = part
    found = []
    for column, own in parts.items():
        equals = _sum_text((columns[other].name, -part.amount, part.uncertainty) for other, part in own.items())
        found.append(Alias(column, columns[column].name, equals, list(own)))
    return found


def _dependences(model: LinearModel, skipped: Collection[int]) -> list[str]:
    """A phrase for each term that has dependent columns."""
    design, phrases = model.design, []
    term_of = {column: term.name for term in design.terms for column in term.columns}
    by_term: dict[str, list[Alias]] = {}
    for alias in model.once(aliases):
        if alias.column not in skipped:
            by_term.setdefault(term_of.get(alias.column, alias.name), []).append(alias)
    for term, own in by_term.items():
        others = {term_of[column]: None for alias in own for column in alias.involves if column in term_of}
        causes = [name for name in others if name != term]
        if model.absorbed and not all(alias.column in model.absorbed.empty_columns for alias in own):
            causes.append("the absorbed effects")
        is_whole = len(own) == sum(name == term for name in term_of.values())
        subject = term if is_whole else own[0].name if len(own) == 1 else f"{len(own):,} columns of {term}"
        verb = "is" if is_whole or len(own) == 1 else "are"
        if len(own) == 1 and 0 < len(own[0].involves) <= 4 and not model.absorbed:
            phrases.append(f"{own[0].name} = {shorten(own[0].equals, 120)}")
        elif causes:
            phrases.append(f"{subject} {verb} explained by {listing(causes, 4)}")
        elif any(alias.involves for alias in own):
            phrases.append(f"{subject} {verb} explained by the other columns")
        else:
            phrases.append(f"{subject} {verb} 0 in every row")
    return phrases


def describe_dependence(model: LinearModel, skipped: Collection[int] = ()) -> str:
    """Of the dependent columns but those skipped."""
    phrases = _dependences(model, skipped)
    return "; ".join(phrases[:3]) + (f"; and {len(phrases) - 3:,} more" if len(phrases) > 3 else "")


def inflated_columns(model: LinearModel) -> list[str]:
    """Those whose variance inflation, Σ(x − x̄)² · (X'X)⁻¹ⱼⱼ, passes NEARLY_SINGULAR."""
    design, gram = model.design, model.design.gram
    has_intercept = design.formula.has_intercept
    if model.is_centred and not (has_intercept or model.absorbed):
        return []
    inverse_diagonal = (model.solution.span.basis_as_floats**2).sum(axis=1)
    names = []
    for column in np.flatnonzero(inverse_diagonal > NEARLY_SINGULAR).tolist():
        spread = gram.spread(column, design.constant_column) if has_intercept else gram.product(column, column)
        if spread / gram.lengths[column] ** 2 * Fraction(inverse_diagonal[column]) > NEARLY_SINGULAR:
            names.append(design.columns[column].name)
    return names
