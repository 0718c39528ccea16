"""Imports point one way, along the flow of the data."""

import ast

import pytest
from conftest import ROOT

# A part may import only those before it.
ORDER = [
    "__init__",
    "errors",
    "limits",
    "arrays",
    "executor",
    "spool",
    "report",
    "figure",
    "exact",
    "core",
    "distributions",
    "formula",
    "request",
    "data",
    "reader",
    "design",
    "model",
    "analyses",
    "paper",
    "render",
    "cli",
    "__main__",
]
# These stay apart even so.
FORBIDDEN = {
    "core": {"errors", "limits", "report", "figure", "spool"},
    "reader": {"core", "formula", "report", "request"},
    "render": {"core", "reader", "design", "model", "analyses"},
}
ONLY_IN = {
    "click": {"cli"},
    "pandas": {"reader", "data"},
    "scipy": {"distributions"},
    "rich": {"render", "cli"},
    "pylatexenc": {"render"},
    "orjson": {"render"},
    "matplotlib": {"render"},
    "plotext": {"render"},
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_what_comes_before_it(part):
    for path in [*(ROOT / "lse_cli").glob(f"{part}.py"), *(ROOT / "lse_cli").glob(f"{part}/**/*.py")]:
        for package, *rest in imports_of(path):
            assert part in ONLY_IN.get(package, {part}), f"{path} imports {package}"
            if package == "lse_cli" and rest[0] != "__version__":
                assert ORDER.index(rest[0]) <= ORDER.index(part) and rest[0] not in FORBIDDEN.get(part, ()), (
                    f"{path} imports {rest[0]}"
                )


def test_every_part_has_its_place_in_the_order():
    assert {path.stem for path in (ROOT / "lse_cli").iterdir() if path.stem not in ("__pycache__", "")} == set(ORDER)
