"""A PLG that wants OAuth, answers by position, and gives its lists' cursors in a header."""

import json
from dataclasses import replace

from plg_crawler_assets.plg_api import Answer, ConfigPage, CrawlResult, Dialect, Request, ResultPage


class OrbitDialect(Dialect):
    """The default `headers` send the OAuth token."""

    def create_request(self, data_type, configs):
        return Request("POST", f"/watches/{data_type}", self.headers(), json=configs)

    def update_request(self, data_type, configs):
        return Request("PUT", f"/watches/{data_type}", self.headers(), json=configs)

    def read_by_position(self, body):
        return array(body)

    def answer_by_position(self, item, config):
        if error := item.get("error"):
            return Answer(self.key(config), error=error["text"], not_found=error["gone"])
        return Answer(self.key(config), config_id=item["watch"])

    def results_request(self, data_type, start, end, limit, offset, failed):
        state = "failed" if failed else "succeeded"
        params = {"from": start.isoformat(), "to": end.isoformat(), "size": limit}
        return Request("GET", f"/{state}/{data_type}", self.headers(), params)

    def read_results(self, body, failed):
        results = [
            CrawlResult(item["watch"], self.moment(item["at"]), item["why"] if failed else None)
            for item in array(body)
        ]
        return ResultPage(results, has_next=False)

    def configs_request(self, data_type, limit, offset):
        return Request("GET", f"/watches/{data_type}", self.headers(), {"size": limit})

    def read_configs(self, body):
        return ConfigPage(array(body), has_next=False)

    def read_cursor(self, body, headers):
        return headers.get("Next-Page")

    def cursor_request(self, request, cursor):
        return replace(request, params={**request.params, "page": cursor})

    def read_problem(self, body):
        return json.loads(body)["error"]["text"]


def array(body):
    if not isinstance(items := json.loads(body), list):
        raise ValueError("it is not an array")
    return items
