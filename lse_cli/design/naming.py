"""Factors and levels as the user names them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lse_cli.data.labels import find_level
from lse_cli.design.plan import SumsPlan
from lse_cli.errors import ModelError, UsageError, suggestion
from lse_cli.formula.linear import squeezed
from lse_cli.formula.tree import show

if TYPE_CHECKING:
    from lse_cli.design.stats import SufficientStats


def find_factor(plan: SumsPlan, typed: str) -> str | None:
    """By its column's name or as the formula writes it, in any letter case."""
    typed = typed.strip(" `")
    spellings = {name: name for name in plan.factors}
    spellings |= {show(v): name for v in plan.spec.formula.variables if (name := plan.factor_of(v))}
    folded = {squeezed(spelling).casefold(): name for spelling, name in spellings.items()}
    return spellings.get(typed) or folded.get(squeezed(typed).casefold())


def no_such_factor(plan: SumsPlan, option: str, typed: str) -> ModelError:
    typed = typed.strip(" `")
    hint = suggestion(typed, plan.factors, "factors") or "The model has no factors."
    if typed.casefold() in map(str.casefold, plan.covariates):
        hint = f"It is taken as a number. For levels, write factor({typed}) in the formula."
    return ModelError(f"{option}: '{typed}' names no factor of the model. {hint}")


def level_position(option: str, factor: str, levels: Sequence[str], typed: str) -> int:
    position = find_level(typed, levels)
    if position is None:
        hint = suggestion(typed, levels, "levels")
        raise ModelError(f"{option}: {factor} has no level '{typed.strip()}'. {hint}")
    return position


def assignments(text: str) -> list[tuple[str, str]]:
    """Every way to read NAME=VALUE, since both may hold an equals sign."""
    return [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]


def find_references(stats: SufficientStats, texts: Sequence[str]) -> dict[str, int]:
    """The level that each FACTOR=LEVEL names. With only one factor, its name may be left out."""
    plan, levels = stats.plan, {name: factor.levels for name, factor in stats.factors.items()}
    references: dict[str, int] = {}
    for text in texts:
        readings = assignments(text)
        if not readings and len(levels) > 1:
            raise UsageError(f"--reference takes FACTOR=LEVEL, as in --reference {next(iter(levels))}={text}.")
        readings = readings or [(next(iter(levels), text), text)]
        found = [(factor, level) for typed, level in readings if (factor := find_factor(plan, typed))]
        if not found:
            raise no_such_factor(plan, "--reference", readings[0][0])
        factor, typed_level = found[0]
        position = level_position("--reference", factor, levels[factor], typed_level)
        if references.setdefault(factor, position) != position:
            raise UsageError(f"--reference names two levels of {factor}.")
    return references
