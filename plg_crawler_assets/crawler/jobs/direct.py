"""Jobs made for a source and a start URL, with no config behind them."""

from dataclasses import dataclass
from typing import ClassVar

from plg_crawler_assets.crawler.sources.model import Recipe, Source, Sources
from plg_crawler_assets.crawler.sources.plan import Plan, Target, plan_for
from plg_crawler_assets.crawler.sources.templates import TargetError
from plg_crawler_assets.crawler.urls import MAX_LENGTH, host_of, normalise

_PAGE_ALONE = Recipe.model_construct()


@dataclass(frozen=True, slots=True)
class DirectTarget:
    """With no data type, its runs stay out of the lists that the pipeline pulls."""

    data_type: ClassVar[None] = None

    mall_id: int
    values: dict[str, str]
    """`url`, and perhaps `read_as`: the data type whose selectors apply."""


AnyTarget = Target | DirectTarget


def direct_target(sources: Sources, name: str, url: str, read_as: str | None) -> DirectTarget:
    start_url = normalise(url)
    if start_url is None or len(start_url) > MAX_LENGTH:
        raise TargetError(f"url must be http:// or https://, of at most {MAX_LENGTH:,} characters")
    values = {"url": start_url} | ({"read_as": read_as} if read_as else {})
    return DirectTarget(source_named(sources, name).mall_id, values)


def source_named(sources: Sources, name: str) -> Source:
    by_name = {source.name: source for source in sources.sources}
    if name not in by_name:
        raise TargetError(f"the sources file has no such source; it has {', '.join(by_name)}")
    return by_name[name]


def plan_of(sources: Sources, target: AnyTarget) -> Plan:
    """Raises TargetError. Checked again at each run, since the sources may have changed."""
    if isinstance(target, Target):
        return plan_for(sources, target)
    source = sources.by_mall.get(target.mall_id)
    if source is None:
        raise TargetError(f"the sources file has no source with mall_id {target.mall_id}")
    url, read_as = target.values["url"], target.values.get("read_as")
    if host_of(url) not in source.named_hosts:
        raise TargetError(f"url is not on a host of {source.name}; add its host to extra_hosts")
    recipe = source.recipes.get(read_as) if read_as else _PAGE_ALONE
    if recipe is None:
        raise TargetError(f"the source {source.name} has no [sources.{read_as}]")
    return Plan(source, recipe, url)
