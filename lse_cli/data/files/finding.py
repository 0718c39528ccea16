"""From the paths that the user gave to files. All are looked up at once, so that a slip in the last costs no time."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from lse_cli.data.files.origin import LocalFile, Origin, plain_failures
from lse_cli.data.files.pipe import Pipe, standard_input
from lse_cli.data.files.remote import Url, display_name, is_url
from lse_cli.errors import InputError

_DATA_ENDING = (
    r"\.(?:[ct]sv|tab|dat|xls[xmb]?|ods|parquet|pq|arrows?|feather|ipc|dta|z?sav|sas7bdat|xpt|gz|bz2|xz|zst|zip)"
)
# Only what is plainly no data is passed over. Anything else is read or stops the run, so no rows are lost in silence.
_NOT_DATA = re.compile(
    rf"~\$.*|(?:readme|licen[cs]e|makefile)(?!{_DATA_ENDING}$)(?:\.\w+)?|thumbs\.db|desktop\.ini"
    r"|.*\.(?:md|rst|pdf|docx?|html?|png|jpe?g|svg|py|r|rmd|do|sh|ipynb|json|ya?ml|toml|crc|md5|sha256|sas7bcat)",
    re.IGNORECASE,
)
# An empty file of any other name is a marker, such as DONE.
_NAMED_AS_DATA = re.compile(rf".*(?:{_DATA_ENDING}|\.txt)", re.IGNORECASE)
_COPY = re.compile(r"(.+)(?:~|\.(?:bak|backup|old|orig|tmp|part|crdownload))", re.IGNORECASE)
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}  # only these say which of a table's files are current
_SUCCESS = "_SUCCESS"  # Spark's word that a write was completed. Some of its parts may be empty
_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Found:
    origin: Origin
    size: int | None
    keys: Mapping[str, str] = field(default_factory=dict)  # from the folders named key=value above it


def find_files(path: str) -> list[Found]:
    with plain_failures(display_name(path)):
        if path == "-":
            origin = standard_input()
            return [Found(origin, origin.size if origin.is_seekable else None)]
        if is_url(path):
            files = Url(path).files()
            if files is None:
                return [Found(Url(path), None)]
            return _data_files(path, {url.below: (url, size) for url, size in files})
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return _data_files(path, dict(_walk(path, "", frozenset())))
        if stat.S_ISREG(status.st_mode):
            return [Found(LocalFile.of(path), status.st_size)]
        return [Found(Pipe(path, path), None)]


def is_data_file(relative_path: str) -> bool:
    """In a folder or a zip archive."""
    *folders, name = relative_path.split("/")
    original = copy[1] if (copy := _COPY.fullmatch(name)) else name
    is_hidden = _is_hidden(name) or any(_is_hidden(folder) for folder in folders if folder.strip("."))
    return not is_hidden and not _NOT_DATA.fullmatch(original)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) or not name


def _walk(folder: str, below: str, above: frozenset[str]) -> Iterator[tuple[str, tuple[Origin, int | None]]]:
    """Links are followed, but not back into a folder `above`."""
    if (real := os.path.realpath(folder)) in above:
        return
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if name in _LOGS or name == _SUCCESS:
            yield below + name, (LocalFile.of(path), 0)
        if _is_hidden(name):
            continue
        with plain_failures(path):
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                yield from _walk(path, f"{below}{name}/", above | {real})
            elif stat.S_ISREG(status.st_mode):
                yield below + name, (LocalFile.of(path), status.st_size)


def _data_files(folder: str, files: Mapping[str, tuple[Origin, int | None]]) -> list[Found]:
    if log := min(_LOGS.keys() & {part for name in files for part in name.split("/")}, default=None):
        cause = f"holds a {_LOGS[log]} table, whose files may have stale rows"
        raise InputError(f"{display_name(folder)} {cause}. Export the table as Parquet.")
    names = sorted(filter(is_data_file, files), key=lambda name: name.split("/"))
    is_complete = _SUCCESS in files
    names = [name for name in names if files[name][1] != 0 or (_NAMED_AS_DATA.fullmatch(name) and not is_complete)]
    if copy := next(filter(_COPY.fullmatch, names), None):
        cause = "looks like a backup or an unfinished copy"
        raise InputError(f"{files[copy][0].name} {cause}. Move it out of the folder, or name the files to read.")
    found = [Found(*files[name], _keys(name)) for name in names]
    if not found:
        raise InputError(f"{display_name(folder)} is a folder without data files.")
    return found


def _keys(relative_path: str) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in relative_path.split("/")[:-1] if "=" in folder[1:])
    return {unquote(key): "" if value == _MISSING_KEY else unquote(value) for key, value in pairs}
