"""Users' text stays text: nothing in it may steer a terminal."""

import re

# C0 and C1 controls, line separators, and the marks that reorder text. Tab and line feed are left to each format.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_IN_ASCII = str.maketrans(
    {
        "²": "^2",
        "σ": "sigma",
        "η": "eta",
        "ω": "omega",
        "ε": "epsilon",
        "λ": "lambda",
        "α": "alpha",
        "±": "+/-",
        "β": "b",
        "\u0302": "hat",
        "√": "sqrt ",
        "−": "-",
        "≠": "!=",
        "×": "x",
        "─": "-",
        "—": "--",
    }
)


def without_controls(text: str) -> str:
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return text if text.isprintable() else without_controls(text).replace("\n", "\\n").replace("\t", "\\t")


def in_ascii(text: str) -> str:
    return text.translate(_IN_ASCII).encode("ascii", "backslashreplace").decode()
