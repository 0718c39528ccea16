"""The one read of the input: into a single sample, or into one for each level of --by."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.design.recipe import Recipe
from lse_cli.errors import ModelError
from lse_cli.executor import ordered_map
from lse_cli.model.sample import Prepared, Preparer, Sample
from lse_cli.model.store import RowStore
from lse_cli.reader.batch import Batch
from lse_cli.reader.files import Files
from lse_cli.reader.labels import Labels, Levels, sort_order
from lse_cli.spool import Buckets, runs_of_keys

_VALUES_A_FETCH = 1 << 21


def read_sample(files: Files, recipe: Recipe, keeps_rows: bool, store: RowStore | None) -> Sample:
    sample = Sample(recipe, files.options.labels == "merge")
    for prepared in files.read(recipe.roles, Preparer(recipe, keeps_rows), keeps_text=store is not None):
        sample.add(prepared)
        if store and prepared.text:
            store.add_text(prepared.text, prepared.size)
    files.check_levels(sample.levels, recipe.roles)
    sample.finish(files.name)
    return sample


class Groups:
    """The rows filed by the level of --by, so that each group can take the path of a file of its own."""

    def __init__(self, files: Files, recipe: Recipe, keeps_rows: bool, store: RowStore | None) -> None:
        assert recipe.by
        self._by, self._preparer = recipe.by, Preparer(recipe, keeps_rows)
        self._buckets = Buckets()
        self._levels: dict[str, Levels] = {}
        self._counts: Ints = np.zeros(0, np.int64)
        self._numeric: set[str] = set()
        self._dates: frozenset[str] = frozenset()
        self.rows_without_group = 0
        roles = replace(recipe.roles, labels=(*recipe.roles.labels, recipe.by))
        rows_read = 0
        for batch in files.read(roles, lambda batch: batch, keeps_text=store is not None):
            groups = self._file(batch, rows_read, files.options.labels == "merge")
            if store and batch.text:
                store.add_text(batch.text, batch.size, groups)
            rows_read += batch.size
        files.check_levels(self._levels, roles)
        if not self._counts.any():
            raise ModelError(f"{files.name} has no rows with a value of {recipe.by}.")
        self._names = {name: levels.names for name, levels in self._levels.items()}
        self.names = self._names.pop(self._by)
        self.order = sort_order(self.names)

    def _file(self, batch: Batch, first_row: int, merges_labels: bool) -> Ints:
        """A record is the line, the row, the label ids, the numbers, and their excess if there is any."""
        ids = {}
        for name, labels in batch.labels.items():
            present = replace(labels, codes=labels.codes[labels.codes >= 0])
            known = self._levels.setdefault(name, Levels(merges_labels)).add(present)
            ids[name] = np.append(known, -1).take(labels.codes)
        groups = all_groups = ids.pop(self._by)
        # A column that was empty throughout an earlier file was taken for numbers there.
        roles = self._preparer.recipe.roles
        gap = np.full(batch.size, np.nan)
        numbers = dict(zip(batch.names, batch.numbers))
        columns = [batch.lines, np.arange(first_row, first_row + batch.size)]
        columns += [ids.get(name, gap) for name in roles.labels]
        columns += [numbers.get(name, ids.get(name, gap)) for name in dict.fromkeys(roles.numbers + roles.either)]
        if batch.excess is not None:
            excess = dict(zip(batch.names, batch.excess))
            columns += [excess.get(name, gap) for name in dict.fromkeys(roles.numbers + roles.either)]
        records = np.stack(columns, axis=1, dtype=np.float64)
        if (groups < 0).any():
            self.rows_without_group += int((groups < 0).sum())
            groups, records = groups[groups >= 0], records[groups >= 0]
        self._buckets.add(groups, records)
        counts = np.bincount(groups, minlength=len(self._levels[self._by]))
        counts[: len(self._counts)] += self._counts
        self._counts = counts
        self._numeric, self._dates = set(batch.names), batch.dates
        return all_groups

    def __iter__(self) -> Iterator[tuple[int, Sample]]:
        """Each group's id and its sample, not yet finished."""
        most = _VALUES_A_FETCH // (len(self._preparer.recipe.roles.names) + 2)
        for start, stop in runs_of_keys(self._counts, most):
            if self._counts[start] > most:
                yield start, self._sample(self._buckets.chunks(start))
            else:
                records = self._buckets.fetch(start, stop)
                for group, own in enumerate(np.split(records, np.cumsum(self._counts[start : stop - 1])), start):
                    yield group, self._sample([own])

    def _sample(self, chunks: Iterable[Floats]) -> Sample:
        def prepare(records: Floats) -> Prepared:
            columns = np.ascontiguousarray(records.T)
            return self._preparer(self._batch(columns), columns[1].astype(np.int64))

        sample = Sample(self._preparer.recipe)
        for prepared in ordered_map(prepare, chunks):
            sample.add(prepared, follows_on=False)
        return sample

    def _batch(self, columns: Floats) -> Batch:
        roles = self._preparer.recipe.roles
        names = list(dict.fromkeys(roles.numbers + roles.either))
        start = 2 + len(roles.labels)
        ids = dict(zip(roles.labels, columns[2:]))
        ids |= {name: column for name, column in zip(names, columns[start:]) if name not in self._numeric}
        labels = {}
        for name, column in ids.items():
            # Codes count in the order of appearance, as they would in a file of this group alone.
            with_gap = np.append(-1, np.nan_to_num(column, nan=-1)).astype(np.intp)
            used, firsts, codes = np.unique(with_gap, return_index=True, return_inverse=True)
            order = np.argsort(firsts)
            labels[name] = Labels(
                np.argsort(order)[codes[1:]] - 1, [self._names[name][known] for known in used[order[1:]].tolist()]
            )
        numeric = [start + index for index, name in enumerate(names) if name in self._numeric]
        excess = columns[[at + len(names) for at in numeric]] if len(columns) > start + len(names) else None
        numeric_names = [name for name in names if name in self._numeric]
        return Batch(numeric_names, columns[numeric], excess, self._dates, labels, columns[0].astype(np.int64))
