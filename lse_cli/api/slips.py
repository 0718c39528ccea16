"""Habits from R, Stata and the shell that can be told from a mistake only once the columns are known."""

import re
from collections.abc import Collection, Iterator
from itertools import permutations

from lse_cli.api.commands import Job
from lse_cli.data.source import Source
from lse_cli.design.spec import ModelSpec
from lse_cli.errors import InputError, UsageError
from lse_cli.formula.parser import NO_LAGS
from lse_cli.formula.tree import COMPARISONS, Condition, Name, Node, Number, bare, names_in, quoted, show, walk

_MOST_DAYS = 1000  # a smaller number may be meant as a duration. A larger one is a year, or a date without its dashes
_BY_NAME = (
    (r"NA|NaN|NULL|None", "To test for a missing value, write is.na(x)."),
    (r"T|F", "Write TRUE or FALSE in full."),
    (r"i\.(.+)", r"For Stata's i.\1, write factor(\1)."),
    (r"c\.(.+)", r"For Stata's c.\1, write \1."),
    (r"[LFDlfd][0-9]*\..+", NO_LAGS),
    (r"~.*|.*[,+^].*", "Name one column, or cross several as a:b."),
)


def _comparisons(*nodes: Node | None) -> Iterator[tuple[Node, Node]]:
    """Each two things that are compared, the left one first."""
    for part in (part for node in nodes if node for part in walk(node)):
        if isinstance(part, Condition) and part.operator in (*COMPARISONS, "%in%"):
            first, *others = map(bare, part.operands)
            yield from ((first, other) for other in others)


def find_column(job: Job, source: Source, typed: str) -> str:
    """As the source finds it, with a second line of advice if the name is a known habit."""
    try:
        return source.find_column(typed)
    except InputError as error:
        hints = [found.expand(hint) for pattern, hint in _BY_NAME if (found := re.fullmatch(pattern, typed))]
        if hints and typed in job.options.cluster:
            hints[0] += " For two-way clusters, repeat --cluster."
        for left, right in _comparisons(job.formula.left, job.formula.right, *job.where):
            if isinstance(left, Name) and right == Name(typed):  # the shell may have taken its quotes away
                column = quoted(left.name)
                hints.append(
                    f"A label goes in quotes of its own, as in '{column} == \"{typed}\"', "
                    f"or 'factor({column}) == \"{typed}\"' for a value label."
                )
        raise InputError(*[*error.args, *hints][:2]) from None


def require_quoted_dates(spec: ModelSpec, dates: Collection[str]) -> None:
    """Without its quotes, 2020-03-01 is the number 2016, which as days is a date in 1975."""
    nodes = spec.response, spec.weights, *spec.formula.variables, *spec.formula.offsets, *spec.where
    for column, other in (pair for sides in _comparisons(*nodes) for pair in permutations(sides)):
        is_duration = isinstance(other, Number) and other.value < _MOST_DAYS
        numbers = [part for part in walk(other) if isinstance(part, Number)]
        if isinstance(column, Name) and column.name in dates and numbers and not (names_in(other) or is_duration):
            raise UsageError(
                f"{column.name} holds dates, and {show(other)} is a number. "
                f'Write a date in quotes, as in {quoted(column.name)} >= "2024-01-31".'
            )
