"""An audit's limit: the same pages, read and counted, with no database."""

import json
import os
from http.client import HTTPConnection

if __name__ == "__main__":
    connection = HTTPConnection(os.environ["PLG_API_URL"].removeprefix("http://"))
    listed, has_next = 0, True
    while has_next:
        connection.request("GET", f"/config-list?data_type=product&limit=1000&offset={listed}")
        page = json.load(connection.getresponse())
        listed, has_next = listed + len(page["data"]), page["has_next"]
    print(listed)
