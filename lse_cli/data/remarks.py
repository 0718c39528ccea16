"""Lines among the rows that start with `# ` and hold no data. Text and sheets share this one rule."""

from collections.abc import Sequence
from typing import NamedTuple

from lse_cli.data.numbers import is_number


def starts_remark(cell: str) -> bool:
    """Unlike #N/A or #ff0000."""
    return cell[:2] in ("#", "# ", "#\t")


class RowForm(NamedTuple):
    """What a whole row of a table is like."""

    example: tuple[str, ...] = ()  # a full one from the head, with a cell for each field
    named: range = range(0)  # from the first column that has a name or values to the last
    may_be_short: bool = False  # a row may leave out its last cells, as in a sheet or under --fill

    def is_remark(self, cells: Sequence[str]) -> bool:
        filled = {at: text for at, cell in enumerate(cells) if (text := cell.strip())}
        first, last = min(filled, default=0), max(filled, default=0)
        if not filled or first > self.named.start or not starts_remark(filled[first]):
            return False
        is_short = len(cells) < self.named.stop
        cannot_be_row = last >= len(self.example) or (is_short and not self.may_be_short)
        if cannot_be_row and filled[first] != "#":
            return True
        # It may be a row, or a remark that a spreadsheet has padded. That leaves its last cell empty.
        if last >= self.named.stop - 1 or any(self._may_be_data(at, filled[at]) for at in filled if at != first):
            return False
        return is_short or not self._may_be_data(first, filled[first])

    def _may_be_data(self, position: int, cell: str) -> bool:
        """All but a word in a column of numbers."""
        return position in self.named and (is_number(cell) or not is_number(self.example[position]))
