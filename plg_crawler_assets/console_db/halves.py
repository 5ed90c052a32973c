"""Reading a whole table for someone who is waiting: the console has no index but its key."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.flavours import Access, Expression, Query, Row


def read_in_halves(console: Console, query: Query, key: Expression) -> list[Row]:
    """The query's rows for the lower and the upper half of `key`'s range, read side by side."""

    def read(query: Query) -> Sequence[Row]:
        return console.read(lambda connection: connection.execute(query).all(), Access.MIXED)

    ends = (sa.select(end(key)).scalar_subquery() for end in (sa.func.min, sa.func.max))
    middle = sum(end or 0 for end in read(sa.select(*ends))[0]) // 2
    with ThreadPoolExecutor() as threads:
        lower, upper = threads.map(read, (query.where(key <= middle), query.where(key > middle)))
    return [*lower, *upper]
