"""Writing a file that appears whole or not at all, and CSV that is safe in a spreadsheet."""

import contextlib
import csv
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, TextIO

from plg_crawler_assets.domain.errors import SyncError

# Japanese Excel starts a formula at the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\0\ufeff]*[=+\-@＝＋－＠]")


@contextlib.contextmanager
def whole_binary_file(path: Path) -> Iterator[BinaryIO]:
    """On any error, a file that was there stays as it was. Raises SyncError if it can't write."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced.
            with path.open("wb") as file:
                yield file
        else:
            with _draft_of(Path(os.path.realpath(path))) as draft, draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
    except FileNotFoundError:
        raise SyncError(f"Cannot write {path}: its folder does not exist.") from None
    except OSError as error:
        raise SyncError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextlib.contextmanager
def whole_file(path: Path, encoding: str) -> Iterator[TextIO]:
    with whole_binary_file(path) as file:
        # SQLite can hold invalid UTF-8, which reaches us as surrogates.
        text = io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="")
        yield text
        text.detach()  # which flushes it, and leaves the file open


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    draft.touch(exist_ok=False)
    try:
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Returns the number of rows. Raises SyncError, and then leaves no half-written file."""
    count = 0
    with whole_file(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        for row in rows:
            writer.writerow(map(_cell, row))
            count += 1
    return count


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = value.isoformat() if isinstance(value, datetime) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text
