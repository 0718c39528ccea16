"""Which columns a run uses, and how to parse them in one file."""

from dataclasses import dataclass

from lse_cli.reader.header import Header


@dataclass(frozen=True)
class Roles:
    """The columns in use. One can be both `numbers` and `labels`, as in `dose + factor(dose)`."""

    numbers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    either: tuple[str, ...] = ()  # whichever they hold

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.numbers + self.either + self.labels))


@dataclass(frozen=True)
class Plan:
    """All that is needed to parse a block of one file."""

    header: Header
    positions: dict[str, int]
    numbers: list[str]  # dates too
    labels: dict[str, frozenset[str]]  # with the marks of a missing label
    dates: dict[str, tuple[bool | None, str | None]]  # whether days come first, or else the pattern
    signs: dict[str, str]
    decimal: str
    needs_text: frozenset[str]  # numbers that the fast parser would fail on
    may_be_labels: frozenset[str]
