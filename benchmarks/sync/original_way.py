"""The way of the cron commands: one batch at a time, and one UPDATE a row."""

import os

import sqlalchemy as sa
from wire import BATCH, post

PAGE = sa.text(
    "SELECT * FROM summary_wishlist_products WHERE id > :after AND sending_status = 0"
    f" ORDER BY id LIMIT {BATCH}"
)
MARK = sa.text(
    "UPDATE summary_wishlist_products"
    " SET sending_status = 1, crawl_status = 1, crawl_config_id = :config_id WHERE id = :id"
)

if __name__ == "__main__":
    with sa.create_engine(os.environ["GB_CONSOLE_URL"]).connect() as connection:
        after = 0
        while rows := [dict(row) for row in connection.execute(PAGE, {"after": after}).mappings()]:
            for stored in post(rows):
                row_id = int(stored["reference"].rpartition(":")[2])
                connection.execute(MARK, {"config_id": stored["id"], "id": row_id})
            connection.commit()
            after = rows[-1]["id"]
