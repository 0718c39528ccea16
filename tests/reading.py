"""Read a source through its seam, into plain Python values."""

import io
import os
import pickle
import zipfile
from dataclasses import dataclass
from threading import Thread

from lse_cli.data.open import open_source
from lse_cli.data.options import ReadOptions
from lse_cli.data.source import Columns
from lse_cli.executor import Threads


@dataclass
class Read:
    columns: (
        dict  # exact fractions or names of levels, and None where missing. Labels of numbers are under factor(name)
    )
    levels: dict  # in order
    notes: dict
    reading: object

    def __getitem__(self, name):
        return self.columns[name]


def read(data, either="", numbers="", factors="", roles=None, executor=None, **options):
    """The names in `either`, `numbers` and `factors` are separated by spaces."""
    names = [tuple(names.split()) for names in (numbers, factors, either)]
    columns = Columns(*names, **roles or {})
    paths = [str(path) for path in data] if isinstance(data, list) else data if hasattr(data, "iloc") else [str(data)]
    source = open_source(paths, ReadOptions.of(**options), columns.names)
    blocks, reading = source.read(columns, values_of, list, executor or Threads())
    values, levels = {}, {}
    for _, block in blocks:
        for name, column in block.items():
            values.setdefault(name, []).extend(column)
    for key in [key for key in values if key.startswith("factor(")]:
        name = key[len("factor(") : -1]
        categories = sorted(set(values[key]) - {None})
        shown, order = reading.levels(name, categories)
        levels[name] = [shown[position] for position in order]
        shown_as = dict(zip(categories, shown))
        values[key if name in values else name] = [shown_as.get(label) for label in values.pop(key)]
    return Read(values, levels, {note.code: note.message for note in reading.notes}, reading)


def values_of(block):
    gaps, values = block.missing(), {}
    for name in block.labels:
        categories = [*map(str, block.categories(name)), None]
        values[f"factor({name})"] = [categories[code] for code in block.codes(name)]
    is_missing = block.numbers.isna()
    filled = type(block)(block.numbers.fillna(0.0), block.labels[[]], block.rows, block.storage, block.remainders)
    for name, column in (filled if gaps else block).exact()[0].numbers.items():
        values[name] = [None if gap else column.at(row) for row, gap in enumerate(is_missing[name])]
    return values


def use_small_blocks(setattr, size=150):
    """A few rows to a block and to a guess, so that small files take the paths of large ones."""
    setattr("lse_cli.data.csv.cutting.block_size", lambda *sizes: size)
    setattr("lse_cli.data.csv.table.HEAD_BYTES", 100)
    setattr("lse_cli.data.csv.table.MOST_LINES", 16)
    setattr("lse_cli.data.stored.CELLS_A_BLOCK", max(6, size // 5))


class Pickling:
    """An executor that sends everything through pickle, as one on other machines does."""

    def run(self, work, parts):
        for part in parts:
            sent_work, sent_part = pickle.loads(pickle.dumps((work, part)))
            yield from pickle.loads(pickle.dumps(list(map(sent_work, sent_part))))


def source_of(*paths, wanted="y", **options):
    return open_source(list(map(str, paths)), ReadOptions.of(**options), wanted.split())


def fifo(folder, content):
    os.mkfifo(path := folder / "pipe")
    Thread(
        target=path.write_bytes, args=[content.encode() if isinstance(content, str) else content], daemon=True
    ).start()
    return path


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def write_folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root
