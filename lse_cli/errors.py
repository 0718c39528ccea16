"""Failures that users can cause. Each message is one or two plain lines: the place, the cause, what to do."""

from collections.abc import Iterable

_LIKELY_SLIP = 0.72  # the share of letters in common. One wrong letter in three is another word


class LseError(Exception):
    """Its arguments are the lines of the message."""

    exit_status = 1

    def __str__(self) -> str:
        return "\n".join(self.args)


class UsageError(LseError):
    """The command line is wrong, whatever the data."""

    exit_status = 2


class InputError(LseError):
    """A file cannot be read or written, or holds something unusable."""


class ModelError(LseError):
    """These rows cannot answer the question. Under --by, the other groups go on."""


class RowError(Exception):
    """A fault in one row. The source turns the row's number into a place."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause


def missing_extra(subject: str, extra: str) -> InputError:
    return InputError(f"{subject} needs the {extra} extra. In the project's folder, run: pip install '.[{extra}]'")


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listing(names: Iterable[str], limit: int = 8) -> str:
    """`a, b and c`, or the first few and a count."""
    items = list(names)
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1:,} more"]
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def likely_slips(typed: str, names: Iterable[str]) -> list[str]:
    """The names that `typed` is nearly, the nearest first."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(typed.casefold(), list(by_folded)[:5000], n=3, cutoff=_LIKELY_SLIP)
    return [by_folded[name] for name in nearest]


def suggestion(typed: str, names: Iterable[str], plural: str, most: int = 20) -> str:
    """A sentence that offers the nearest names, or else lists them."""
    names = list(dict.fromkeys(names))
    if slips := likely_slips(typed, names):
        return "Did you mean " + " or ".join(f"'{shorten(name)}'" for name in slips) + "?"
    return f"The {plural} are {listing((shorten(name, 30) for name in names), most)}." if names else ""
