"""What is to be fitted, in the names of a source's columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from lse_cli.data.labels import label_key
from lse_cli.data.select import Selection
from lse_cli.data.source import Columns, Source
from lse_cli.formula.derived import derived_in, label_column, plain_names_in, refuse_namesakes
from lse_cli.formula.terms import Formula, TypedFormula
from lse_cli.formula.tree import Name, Node, names_in


@dataclass(frozen=True)
class ModelSpec:
    formula: Formula
    weights: Node | None = None
    where: tuple[Node, ...] = ()
    bare_columns_are_factors: bool = False  # even those that hold numbers
    level_orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    merges_labels: bool = False  # the source takes labels that differ only in letter case for one

    # Columns that are not in the model, but that later passes use. A row must have them too.
    cluster_columns: tuple[str, ...] = ()
    time_column: str | None = None
    positive: tuple[tuple[str, Node], ...] = ()  # expressions such as variances, each with what to call it

    # What to sum
    smaller: tuple[Formula, ...] = ()  # other models on the same rows
    with_products: bool = True  # of the model's columns. Group means alone need none
    with_cells: bool = False  # the response and its square in each cell of all the factors
    with_column_means: bool = False
    is_nested: bool = False  # the formula is a / b, and only the cells that occur get columns

    @staticmethod
    def of(formula: str, source: Source) -> ModelSpec:
        return ModelSpec(TypedFormula.parse(formula).resolve(source.find_column, source.columns))

    @property
    def response(self) -> Node:
        assert self.formula.response
        return self.formula.response

    @cached_property
    def selection(self) -> Selection:
        formulas = (self.formula, *self.smaller)
        calculated = [self.response, self.weights, *(node for _, node in self.positive)]
        calculated += [offset for formula in formulas for offset in formula.offsets]
        times = [self.time_column] if self.time_column else []
        numbers, labels = plain_names_in(*calculated) + times, list(self.cluster_columns)
        either: list[str] = []
        for variable in (variable for formula in formulas for variable in formula.variables):
            if label_column(variable) or (isinstance(variable, Name) and self.bare_columns_are_factors):
                labels += names_in(variable)
            elif isinstance(variable, Name):
                either.append(variable.name)
            else:
                numbers += plain_names_in(variable)
                calculated.append(variable)
        labels += [name for factor in (*self.formula.error_terms, *self.formula.absorbed) for name in factor]
        used = Columns(
            numbers=tuple(dict.fromkeys(numbers)),
            labels=tuple(dict.fromkeys(labels)),
            either=tuple(dict.fromkeys(either)),
            yes_no=(self.response.name,) if isinstance(self.response, Name) else (),
            times=tuple(name for name in times if name not in (*either, *plain_names_in(*calculated))),
        )
        named = {*numbers, *labels, *either, *names_in(*calculated, *self.where)}
        refuse_namesakes(named, *calculated, *self.where)
        same_label = partial(label_key, merges=self.merges_labels)
        return Selection(used, self.where, tuple(derived_in(*calculated)), self.weights, self.positive, same_label)
