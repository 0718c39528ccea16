"""Parts of a formula or a term, as typed. A report may come from another release, so they are not parsed."""

_QUOTES = "`'\""


def split_outside_brackets(text: str, mark: str) -> list[str]:
    """Split at each `mark` that is in no parentheses, brackets or quotes."""
    parts = [""]
    depth, quote = 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in _QUOTES:
            quote = character
        elif character in "([":
            depth += 1
        elif character in ")]":
            depth -= 1
        elif character == mark and not depth:
            parts.append("")
            continue
        parts[-1] += character
    return [part.strip() for part in parts]


def response_of(formula: str) -> str:
    return split_outside_brackets(formula, "~")[0].replace("`", "")


def absorbed_in(formula: str) -> list[str]:
    """The factors after the bar, with `state^year` spelt `state:year`."""
    _, *after_bar = split_outside_brackets(formula, "|")
    factors = []
    for term in split_outside_brackets(after_bar[0], "+") if after_bar else ():
        columns = (column for part in split_outside_brackets(term, "^") for column in split_outside_brackets(part, ":"))
        factors.append(":".join(columns).replace("`", ""))
    return factors
