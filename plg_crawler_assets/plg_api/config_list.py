"""Reading the list of the configs that PLG holds."""

import re
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from plg_crawler_assets.contract import MAX_PAGE, ListedConfig
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.drift import Listed, NotAuditable, Owner
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import field_names
from plg_crawler_assets.plg_api.client import PlgClient, Session
from plg_crawler_assets.plg_api.lists import NoSuchList, pages

_CONFIGS = TypeAdapter(list[ListedConfig])


async def config_pages(session: Session, data_type: DataType) -> AsyncIterator[list[Listed]]:
    """Every page. Raises SyncError where the list cannot be read to its end.

    A config may come twice, since one that is added meanwhile can push it into the next page.
    """
    plg, highest = session.plg, None
    request = partial(plg.dialect.configs_request, data_type.name, MAX_PAGE)
    try:
        async for page in pages(session, request, partial(_read_page, plg, data_type)):
            last = max(config.config_id for config in page)
            if highest is not None and last <= highest:
                raise SyncError(
                    f"PLG's list of {data_type} configs repeated itself after the id {highest}, or"
                    " is not in order of id. It cannot be read to its end."
                )
            highest = last
            yield page
    except NoSuchList:
        raise NotAuditable(
            f"PLG at {plg.address} (PLG_API_URL) has no route that lists its configs, so it cannot"
            " be audited. Set PLG_RESEND_DAYS, to have each config sent again once in so many days."
        ) from None


def _read_page(plg: PlgClient, data_type: DataType, body: Any) -> tuple[list[Listed], bool]:
    configs, has_next = plg.dialect.read_configs(body)
    # The whole reference must match, since another console's prefix may begin with ours.
    prefix = re.escape(f"{plg.settings.plg_reference_prefix}:{data_type.name}:")
    ours, names = re.compile(prefix + "(0|-?[1-9][0-9]{0,18})"), field_names(data_type)

    def listed(config: ListedConfig) -> Listed:
        values = tuple(map(config.get, names))
        if not (reference := config.get("reference")):
            return Listed(config["id"], Owner.UNKNOWN, None, values)
        if (match := ours.fullmatch(reference)) and abs(row_id := int(match[1])) < 2**63:
            return Listed(config["id"], Owner.OURS, row_id, values)
        return Listed(config["id"], Owner.ANOTHER, None, values)

    # A dialect is a team's own code, so what it read is checked before it is compared.
    return list(map(listed, _CONFIGS.validate_python(configs))), has_next
