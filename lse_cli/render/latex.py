r"""LaTeX tabulars for \input. They need only the booktabs package."""

import re
from collections.abc import Iterator

from lse_cli.render.sheet import Style, title, upright
from lse_cli.report import Report

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # after \\, these would be taken as its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"²": "$^2$", "σ": r"$\sigma$", "η": r"$\eta$", "ω": r"$\omega$", "β": r"$\beta$", "−": "$-$", "μ": r"$\mu$"}
    | {"ε": r"$\varepsilon$", "λ": r"$\lambda$"}
)
_PARAGRAPHS = dict.fromkeys(("effect", "advice", "equals", "estimand"), "p{4cm}")


def _text(text: str) -> str:
    return text.translate(_ESCAPES).replace("$\\beta$\u0302", r"$\hat\beta$").replace("--", "-{}-")


def _number(text: str) -> str:
    return "$" + re.sub(r"e(-?\d+)", r"\\times10^{\1}", text) + "$" if text else ""


def render(report: Report, style: Style) -> Iterator[str]:
    for index, table in enumerate(report.tables):
        yield "\n" * bool(index) + f"% {title(table)}\n"
        part = None
        for part, sheet in enumerate(upright(table, style)):
            if not part:
                kinds = ("r" if column.is_numeric else _PARAGRAPHS.get(column.field, "l") for column in sheet)
                yield f"\\begin{{tabular}}{{{''.join(kinds)}}}\n\\toprule\n"
                yield " & ".join(_text(column.heading) for column in sheet) + " \\\\\n\\midrule\n"
            columns = (map(_number if column.is_numeric else _text, column.cells) for column in sheet)
            yield "".join(" & ".join(row) + " \\\\\n" for row in zip(*columns))
        if part is not None:
            yield "\\bottomrule\n\\end{tabular}\n"
