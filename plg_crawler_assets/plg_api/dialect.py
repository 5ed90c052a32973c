"""All that depends on the wire format. This class speaks docs/plg-api.yaml."""

import importlib
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from plg_crawler_assets import contract
from plg_crawler_assets.domain.crawl_results import CrawlResult, ResultPage
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import Settings

Config = dict[str, Any]  # with the fields of plg-api.yaml's Config


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # below PLG_API_URL
    headers: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, str | int] = field(default_factory=dict)
    json: object = None


class Answer(NamedTuple):
    """What PLG said of one config, which `key` names as `Dialect.key` does."""

    key: Hashable
    config_id: int | None = None
    error: str | None = None
    not_found: bool = False


class ConfigPage(NamedTuple):
    configs: Sequence[Config]  # in order of id, each with its `id`
    has_next: bool


class Dialect:
    """Builds requests and reads 2xx replies. A reader raises where a reply makes no sense.

    A request is built for each try. With OAuth, `token` is the one that is valid at that moment.
    """

    def __init__(self, token: str | None, timezone: ZoneInfo) -> None:
        self.token, self.timezone = token, timezone

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        token = settings.plg_api_token.get_secret_value() if settings.plg_api_token else None
        return cls(token, ZoneInfo(settings.plg_timezone))

    def headers(self) -> dict[str, str]:
        """Authentication, for every request."""
        if self.token is None:
            raise SyncError("Set PLG_API_TOKEN to the token that PLG expects.")
        return {"Authorization": f"Bearer {self.token}"}

    def key(self, config: Config) -> Hashable:
        """What replies name a config by. No batch holds one key twice."""
        reference: str = config["reference"]
        return reference

    def create_request(self, data_type: str, configs: Sequence[Config]) -> Request:
        body = {"data_type": data_type, "configs": configs}
        return Request("POST", "/bulk-create", self.headers(), json=body)

    def update_request(self, data_type: str, configs: Sequence[Config]) -> Request:
        body = {"data_type": data_type, "configs": configs}
        return Request("PUT", "/bulk-update", self.headers(), json=body)

    def results_request(
        self, data_type: str, start: datetime, end: datetime, limit: int, offset: int, failed: bool
    ) -> Request:
        """`failed` is false only with PLG_PULL_SUCCESSES."""
        params: dict[str, str | int] = {
            "data_type": data_type,
            "start_date": start.astimezone(self.timezone).isoformat(),
            "end_date": end.astimezone(self.timezone).isoformat(),
            "limit": limit,
            "offset": offset,
        }
        return Request(
            "GET", "/failed-list" if failed else "/succeeded-list", self.headers(), params
        )

    def configs_request(self, data_type: str, limit: int, offset: int) -> Request:
        """One page of the configs that PLG holds. Only an audit asks for it."""
        params: dict[str, str | int] = {"data_type": data_type, "limit": limit, "offset": offset}
        return Request("GET", "/config-list", self.headers(), params)

    def cursor_request(self, request: Request, cursor: str) -> Request:
        """For a later page of any list: `request` is that of its first page."""
        return replace(request, params={**request.params, "cursor": cursor})

    def read_cursor(self, body: bytes, headers: Mapping[str, str]) -> str | None:
        """The cursor of a list's next page. None on the last, and for lists that go by offset."""
        return None

    def read_with_headers(self, body: bytes, headers: Mapping[str, str]) -> Any:
        """Sees a reply first, and returns the `body` that the readers below get."""
        return body

    def read_by_position(self, body: bytes) -> Iterable[Any] | None:
        """A reply's items, one for each config in the order sent. None leaves it to read_batch."""
        return None

    def answer_by_position(self, item: Any, config: Config) -> Answer:
        """What one of those items says of the config in its place."""
        raise NotImplementedError("read_by_position needs answer_by_position")

    def read_batch(self, body: bytes) -> Iterable[Answer]:
        result = contract.BatchResult.model_validate_json(body)
        answers = [Answer(item["reference"], item["id"]) for item in result.data]
        return answers + [
            Answer(item.reference, error=item.message, not_found=item.code == contract.NOT_FOUND)
            for item in result.errors or ()
        ]

    def read_results(self, body: bytes, failed: bool) -> ResultPage:
        if failed:
            failures = contract.FailurePage.model_validate_json(body)
            found = [
                CrawlResult(f.config_id, self.moment(f.failed_at), f.reason) for f in failures.data
            ]
            return ResultPage(found, failures.has_next)
        successes = contract.SuccessPage.model_validate_json(body)
        found = [CrawlResult(s.config_id, self.moment(s.succeeded_at)) for s in successes.data]
        return ResultPage(found, successes.has_next)

    def read_configs(self, body: bytes) -> ConfigPage:
        page = contract.ConfigList.model_validate_json(body)
        return ConfigPage(page.data, page.has_next)

    def read_problem(self, body: bytes) -> str:
        """The message of an error reply. Where this raises, the body itself is shown."""
        return contract.Problem.model_validate_json(body).message

    def moment(self, text: str) -> datetime:
        """A time of PLG's; one with no zone is in PLG_TIMEZONE."""
        moment = datetime.fromisoformat(text.strip().upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=self.timezone)


def require_int64(config_id: object) -> None:
    """A dialect is a team's own code, so what it read is checked before it is stored."""
    if type(config_id) is not int or not -(2**63) <= config_id < 2**63:
        raise ValueError(f"the config id {config_id!r} is not a 64-bit integer")


def load_dialect(settings: Settings) -> Dialect:
    if settings.plg_dialect is None:
        return Dialect.configured(settings)
    module, _, name = settings.plg_dialect.partition(":")
    # As Dagster does, so that a module beside `.env` serves the commands too.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        chosen = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise SyncError(
            f"PLG_DIALECT must be an importable module:Class; {settings.plg_dialect} gave"
            f" {type(error).__name__}: {error}."
        ) from None
    if not (isinstance(chosen, type) and issubclass(chosen, Dialect)):
        raise SyncError("PLG_DIALECT must name a subclass of plg_crawler_assets.plg_api.Dialect.")
    return chosen.configured(settings)
