"""--rename: the labels of terms, factors and responses."""

import re
from collections.abc import Collection, Sequence

from lse_cli.errors import UsageError, shorten, suggestion
from lse_cli.report import Note


def _as_a_part(name: str) -> str:
    """A pattern for the name as a whole term, as one side of an interaction, or before a level."""
    return rf"(?<![^:]){re.escape(name)}(?![^:\[])"


class Labels:
    def __init__(self, renames: Sequence[str], names: Collection[str]) -> None:
        """`renames` are as typed, OLD=NEW. `names` are all that the reports have."""
        self._new: dict[str, str] = {}
        self.notes: list[Note] = []
        for text in renames:
            if "=" not in text:
                raise UsageError(f"--rename takes OLD=NEW, as in 'educ=Years of schooling', not '{shorten(text)}'.")
            # Either side may hold an equals sign, as I(educ >= 16) does.
            readings = [(text[: sign.start()].strip(), text[sign.end() :].strip()) for sign in re.finditer("=", text)]
            for old, new in reversed(readings):
                if old and any(re.search(_as_a_part(old), name) for name in names):
                    self._add(old, new)
                    break
            else:
                old = readings[0][0]
                message = f"--rename: no report has '{shorten(old)}'. {suggestion(old, names, 'names')}"
                self.notes.append(Note("not_renamed", message))

    def _add(self, old: str, new: str) -> None:
        if self._new.setdefault(old, new) != new:
            raise UsageError(f"--rename gives '{shorten(old)}' two labels.")

    def has_own(self, name: str) -> bool:
        return name in self._new

    def of(self, name: str) -> str:
        """The name with every renamed part replaced. Where two overlap, the longer wins."""
        if not self._new:
            return name
        parts = "|".join(map(_as_a_part, sorted(self._new, key=len, reverse=True)))
        return re.sub(parts, lambda match: self._new[match[0]], name)
