"""The limit: the same batches with the same concurrency, and no database."""

import sys
from concurrent.futures import ThreadPoolExecutor

from wire import BATCH, WORKERS, post, product


def send(first: int) -> int:
    return len(post([product(row_id) for row_id in range(first, first + BATCH)]))


if __name__ == "__main__":
    with ThreadPoolExecutor(WORKERS) as workers:
        print(sum(workers.map(send, range(1, int(sys.argv[1]) + 1, BATCH))))
