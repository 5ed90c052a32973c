"""From a job's target to the crawl that the sources prescribe for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import cast

from plg_crawler_assets.contract import Config, InputType, target_keys
from plg_crawler_assets.crawler.models import AnyTarget, DirectTarget, Target
from plg_crawler_assets.crawler.sources.model import Recipe, Source, Sources
from plg_crawler_assets.crawler.sources.templates import TargetError, fill, named_origin
from plg_crawler_assets.crawler.urls import MAX_LENGTH, host_of, normalise, origin_of
from plg_crawler_assets.domain.data_types import DATA_TYPES

# A job whose schedule has left the file looks again after this, in case it is back.
LOST_SCHEDULE = timedelta(hours=1)

_NO_SELECTORS = Recipe.model_construct()
_TARGET_KEYS = {each.name: target_keys(each) for each in DATA_TYPES}


@dataclass(frozen=True, slots=True, repr=False)
class Plan:
    """Its URLs and values may hold secrets."""

    source: Source
    recipe: Recipe
    start_url: str
    template: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_address(self) -> bool:
        """Whether a product was given by its address."""
        return self.values.get("input_type") == "url"

    @property
    def slots_host(self) -> str:
        """Whose slots its job shares. Hosts that one template makes are one site, so they share."""
        host = host_of(self.start_url)
        return host if self.is_address or host in self.source.named_hosts else ""

    @property
    def has_pages(self) -> bool:
        return "{page}" in (self.template or "")

    def page_url(self, number: int) -> str:
        values = {**self.values, "page": str(number)}
        return fill(self.template or "", values, self.recipe.query_encoding)

    def own_origins(self) -> tuple[str, ...]:
        """Where its headers may go, each with a slash at its end. Never from https to http."""
        tables = self.source.recipes.values()
        origins = {named_origin(each) for table in tables for each in table.templates()}
        host = host_of(self.start_url)
        if self.template or (host in self.source.named_hosts and f"https://{host}/" not in origins):
            origins.add(f"{origin_of(self.start_url)}/")
        known = [each for each in origins if each]
        return (*known, *(each.replace("http:", "https:", 1) for each in known))


def target_of(data_type: str, config: Config) -> Target:
    given = {name: getattr(config, name) for name in _TARGET_KEYS[data_type]}
    values = {name: value for name, value in given.items() if value is not None}
    return Target(data_type, config.mall_id, values)


def plan_for(sources: Sources, target: Target) -> Plan:
    """Raises TargetError, with what the target or the sources lack."""
    source = _source_of(sources, target)
    recipe = _recipe_of(source, target.data_type)
    values, keys = dict(target.values), _TARGET_KEYS[target.data_type]
    for name in keys:
        if not values.get(name, "").strip():
            raise TargetError(f"{name} is missing or blank")
    input_type = cast(InputType | None, values.get("input_type"))
    if input_type == "url":
        return _plan_for_address(source, recipe, values)
    template = recipe.template_for(input_type)
    if template is None:
        raise TargetError(
            f"the source {source.name} has no {target.data_type} URL for {input_type}"
        )
    if "{shop}" in template or "{item}" in template:
        values["shop"], _, values["item"] = values[keys[0]].partition(":")
        if not (values["shop"] and values["item"]):
            raise TargetError("a rakuten_id has the form shop:item")
    values |= source.secrets.values | {"page": "1"}
    return Plan(source, recipe, fill(template, values, recipe.query_encoding), template, values)


def _plan_for_address(source: Source, recipe: Recipe, values: Mapping[str, str]) -> Plan:
    url = _start_url(values["input"], "input")
    if not source.any_host and (host := host_of(url)) not in source.named_hosts:
        raise TargetError(
            f"{host[:100]} is not a host of {source.name}; add it to extra_hosts, or set any_host"
        )
    return Plan(source, recipe, url, values=values)


def _start_url(text: str, name: str) -> str:
    url = normalise(text)
    if url is None or len(url) > MAX_LENGTH:
        raise TargetError(
            f"{name} must be http:// or https://, of at most {MAX_LENGTH:,} characters"
        )
    return url


def interval_of(sources: Sources, schedule_id: int | None) -> timedelta | None:
    """None for a single crawl."""
    if schedule_id is None:
        return None
    minutes = sources.schedules.get(schedule_id)
    return LOST_SCHEDULE if minutes is None else timedelta(minutes=minutes)


def check_schedule(sources: Sources, schedule_id: int | None) -> None:
    if schedule_id is not None and schedule_id not in sources.schedules:
        raise TargetError(f"the sources file has no schedule {schedule_id}")


def direct_target(sources: Sources, name: str, url: str, read_as: str | None) -> DirectTarget:
    values = {"url": _start_url(url, "url")} | ({"read_as": read_as} if read_as else {})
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
    source = _source_of(sources, target)
    url, read_as = target.values["url"], target.values.get("read_as")
    if host_of(url) not in source.named_hosts:
        raise TargetError(f"url is not on a host of {source.name}; add its host to extra_hosts")
    return Plan(source, _recipe_of(source, read_as) if read_as else _NO_SELECTORS, url)


def _source_of(sources: Sources, target: AnyTarget) -> Source:
    if target.mall_id not in sources.by_mall:
        raise TargetError(f"the sources file has no source with mall_id {target.mall_id}")
    return sources.by_mall[target.mall_id]


def _recipe_of(source: Source, data_type: str) -> Recipe:
    if data_type not in source.recipes:
        raise TargetError(f"the source {source.name} has no [sources.{data_type}]")
    return source.recipes[data_type]
