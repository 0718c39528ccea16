"""The two-way model: the general one, with effects that sum to zero, and its cells."""

from collections.abc import Sequence
from functools import cached_property

from lse_cli.arrays import Ints
from lse_cli.core.functions import Functions, Linear
from lse_cli.exact.rational import ONE
from lse_cli.formula.tree import show
from lse_cli.model.cells import Cells
from lse_cli.model.general import Model
from lse_cli.model.inference import Estimates
from lse_cli.model.sample import Sample


class TwoWay(Model):
    """Factor 0 is a, the first in the formula, or the outer one of a / b; factor 1 is b."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.cells = Cells(sample)
        self.counts: Ints = self.cells.counts.reshape(self.cells.shape)
        self.variables = sample.recipe.formula.variables
        self.labels = [show(variable) for variable in self.variables]
        self.levels = [factor.levels for factor in sample.factors.values()]
        self.is_nested = sample.layout.is_nested_design
        self.has_interaction = len(sample.recipe.formula.terms[-1]) == 2

    @cached_property
    def _effects(self) -> dict[str, Linear]:
        return dict(zip(self.names, self.coefficients))

    def _sum_of_effects(self, names: Sequence[str]) -> Linear:
        return Linear.sum_of([(ONE, self._effects[name]) for name in (self.names[0], *names) if name in self._effects])

    def cell_mean(self, cell: Sequence[int]) -> Linear:
        """μ + α + β + γ, as far as the model has them."""
        a, b = (f"{label}[{levels[at]}]" for label, levels, at in zip(self.labels, self.levels, cell))
        return self._sum_of_effects([a, b, f"{a}:{b}", f"{b}:{a}"])

    def marginal_means(self) -> list[tuple[int, list[Linear]]]:
        """For each factor that has them, the means of its levels with all cells weighted equally."""
        factors = [0] if self.is_nested else [0, 1]
        means = [
            (f, [self._sum_of_effects([f"{self.labels[f]}[{level}]"]) for level in self.levels[f]]) for f in factors
        ]
        if self.is_nested and self.counts.all():
            outer, inner = self.counts.shape
            share = ONE / outer
            means.append(
                (1, [Linear.sum_of([(share, self.cell_mean((a, b))) for a in range(outer)]) for b in range(inner)])
            )
        return means

    def estimate_means(self, means: list[Linear]) -> tuple[Functions, Estimates]:
        functions = Functions(self.fit, means)
        estimates = self.inference.estimate(functions)
        estimates.void([index for index, leans in enumerate(functions.leans()) if leans])
        return functions, estimates

    @property
    def has_one_per_cell(self) -> bool:
        return bool(self.counts.max() == 1) and not self.is_nested
