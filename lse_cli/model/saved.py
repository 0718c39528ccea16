"""A model as versioned JSON. docs/saved-models.md describes the format; loading it runs no code."""

import hashlib
import json
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from lse_cli import __version__, limits
from lse_cli.design.layout import Stratum
from lse_cli.errors import InputError, LseError
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.parser import LEARNT_FUNCTIONS, parse_arithmetic
from lse_cli.formula.tree import Call, Node, quoted, show, walk
from lse_cli.model.predictor import Predictor
from lse_cli.reader.options import ReadOptions, is_date_format
from lse_cli.reader.source import display_name

FORMAT, VERSION = "lse-model", 1


def checksum(content: Mapping[str, Any]) -> str:
    """Of the values, not of the bytes, so that a JSON formatter does not spoil the file."""
    values = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def dumps(predictor: Predictor, coefficients: Mapping[str, float | None]) -> str:
    """`coefficients` are for people who open the file; predictions use longer numbers."""
    reading = predictor.reading
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"lse {__version__}",
        "formula": predictor.formula,
        "coefficients": coefficients,
        "sigma": None if math.isnan(predictor.sigma) else predictor.sigma,
        "df": predictor.df,
        "weights": show(predictor.weights, quoted) if predictor.weights else None,
        "levels": predictor.levels,
        "ranges": predictor.ranges,
        "dates": predictor.dates,
        "reading": {"na": reading.na, "labels": reading.labels, "date_format": reading.date_format},
        "learnt": {show(call, quoted): [str(value) for value in pair] for call, pair in predictor.learnt.items()},
        "atoms": [show(atom, quoted) for atom in predictor.atoms],
        "strata": [{"factors": stratum.factors, "features": stratum.features} for stratum in predictor.strata],
        "middle": None if predictor.middle is None else predictor.middle.tolist(),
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
        "blur": row_map.blur.tolist(),
        "tables": [" ".join(f"{value:x}" for value in table.ravel()) for table in row_map.coefficients],
    }


def load(path: str) -> Predictor:
    name = display_name(path)
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            start = file.read(1 << 12)
            content = json.loads(start + file.read()) if b"{" in start[:64] else None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is a damaged or cut-off model. Save it again with lse fit --save.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{name} is not a model saved by lse fit --save. The order is: lse predict MODEL FILE.")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(f"{name} has format version {version}, and this lse reads up to {VERSION}. Use a newer lse.")
    try:
        _require(content.pop("checksum") == checksum(content) and version == VERSION)
        return _predictor(content)
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError, LseError):
        raise InputError(f"{name} is a damaged or edited model. Save it again with lse fit --save.") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _texts(values: Any) -> list[str]:
    _require(
        isinstance(values, list) and all(isinstance(value, str) and value.encode() is not None for value in values)
    )
    return list(values)


def _finite(values: Any, *shape: int) -> Any:
    array = np.array(values, float).reshape(shape)
    _require(np.isfinite(array).all())
    return array


def _expression(text: str) -> Node:
    return parse_arithmetic(text, "the model", forbidden=())


def _predictor(content: dict[str, Any]) -> Predictor:
    atoms = [_expression(text) for text in _texts(content["atoms"])]
    levels = {name: _texts(values) for name, values in content["levels"].items()}
    learnt = {
        _expression(text): tuple(Fraction(*map(int, part.split("/"))) for part in pair)
        for text, pair in content["learnt"].items()
    }
    strata = [
        Stratum(
            tuple(_texts(each["factors"])),
            [tuple((int(a), int(p)) for a, p in feature) for feature in each["features"]],
        )
        for each in content["strata"]
    ]
    powers = [pair for stratum in strata for feature in stratum.features for pair in feature]
    _require(strata and all(stratum.features for stratum in strata) and all(levels.values()))
    _require(all(0 <= atom < len(atoms) and 0 < power <= 10 * limits.DEGREE for atom, power in powers))
    _require(
        all(n in learnt for atom in atoms for n in walk(atom) if isinstance(n, Call) and n.function in LEARNT_FUNCTIONS)
    )

    def row_map(saved: dict[str, Any]) -> RowMap:
        outputs = len(saved["blur"])
        tables = [
            np.array([int(value, 16) for value in text.split()], object).reshape(
                len(stratum.features), outputs, math.prod(len(levels[name]) for name in stratum.factors)
            )
            for text, stratum in zip(saved["tables"], strata, strict=True)
        ]
        _require(0 < saved["bits"] < 100_000)
        return RowMap(
            tables, int(saved["bits"]), _finite(saved["resolution"], outputs), _finite(saved["blur"], outputs)
        )

    fitted, orthonormal, null = (row_map(content[key]) for key in ("fitted", "orthonormal", "null"))
    rank, reading = len(orthonormal.blur), content["reading"]
    pinned = content["rows_of_leverage_one"]
    predictor = Predictor(
        formula=_texts([content["formula"]])[0],
        atoms=atoms,
        strata=strata,
        levels=levels,
        learnt={call: (centre, factor) for call, (centre, factor) in learnt.items()},
        ranges={name: (float(low), float(high)) for name, (low, high) in content["ranges"].items()},
        dates=_texts(content["dates"]),
        reading=ReadOptions(
            na=tuple(_texts(reading["na"])),
            labels=reading["labels"],
            date_format=None if reading["date_format"] is None else _texts([reading["date_format"]])[0],
        ),
        weights=None if content["weights"] is None else parse_arithmetic(content["weights"], "the model"),
        fitted=fitted,
        orthonormal=orthonormal,
        null=null,
        sigma=math.nan if content["sigma"] is None else float(_finite(content["sigma"])),
        df=int(_finite(content["df"])),
        middle=None if content["middle"] is None else _finite(content["middle"], rank, rank),
        rows_of_leverage_one=_finite(pinned, len(pinned), rank).T,
    )
    _require(not predictor.sigma < 0 and predictor.df >= 0 and is_date_format(predictor.reading.date_format or "%Y"))
    _require(len(fitted.blur) == 1 and set(predictor.ranges) <= set(predictor.numeric_columns))
    return predictor
