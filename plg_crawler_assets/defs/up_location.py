"""The definitions as `up` loads them.

Dagster lets a `.env` in the folder where it starts override the environment, which would undo the
wiring of `up`. So it starts elsewhere, and moves here to the folder that relative paths mean.
"""

import functools
import os

import alembic.util

from plg_crawler_assets.defs.build import standalone_definitions

# Each tick opens Dagster's SQLite storage, whose version check looks its migrations up with this.
# Every call leaves an exit handler behind, which adds up to tens of megabytes a day.
if find := getattr(alembic.util, "coerce_resource_to_filename", None):
    alembic.util.coerce_resource_to_filename = functools.cache(find)

os.chdir(os.environ["PLG_UP_FOLDER"])
defs = standalone_definitions()
