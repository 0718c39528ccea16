"""A request matched with the columns of a file."""

from dataclasses import dataclass
from functools import cached_property

from lse_cli.errors import UsageError, listing
from lse_cli.formula.terms import Formula
from lse_cli.formula.tree import Call, Name, Node, names_in, quoted, renamed, show
from lse_cli.reader.files import Files
from lse_cli.reader.plan import Roles
from lse_cli.request import Request

# With one group per column, the table is restated as these two columns.
WIDE_RESPONSE, WIDE_FACTOR = "value", "group"


def forced_factor(variable: Node) -> str | None:
    is_factor = isinstance(variable, Call) and variable.function == "factor"
    return names_in(variable)[0] if is_factor else None


@dataclass(frozen=True)
class Recipe:
    request: Request
    formula: Formula
    against: tuple[Formula, ...]
    by: str | None
    weights: Node | None
    cluster: str | None
    order: str | None
    variance: Node | None
    rival_weights: Node | None
    wide_columns: tuple[str, ...]

    @staticmethod
    def of(request: Request, files: Files) -> "Recipe":
        find = files.find_column
        by, cluster, order = (find(name) if name else None for name in (request.by, request.cluster, request.order))
        weights, variance, rival_weights = (
            renamed(node, find) if node else None for node in (request.weights, request.variance, request.rival_weights)
        )
        taken = {"", by, cluster, order, *names_in(weights)}
        dot_columns = [name for name in files.header.names if name not in taken]
        formula, *against = (typed.resolve(find, dot_columns) for typed in (request.formula, *request.against))
        if any(smaller.response not in (None, formula.response) for smaller in against):
            raise UsageError("--against needs a formula with the same response.")
        if not formula.terms and not formula.has_intercept:
            raise UsageError("the formula has no terms and no intercept. For the mean alone, write 'y ~ 1'.")
        wide_columns: tuple[str, ...] = ()
        if request.is_anova:
            check_shape(request.command, formula)
            if not formula.response:
                wide_columns = tuple(names_in(*formula.variables))
                formula = Formula(Name(WIDE_RESPONSE), ((Name(WIDE_FACTOR),),), (), has_intercept=True)
        recipe = Recipe(
            request, formula, tuple(against), by, weights, cluster, order, variance, rival_weights, wide_columns
        )
        if by in recipe.roles.names:
            raise UsageError(f"--by {by} leaves one value of {by} in each analysis, so it cannot be in the model too.")
        return recipe

    @cached_property
    def roles(self) -> Roles:
        """The columns to read, apart from --by."""
        if self.wide_columns:
            return Roles(numbers=self.wide_columns)
        formulas = (self.formula, *self.against)
        numbers = names_in(self.formula.response, self.weights, self.variance, self.rival_weights)
        numbers += names_in(*(offset for formula in formulas for offset in formula.offsets))
        numbers += [self.order] if self.order else []
        labels = [self.cluster] if self.cluster else []
        either: list[str] = []
        for variable in (variable for formula in formulas for variable in formula.variables):
            is_label = self.request.is_anova or forced_factor(variable)
            (labels if is_label else either if isinstance(variable, Name) else numbers).extend(names_in(variable))
        return Roles(*(tuple(dict.fromkeys(names)) for names in (numbers, labels, either)))


def check_shape(command: str, formula: Formula) -> None:
    """anova1 and anova2 take only a few shapes of formula; say which command takes this one."""
    variables = formula.variables
    names = [show(variable, quoted) for variable in variables]
    if not formula.response:
        if len(names) < 2 or any(len(term) > 1 or not isinstance(term[0], Name) for term in formula.terms):
            raise UsageError("with one group per column, name two columns or more, as in '~ a + b + c' or '~ .'.")
        return
    left = show(formula.response, quoted)
    is_plain = all(isinstance(variable, Name) or forced_factor(variable) for variable in variables)
    if not is_plain or formula.offsets or not formula.has_intercept or len(names) not in (1, 2):
        shape = "one factor, as in 'y ~ g'" if command == "anova1" else "two factors, as in 'y ~ a * b'"
        raise UsageError(f"{command} takes {shape}. For any other model use lse fit with -t anova.")
    if len(names_in(*variables)) < len(names):
        raise UsageError(f"{listing(names)} are the same factor. Use lse anova1 '{left} ~ {names[0]}'.")
    if command == "anova1" and len(names) == 2:
        raise UsageError(f"anova1 takes one factor. For two use lse anova2 '{left} ~ {names[0]} * {names[1]}'.")
    if command == "anova2" and len(names) == 1:
        raise UsageError(f"anova2 takes two factors. For one use lse anova1 '{left} ~ {names[0]}'.")
    if command == "anova2" and len(formula.terms) == 1:
        raise UsageError(f"anova2 needs a main effect: write '{left} ~ {names[0]} * {names[1]}', or use + or /.")


def leave_out(recipe: Recipe, column: str) -> str:
    """Advice on a factor that has too many levels."""
    if recipe.request.is_anova:
        return "Is it an ID, or a measurement? lse fit takes numbers as numbers."
    [variable, *_] = (each for each in (*recipe.formula.variables, Name(column)) if names_in(each) == [column])
    return f"Leave it out: '{recipe.request.formula.source.text.strip()} - {show(variable, quoted)}'."
