"""Writing a file that appears whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from plg_crawler_assets.domain.errors import SyncError


@contextlib.contextmanager
def whole_file(path: Path, encoding: str) -> Iterator[TextIO]:
    """On any error, a file that was there stays as it was. Raises SyncError if it can't write."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced.
            with _opened(path, encoding) as file:
                yield file
        else:
            with _draft_of(Path(os.path.realpath(path))) as draft, _opened(draft, encoding) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
    except FileNotFoundError:
        raise SyncError(f"Cannot write {path}: its folder does not exist.") from None
    except OSError as error:
        raise SyncError(f"Cannot write {path}: {error.strerror or error}.") from None


def _opened(path: Path, encoding: str) -> TextIO:
    # SQLite can hold invalid UTF-8, which reaches us as surrogates.
    return path.open("w", encoding=encoding, errors="backslashreplace", newline="")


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
