"""Writing a database as plain SQL, loading it again, and comparing what two states of it hold."""

import contextlib
import json
import re
import socket
import sqlite3
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

FOLDER = Path(__file__).with_name("recorded")
RELEASES = sorted(path.name for path in FOLDER.glob("*/"))

# A dump is loaded as if written this long ago: leases and locks have lapsed, and history has not.
AGE = timedelta(hours=2)
_TIME = re.compile(r"\b(\d{4}-\d\d-\d\d)([ T])(\d\d:\d\d:\d\d)")
_MICROSECONDS = re.compile(r"\b[1-8]\d{15}\b")  # the test PLG's config ids start with 9
_NOISE = ("--", "/*", "SET ", "\\", "SELECT pg_catalog.set_config")


def backend(url):
    return sa.make_url(url).get_backend_name()


def execute(url, statement, rows=None):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        result = connection.execute(sa.text(statement), rows)
        return result.mappings().all() if result.returns_rows else None


def write_dump(url, path):
    """Dump with the database's own tool, less its comments and the name of this machine."""
    to = sa.make_url(url)
    if backend(url) == "sqlite":
        with contextlib.closing(sqlite3.connect(to.database)) as connection:
            text = "\n".join(connection.iterdump())
    else:
        tool = {
            "postgresql": "pg_dump --inserts --no-owner --no-privileges --username",
            "mysql": "mariadb-dump --no-defaults --compact --skip-extended-insert"
            " --default-character-set=utf8mb4 --user",
        }[backend(url)].split()
        address = [to.username, f"--host={to.host}", f"--port={to.port}", to.database]
        text = subprocess.check_output([*tool, *address], encoding="utf-8")
    text = re.sub(rf"{re.escape(socket.gethostname())} pid \d+", "host pid 1", text)
    lines = [line.rstrip() for line in text.splitlines() if line and not line.startswith(_NOISE)]
    now = datetime.now(UTC).isoformat(timespec="seconds")
    path.write_text("\n".join([f"-- Written at {now}", *lines, ""]), "utf-8")


class Recording:
    """A release's dump of its `kind` of database, loaded into `url` with its times moved up."""

    def __init__(self, release, kind, url):
        self.url = url
        self.path = FOLDER / release / f"{kind}.{backend(url)}.sql"
        heading, _, script = self.path.read_text("utf-8").partition("\n")
        written_at = datetime.fromisoformat(heading.split()[-1])
        self.shift = datetime.now(UTC).replace(microsecond=0) - AGE - written_at
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            cursor = connection.connection.cursor()
            for statement in _moved(script, self.shift).removesuffix(";\n").split(";\n"):
                cursor.execute(statement)

    def read(self, name):
        """Read a JSON file that was recorded with the dump."""
        text = self.path.with_suffix(f".{name}.json").read_text("utf-8")
        return json.loads(_moved(text, self.shift))

    def write(self, name, answers):
        """Write a dict, an entry a line."""
        lines = (json.dumps({key: each}, ensure_ascii=False)[1:-1] for key, each in answers.items())
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        self.path.with_suffix(f".{name}.json").write_text(_moved(text, -self.shift), "utf-8")


def _moved(text, shift):
    def time(found):
        moment = datetime.fromisoformat(f"{found[1]} {found[3]}") + shift
        return moment.isoformat(found[2])

    microseconds = shift // timedelta(microseconds=1)
    return _MICROSECONDS.sub(lambda n: str(int(n[0]) + microseconds), _TIME.sub(time, text))


def contents(url):
    """Every value, by table and primary key. Alembic's revision is left out: it may move on."""
    metadata = sa.MetaData()
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        metadata.reflect(connection)
        return {
            name: {
                tuple(row[column.name] for column in table.primary_key): dict(row)
                for row in connection.execute(table.select()).mappings()
            }
            for name, table in metadata.tables.items()
            if not name.endswith("_version")
        }


def lost(old, new, path=""):
    """List what `old` holds and `new` does not. New keys are no loss."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [f"{path}: {old!r} became {new!r}"]
    gone = [f"{path}/{key} is gone" for key in old if key not in new]
    return gone + [
        each for key in old if key in new for each in lost(old[key], new[key], f"{path}/{key}")
    ]
