"""Users' text as LaTeX that prints it, and that pdfLaTeX compiles without a package."""

import re
import unicodedata
from functools import cache

_IN_ASCII = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # after \\, these would be taken as its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\^{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
)
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_PIECE = re.compile(f"[A-Za-zα-ω][{''.join(_ACCENTS)}]|.", re.DOTALL)
_GREEK, _SYMBOLS = range(0x370, 0x400), range(0x2000, 0x2C00)


def escaped(text: str) -> str:
    pieces = _PIECE.findall(unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-{}", "".join(map(_escaped_piece, pieces)))  # two hyphens would become a dash


@cache
def _escaped_piece(piece: str) -> str:
    """A character, or a letter with the accent of an estimate or a mean."""
    if piece.isascii():
        return _IN_ASCII.get(piece, piece)
    if len(piece) > 1:
        return rf"$\{_ACCENTS[piece[1]]}{{{_escaped_piece(piece[0])}}}$"
    script = unicodedata.decomposition(piece).partition(" ")[0]
    if script in _SCRIPTS:
        return rf"\{_SCRIPTS[script]}{{{escaped(unicodedata.normalize('NFKC', piece))}}}"
    if ord(piece) in _GREEK or ord(piece) in _SYMBOLS:
        from pylatexenc.latexencode import unicode_to_latex

        command: str = unicode_to_latex(piece, unknown_char_warning=False)
        return command
    return piece  # LaTeX reads Latin letters as they are. Other scripts need the document's own fonts
