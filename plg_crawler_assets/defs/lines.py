"""The three lines of work. Each stores a set in one asset, and acts on it in the next."""

from dataclasses import dataclass

from plg_crawler_assets.domain.enums import Operation


@dataclass(frozen=True)
class Line:
    operation: Operation
    job: str
    purpose: str
    set_asset: str
    set_description: str
    act_asset: str
    act_description: str


_CREATE = Line(
    Operation.CREATE,
    job="create_configs",
    purpose="Give each new row a crawl config.",
    set_asset="pending_create",
    set_description="Rows that need a config. Storing the set changes no row and sends nothing.",
    act_asset="created_configs",
    act_description="Sends the stored creates to PLG, and writes each config's id to its row.",
)
_UPDATE = Line(
    Operation.UPDATE,
    job="update_configs",
    purpose="Bring each config up to date with its row.",
    set_asset="pending_update",
    set_description="Rows whose config is out of date. Storing the set changes no row or config.",
    act_asset="updated_configs",
    act_description="Sends the stored updates to PLG, and pauses the configs of deleted rows.",
)
_PULL = Line(
    Operation.PULL,
    job="sync_failed_crawls",
    purpose="Mark the rows whose crawl failed.",
    set_asset="failed_crawls",
    set_description="Failures pulled from PLG and not yet applied. Pulling changes no row.",
    act_asset="crawl_errors",
    act_description="Sets crawl_status to Error on the rows of the stored failures.",
)
LINES = {line.operation: line for line in (_CREATE, _UPDATE, _PULL)}
