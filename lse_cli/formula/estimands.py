"""Reading the sums of coefficients that a report gives as estimands."""

import re
from collections.abc import Collection

OF_A_REFERENCE = "0"  # the other levels are differences from it, and so is it

_TOKEN = re.compile(r"`[^`]*`|\[[^]]*\]| [+-] |[^`\[() ]+|.")
_MULTIPLIER = re.compile(r"^-?(?:[\d.]+(?:e[+-]?\d+)?\*)?")


def columns_in(sum_text: str) -> list[str]:
    """Of a sum such as `2.5*g[b] - log(x + 1)`. A sign ends a name only outside brackets and backticks."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(sum_text):
        depth += (token == "(") - (token == ")")
        if token in (" + ", " - ") and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [] if sum_text == "0" else [_MULTIPLIER.sub("", part).replace("`", "") for part in parts]


def is_confounded(estimand: str | None, references: Collection[str]) -> bool:
    """Whether a coefficient holds more than its own effect and that of reference levels."""
    return any(column not in references for column in columns_in(estimand or "0")[1:])
