"""The benchmark's data, made from a seed."""

import gzip
import shutil

import numpy as np
import polars as pl

_ROWS_A_PART = 500_000


def _linear(rng, rows, columns):
    """The same coefficients in every part of a file."""
    shape = np.random.default_rng(columns)
    x = rng.normal(size=(rows, columns)) * shape.uniform(1, 30, columns) + shape.uniform(-80, 80, columns)
    y = x @ shape.normal(size=columns) + rng.normal(size=rows) * 5
    return {"y": y} | {f"x{at + 1}": x[:, at] for at in range(columns)}


def _labels(rng, rows, prefix, levels):
    return pl.Series([f"{prefix}{level}" for level in range(levels)]).gather(rng.integers(0, levels, rows))


def numeric(rng, rows, columns):
    return _linear(rng, rows, columns)


def collinear(rng, rows, columns):
    """Each column is nearly its neighbour, and the last is the sum of the first two."""
    x = 1e4 + np.cumsum(rng.normal(size=(rows, columns)) * np.append(1000, np.full(columns - 1, 0.01)), axis=1)
    x = x.round(3)
    x[:, -1] = x[:, 0] + x[:, 1]
    return {"y": x[:, 2] + rng.normal(size=rows)} | {f"x{at + 1}": x[:, at] for at in range(columns)}


def mixed(rng, rows):
    table = _linear(rng, rows, 4)
    table["x3"] = rng.lognormal(2, 0.5, rows)
    texts = {"name": _labels(rng, rows, "customer-", 50_000), "remark": _labels(rng, rows, "checked on visit ", 20)}
    return table | {"a": _labels(rng, rows, "a", 12), "c": _labels(rng, rows, "region ", 50)} | texts


def panel(rng, rows):
    extra = {"w": rng.uniform(0.5, 2, rows), "t": rng.integers(0, 10**9, rows), "firm": rng.integers(0, 10_000, rows)}
    others = {"person": rng.integers(0, 1_200_000, rows), "site": _labels(rng, rows, "s", 1000)}
    return _linear(rng, rows, 6) | extra | others


def groups(rng, rows, levels, other_levels=0):
    table = {"y": rng.normal(50, 10, rows), "a": _labels(rng, rows, "g", levels)}
    return table | ({"b": _labels(rng, rows, "h", other_levels)} if other_levels else {})


def answers(rng, rows, columns):
    is_yes = rng.random((columns, rows)) < rng.uniform(0.3, 0.7, (columns, 1))
    table = {f"x{at + 1}": pl.Series(["no", "yes"]).gather(own.astype(int)) for at, own in enumerate(is_yes)}
    return {"y": rng.normal(size=columns) @ is_yes + rng.normal(size=rows)} | table


def with_total(rng, rows, columns):
    table = {name: values.round(3) for name, values in _linear(rng, rows, columns).items()}
    return table | {"total": sum(values for name, values in table.items() if name != "y")}


def factors(rng, rows, count, levels):
    table = {name: _labels(rng, rows, name, levels) for name in "abcdefghij"[:count]}
    return {"y": rng.normal(50, 10, rows) + (table["a"] == "a0").to_numpy()} | table


def visits(rng, rows):
    subject, visit = np.divmod(np.arange(rows), 5)
    y = rng.normal(size=rows // 5 + 1)[subject] + rng.normal(size=rows) + visit / 10
    return {"y": y, "subject": subject, "arm": subject % 2, "visit": visit}


def workers(rng, rows, columns, firms_are, has_text_ids=False):
    """Ten years of each worker, and a firm for every 23 workers."""
    count, firms = rows // 10, max(2, round(rows / 230))
    worker, year = np.divmod(np.arange(rows), 10)
    if firms_are == "near":  # 8% move each year, all but 1 in 100 of them to a firm close by
        is_far = rng.random((count, 10)) < 0.01
        steps = np.where(is_far, rng.integers(0, firms, (count, 10)), rng.integers(-10, 11, (count, 10)))
        moves = np.cumsum(steps * (rng.random((count, 10)) < 0.08), axis=1)
        firm = ((rng.integers(0, firms, (count, 1)) + moves) % firms).ravel()
    else:
        firm = rng.integers(0, firms, rows) if firms_are == "random" else np.arange(rows) % firms
    effects = rng.normal(size=count)[worker] + rng.normal(size=firms)[firm] + year / 10
    x = rng.normal(size=(columns, rows)) + effects / 2
    table = {"y": x.sum(axis=0) + effects + rng.normal(size=rows)} | {f"x{at + 1}": x[at] for at in range(columns)}
    ids = {"worker": worker, "firm": firm}
    if has_text_ids:
        ids = {name: name[0].upper() + "-" + pl.Series(values).cast(str) for name, values in ids.items()}
    return table | ids | {"year": year + 2010}


def gaps(rng, rows):
    return {
        name: pl.Series(np.where(rng.random(rows) < 0.1, np.nan, values)).fill_nan(None)
        for name, values in _linear(rng, rows, 6).items()
    }


def quoted(rng, rows):
    return _linear(rng, rows, 6) | {"remark": _labels(rng, rows, 'wet, then "dry" ', 100)}


def make(path, seed, table, rows, *sizes, places=3, is_european=False, parts=0):
    """Write the file, or with `parts` a folder of that many files."""
    rng = np.random.default_rng([seed, rows, *(size for size in sizes if isinstance(size, int))])
    settings = {"float_precision": places} | ({"separator": ";", "decimal_comma": True} if is_european else {})
    draft = path.with_name("draft")
    if parts:
        draft.mkdir()
        for part in range(parts):
            pl.DataFrame(table(rng, rows // parts, *sizes)).write_csv(draft / f"{part:05}.csv", **settings)
    elif path.suffix in (".parquet", ".xlsx"):
        frame = pl.DataFrame(table(rng, rows, *sizes)).select(pl.all().round(places))
        frame.write_parquet(draft) if path.suffix == ".parquet" else frame.write_excel(draft := path)
    else:
        step = max(1000, _ROWS_A_PART * 12 // max(12, sizes[0] if table in (numeric, collinear) else 0))
        if table in (workers, visits, answers):  # their rows depend on one another
            step = rows
        with open(draft, "wb") as file:
            for start in range(0, rows, step):
                frame = pl.DataFrame(table(rng, min(step, rows - start), *sizes))
                frame.write_csv(file, include_header=not start, **settings)
    if path.suffix == ".gz":
        with open(draft, "rb") as plain, gzip.open(path, "wb", compresslevel=4) as packed:
            shutil.copyfileobj(plain, packed)
        draft.unlink()
    else:
        draft.rename(path)
