"""URLs, errors and migrations: what the console's database and the crawler's both need."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import SecretStr

if TYPE_CHECKING:
    from alembic.config import Config

CONNECT_SECONDS = 10
POSTGRESQL_DEFAULTS = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8"}


def parse_url(secret: SecretStr) -> sa.URL | None:
    """None where it is not a database URL."""
    try:
        return sa.make_url(secret.get_secret_value().strip())
    except (sa.exc.ArgumentError, ValueError):
        return None


def has_unescaped_at(secret: SecretStr) -> bool:
    """Whether the password holds an @. The rest of it would be read, and shown, as the address."""
    url = parse_url(secret)
    after_user = secret.get_secret_value().partition(":")[2].partition(":")[2]
    return url is not None and url.password is not None and after_user.count("@") > 1


def driver_message(error: BaseException | None, url: sa.URL) -> str:
    """The first line of what the driver said, without the password."""
    said = str(error.args[-1] if error and error.args else error).strip()
    line = said.partition("\n")[0].rstrip(".")
    return line.replace(url.password, "***") if url.password else line


def alembic_config(scripts: Path, **attributes: object) -> "Config":
    # Imported here, since only `init` and the crawler's start need it.
    from alembic.config import Config

    config = Config(attributes=attributes)
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config
