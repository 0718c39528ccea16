"""Imports point one way, along the flow of the data."""

import ast

import pytest
from conftest import ROOT

# A part may import only those before it.
ORDER = [
    *("version", "errors", "limits", "arrays", "allocator", "machine", "progress", "executor", "cluster", "spool"),
    *("report", "figure", "exact", "core", "distributions", "formula"),
    *("data", "design", "model", "tables", "plots", "paper", "render", "api", "__init__", "cli", "__main__"),
]
# These stay apart even so.
FORBIDDEN = {
    "core": {"errors", "limits", "report", "figure", "spool"},
    "data": {"core", "distributions"},
    "render": {"core", "data", "design", "model", "tables"},
}
ONLY_IN = {
    "click": {"cli"},
    "pandas": {"data"},
    "pyarrow": {"data"},
    "pyreadstat": {"data"},
    "python_calamine": {"data"},
    "fsspec": {"data"},
    "distributed": {"cluster"},
    "within": {"model"},
    "scipy": {"distributions", "model"},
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
    assert {path.stem for path in (ROOT / "lse_cli").iterdir()} - {"__pycache__", "py"} == set(ORDER)


def test_only_the_way_to_a_source_knows_the_reader_of_text():
    knowing = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "lse_cli").rglob("*.py")
        if path.parent.name != "csv" and any(parts[:3] == ["lse_cli", "data", "csv"] for parts in imports_of(path))
    }
    assert knowing == {"lse_cli/data/open.py"}


def test_no_code_below_the_api_knows_which_command_is_running():
    for part in ("exact", "core", "formula", "data", "design", "model", "tables", "plots"):
        for path in (ROOT / "lse_cli" / part).rglob("*.py"):
            texts = {
                node.value for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Constant)
            }
            assert texts.isdisjoint({"fit", "anova1", "anova2", "blue-check", "predict"}), path
