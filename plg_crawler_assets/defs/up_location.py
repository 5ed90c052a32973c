"""The definitions as `up` loads them.

Dagster lets a `.env` in the folder where it starts override the environment, which would undo the
wiring of `up`. So it starts elsewhere, and moves here to the folder that relative paths mean.
"""

import os

from plg_crawler_assets.defs.build import standalone_definitions

os.chdir(os.environ["PLG_UP_FOLDER"])
defs = standalone_definitions()
