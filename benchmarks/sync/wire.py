"""The request that every rival makes: the same configs as ours, on a kept connection."""

import json
import os
import threading
from http.client import HTTPConnection
from typing import Any

BATCH, WORKERS = 100, 8
_local = threading.local()


def post(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not hasattr(_local, "connection"):
        _local.connection = HTTPConnection(os.environ["PLG_API_URL"].removeprefix("http://"))
    configs = [
        {
            "reference": f"gb_console:product:{row['id']}",
            "input": row["input"],
            "input_type": row["input_type"],
            "mall_id": row["mall_id"],
            "schedule_id": row["schedule_id"],
            "schedule_priority": row["schedule_priority"],
            "active": row["status"] == 1,
        }
        for row in rows
    ]
    body = json.dumps({"data_type": "product", "configs": configs}).encode()
    _local.connection.request("POST", "/bulk-create", body, {"Content-Type": "application/json"})
    stored: list[dict[str, Any]] = json.load(_local.connection.getresponse())["data"]
    return stored


def product(row_id: int) -> dict[str, Any]:
    target = {"input": f"49{row_id:011}", "input_type": "jan", "mall_id": 1}
    return {"id": row_id, **target, "schedule_id": 1, "schedule_priority": 0, "status": 1}
