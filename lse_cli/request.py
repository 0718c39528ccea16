"""What the user asked for, parsed but not yet matched with any file."""

from dataclasses import dataclass

from lse_cli.formula.terms import TypedFormula
from lse_cli.formula.tree import Node, names_in


@dataclass(frozen=True)
class Request:
    command: str
    formula: TypedFormula
    by: str | None = None
    level: float = 0.95

    # The model
    coding: str = "treatment"
    references: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    weights: Node | None = None
    se: str = "classical"
    cluster: str | None = None
    order: str | None = None
    lags: int | None = None

    # Questions about it
    estimates: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    against: tuple[TypedFormula, ...] = ()
    anova_type: int = 2
    compare: str | None = None

    # blue-check
    variance: Node | None = None
    rival_weights: Node | None = None
    rival: str | None = None
    simulate: int | None = None
    seed: int = 0
    errors: str = "normal"
    arguments: tuple[str, ...] = ()  # the files, and the options that define the model, for advice that can be pasted

    @property
    def is_anova(self) -> bool:
        return self.command in ("anova1", "anova2")

    @property
    def typed_columns(self) -> list[str]:
        others = [*names_in(self.weights), self.by, self.cluster, self.order]
        return list(dict.fromkeys([*self.formula.names, *filter(None, others)]))
