"""Three dialects that each differ from the contract in one way. A class can inherit several."""

import json
from dataclasses import replace

from plg_crawler_assets.plg_api import Answer, Dialect


class ByPosition(Dialect):
    """For replies such as {"results": [{"id": 7}, {"error": "no such mall"}]}."""

    def read_by_position(self, body):
        return json.loads(body)["results"]

    def answer_by_position(self, item, config):
        if error := item.get("error"):
            return Answer(self.key(config), error=error, not_found=error == "no such config")
        return Answer(self.key(config), config_id=item["id"])


class MoreInAHeader(Dialect):
    """For lists that are a bare array, with `X-More: true` or `false`."""

    def read_with_headers(self, body, headers):
        if "X-More" not in headers:
            return body
        return b'{"data": %b, "has_next": %b}' % (body, headers["X-More"].encode())


class ByCursor(Dialect):
    """For pages with a `next` field, which the next request gives as `after`."""

    def read_cursor(self, body, headers):
        return json.loads(body)["next"]

    def cursor_request(self, request, cursor):
        return replace(request, params={**request.params, "after": cursor})
