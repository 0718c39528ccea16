"""What the output can show, and running text fitted to it."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lse_cli.render.escape import in_ascii, one_line
from lse_cli.report import Note

_LONGEST_LINE = 80  # of running text, however wide the terminal
_NOTES_OF_A_KIND = 5


class Screen(NamedTuple):
    """The defaults are those of a file or a pipe."""

    width: int | None = None  # without one, a row of a table stays on one line
    has_colour: bool = False
    is_ascii: bool = False

    def text(self, text: str) -> str:
        return in_ascii(text) if self.is_ascii else text

    def wrapped(self, text: str, first: str = "", later: str = "") -> list[str]:
        """`first` and `later` go before the first line and the others."""
        return textwrap.wrap(
            self.text(one_line(text)),
            min(self.width or _LONGEST_LINE, _LONGEST_LINE),
            initial_indent=first,
            subsequent_indent=later,
            break_long_words=False,
            break_on_hyphens=False,
        )


def note_lines(notes: Sequence[Note], screen: Screen) -> list[str]:
    """Under --by there can be a note for each of thousands of groups; a few of each kind are enough to read."""
    seen: Counter[str] = Counter()
    lines = []
    for note in notes:
        seen[note.code] += 1
        if seen[note.code] <= _NOTES_OF_A_KIND:
            lines += screen.wrapped(note.message, "Note: ", "      ")
    if more := sum(max(0, count - _NOTES_OF_A_KIND) for count in seen.values()):
        lines.append(f"Note: {more:,} more notes like these are shown with -f json.")
    return lines
