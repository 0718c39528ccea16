"""Reading the sums of coefficients that a report gives as estimands."""

import re
from collections.abc import Collection

OF_A_REFERENCE = "0"  # the other levels are differences from it, and so is it

# One part of a sum such as `2.5*g[b] - log(x + 1)`. A space ends the name only outside backticks, and before a sign.
_PART = re.compile(r"(?:^-?| [+-] )(?:[\d.]+(?:e[+-]?\d+)?\*)?((?:`[^`]*`|\[[^]]*\]|\([^()]*\)|(?! [+-] ).)+)")


def columns_in(sum_text: str) -> list[str]:
    return [] if sum_text == "0" else [name.replace("`", "") for name in _PART.findall(sum_text)]


def is_confounded(estimand: str | None, references: Collection[str]) -> bool:
    """Whether a coefficient holds more than its own effect and that of reference levels."""
    return any(column not in references for column in columns_in(estimand or "0")[1:])
