"""--rename: the labels of terms, factors and responses."""

import re
from collections.abc import Collection, Sequence

from lse_cli.errors import UsageError, shorten, suggestion
from lse_cli.report import Note


def _as_a_part(name: str) -> str:
    """A pattern for the name as a whole term, as one side of an interaction, or before a level."""
    return rf"(?<![^:]){re.escape(name)}(?![^:\[])"


def _as_reported(typed: str, names: Collection[str]) -> str | None:
    """Reports space a term in their own way, as I(x >= 5) for I(x>=5)."""
    if any(re.search(_as_a_part(typed), name) for name in names):
        return typed
    loosely = " ?".join(map(re.escape, typed.replace(" ", "")))
    matches = (re.search(rf"(?<![^:]){loosely}(?![^:\[])", name) for name in names)
    return next((match[0] for match in matches if match), None)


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
                if old and (found := _as_reported(old, names)):
                    self._add(found, new)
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
