"""A model as versioned JSON. docs/saved-models.md describes the format; loading it runs no code."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from lse_cli import limits
from lse_cli.data.evaluate import Standardising
from lse_cli.data.options import ReadOptions
from lse_cli.design.basis import TermBlock
from lse_cli.errors import InputError, LseError
from lse_cli.exact.rational import bigs
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.derived import is_fitted_transform
from lse_cli.formula.parser import parse_arithmetic
from lse_cli.formula.tree import Name, Node, quoted, show, substituted, walk
from lse_cli.model.predictor import Predictor
from lse_cli.version import __version__

FORMAT, VERSION = "lse-model", 2
_MEANINGS = ("na", "labels", "date_format", "first_year")
_DAYS_SINCE_1900 = 25_567  # on 1970-01-01


def checksum(content: Mapping[str, Any]) -> str:
    """Of the values, not of the bytes, so that a JSON formatter does not spoil the file."""
    values = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def dumps(predictor: Predictor, coefficients: Mapping[str, float]) -> str:
    """`coefficients` are for people who open the file; predictions use longer numbers."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"lse {__version__}",
        "formula": predictor.formula,
        "coefficients": {name: None if math.isnan(value) else value for name, value in coefficients.items()},
        "sigma": None if math.isnan(predictor.sigma) else predictor.sigma,
        "df": predictor.df,
        "weights": show(predictor.weights, quoted) if predictor.weights else None,
        "levels": predictor.levels,
        "ranges": predictor.ranges,
        "dates": predictor.dates,
        "signs": predictor.signs,
        "value_labels": {name: list(labels.items()) for name, labels in predictor.value_labels.items()},
        "reading": {name: getattr(predictor.reading, name) for name in _MEANINGS},
        "transforms": {show(call, quoted): list(map(str, pair)) for call, pair in predictor.transforms.items()},
        "atoms": [show(atom, quoted) for atom in predictor.atoms],
        "term_blocks": [{"factors": block.factors, "features": block.features} for block in predictor.blocks],
        "meat": None if predictor.meat is None else predictor.meat.tolist(),
        "clustered": predictor.is_clustered,
        "rows_of_leverage_one": predictor.rows_of_leverage_one.T.tolist(),
        "fitted": _map_content(predictor.fitted),
        "orthonormal": _map_content(predictor.orthonormal),
        "null": _map_content(predictor.null),
    }
    content["checksum"] = checksum(content)
    lines = (f"  {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in content.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _map_content(row_map: RowMap) -> dict[str, Any]:
    return {
        "bits": row_map.bits,
        "resolution": row_map.resolution.tolist(),
        "tolerance": row_map.tolerance.tolist(),
        "tables": [" ".join(f"{value:x}" for value in table.ravel()) for table in row_map.coefficients],
    }


def load(path: str) -> Predictor:
    name = "standard input" if path == "-" else path
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            start = file.read(1 << 12)
            text = start + file.read() if b"{" in start[:64] else b"null"  # a large file of data is not read
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}.") from None
    return loads(text, name)


def loads(text: str | bytes, name: str) -> Predictor:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{name} is a damaged or cut-off model. Save it again with lse fit --save.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{name} is not a model saved by lse fit --save. The order is: lse predict MODEL FILE.")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(f"{name} has format version {version}, and this lse reads up to {VERSION}. Use a newer lse.")
    try:
        _require(content.pop("checksum") == checksum(content) and version in (1, VERSION))
        return _yearless_in_1970(_predictor(_from_version_1(content))) if version == 1 else _predictor(content)
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError, LseError):
        raise InputError(f"{name} is a damaged or edited model. Save it again with lse fit --save.") from None


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    reading = content["reading"]
    has_two_digit_years = reading["date_format"] is None or "%y" in reading["date_format"]
    meanings = {
        "na": ["", *reading["na"]] if reading["na"] else [],  # its marks replaced the usual ones
        "labels": reading["labels"],
        "date_format": [reading["date_format"]] if reading["date_format"] is not None else [],
        "first_year": 1969 if content["dates"] and has_two_digit_years else None,  # as its dates were read
    }
    maps = {key: content[key] | {"tolerance": content[key]["blur"]} for key in ("fitted", "orthonormal", "null")}
    renamed = {"transforms": content["learnt"], "term_blocks": content["strata"], "meat": content["middle"]}
    return content | maps | renamed | {"reading": meanings, "signs": {}, "clustered": False, "plain_levels": True}


def _yearless_in_1970(old: Predictor) -> Predictor:
    """Version 1 put a time without a year in 1900. Now it is read in 1970, so the model takes the difference off."""
    if not old.reading.date_format or re.search("%[YyGcx]", old.reading.date_format[0]):
        return old
    moved = [name for name in old.dates if name in old.ranges and old.ranges[name][1] < 366 - _DAYS_SINCE_1900]

    def in_1900(part: Node) -> Node | None:
        is_moved = isinstance(part, Name) and part.name in moved
        return _expression(f"({show(part, quoted)} - {_DAYS_SINCE_1900})") if is_moved else None

    # Each end was rounded at its old size, by less than this.
    slack = np.spacing(float(_DAYS_SINCE_1900)) * np.array([-1, 1])
    return replace(
        old,
        atoms=[substituted(atom, in_1900) for atom in old.atoms],
        transforms={substituted(call, in_1900): pair for call, pair in old.transforms.items()},
        ranges=old.ranges | {name: tuple(np.add(old.ranges[name], _DAYS_SINCE_1900) + slack) for name in moved},
    )


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _texts(values: Any) -> list[str]:
    _require(isinstance(values, list) and all(isinstance(value, str) for value in values))
    "".join(values).encode()  # raises on half a surrogate pair, which JSON can spell and no output can hold
    return list(values)


def _finite(values: Any, *shape: int) -> Any:
    array = np.array(values, float).reshape(shape)
    _require(np.isfinite(array).all())
    return array


def _value_labels(pairs: Any) -> dict[float, str]:
    return dict(zip((float(code) for code, _ in pairs), _texts([label for _, label in pairs])))


def _expression(text: str) -> Node:
    return parse_arithmetic(text, "the model", forbidden=())


def _term_block(saved: dict[str, Any], atoms: int) -> TermBlock:
    features = [tuple((int(atom), int(power)) for atom, power in feature) for feature in saved["features"]]
    _require(features)
    _require(all(0 <= atom < atoms and 0 < power <= 10 * limits.DEGREE for each in features for atom, power in each))
    return TermBlock(tuple(_texts(saved["factors"])), features)


def _row_map(saved: dict[str, Any], blocks: list[TermBlock], levels: dict[str, list[str]]) -> RowMap:
    outputs, tables = len(saved["tolerance"]), []
    for text, block in zip(saved["tables"], blocks, strict=True):
        cells = math.prod(len(levels[name]) for name in block.factors)
        tables.append(bigs(int(value, 16) for value in text.split()).reshape(len(block.features), outputs, cells))
    _require(0 < saved["bits"] < 100_000)
    return RowMap(
        tables, int(saved["bits"]), _finite(saved["resolution"], outputs), _finite(saved["tolerance"], outputs)
    )


def _predictor(content: dict[str, Any]) -> Predictor:
    atoms = [_expression(text) for text in _texts(content["atoms"])]
    levels = {name: _texts(values) for name, values in content["levels"].items()}
    transforms = {
        _expression(text): Standardising(*(Fraction(*map(int, part.split("/"))) for part in pair))
        for text, pair in content["transforms"].items()
    }
    blocks = [_term_block(saved, len(atoms)) for saved in content["term_blocks"]]
    _require(blocks and all(levels.values()))
    _require(all(node in transforms for atom in atoms for node in walk(atom) if is_fitted_transform(node)))
    fitted, orthonormal, null = (_row_map(content[key], blocks, levels) for key in ("fitted", "orthonormal", "null"))
    rank, pinned = len(orthonormal.tolerance), content["rows_of_leverage_one"]
    predictor = Predictor(
        formula=_texts([content["formula"]])[0],
        atoms=atoms,
        blocks=blocks,
        levels=levels,
        transforms=transforms,
        ranges={name: (float(low), float(high)) for name, (low, high) in content["ranges"].items()},
        dates=_texts(content["dates"]),
        signs=dict(zip(content["signs"], _texts(list(content["signs"].values())))),
        value_labels={name: _value_labels(pairs) for name, pairs in content.get("value_labels", {}).items()},
        reading=ReadOptions.of(**{name: content["reading"][name] for name in _MEANINGS}),
        weights=None if content["weights"] is None else parse_arithmetic(content["weights"], "the model"),
        fitted=fitted,
        orthonormal=orthonormal,
        null=null,
        sigma=math.nan if content["sigma"] is None else float(_finite(content["sigma"])),
        df=int(_finite(content["df"])),
        meat=None if content["meat"] is None else _finite(content["meat"], rank, rank),
        is_clustered=bool(content["clustered"]),
        rows_of_leverage_one=_finite(pinned, len(pinned), rank).T,
        has_plain_levels="plain_levels" in content,
    )
    _require(not predictor.sigma < 0 and predictor.df >= 0 and len(fitted.tolerance) == 1)
    # Version 1 also kept the range of a factor's column that the fit used as a number elsewhere.
    ranges = {name: ends for name, ends in predictor.ranges.items() if name in predictor.selection.used.numbers}
    return replace(predictor, ranges=ranges)
