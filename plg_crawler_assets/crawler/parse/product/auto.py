"""A product's fields, from whichever part of its page tells each best."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.parse.page import Page, PageError
from plg_crawler_assets.crawler.parse.product.amazon import from_amazon
from plg_crawler_assets.crawler.parse.product.embedded import from_embedded_json, product_id
from plg_crawler_assets.crawler.parse.product.facts import (
    Availability,
    Facts,
    Offer,
    currency_code,
    likeness,
    text_value,
)
from plg_crawler_assets.crawler.parse.product.layout import Layout
from plg_crawler_assets.crawler.parse.product.shown_details import Details
from plg_crawler_assets.crawler.parse.product.shown_prices import Shown, shown_prices
from plg_crawler_assets.crawler.parse.product.structured import (
    from_json_ld,
    from_microdata,
    from_open_graph,
)

T = TypeVar("T")

# Under this, an amount is too far from the heading, or too little like a price, to be believed.
_LEAST_SCORE = -6.5
_TAX_RATES = (5.5, 7, 7.7, 8, 8.1, 10, 15, 16, 18, 19, 20, 21, 22, 23, 24, 25, 25.5, 27)
_COUNTRY_OF_LANGUAGE = {"ja": "JP", "sv": "SE", "da": "DK", "nb": "NO", "no": "NO", "ru": "RU"}


class NoProductError(PageError):
    pass


def read_product(page: Page, locale: str | None = None) -> Fields:
    """Raises NoProductError. `locale` is the source's own, if it has one."""
    address = _address(page)
    is_another_shop = "//" in address and "amazon." not in address
    facts = None if is_another_shop else from_amazon(page, address or page.url, locale)
    facts = facts or _Reading(page, address, locale).facts()
    offer = facts.offers[0] if facts.offers else None
    countries = _countries(address if "//" in address else page.url, locale, page.language)
    return {
        "name": facts.name,
        "price": offer.price if offer else None,
        "currency": currency_code(offer.currency, countries) if offer else None,
        "availability": facts.availability,
        "sku": facts.sku,
        "gtin": facts.gtin,
        "brand": facts.brand,
        "rating": facts.rating,
        "review_count": facts.review_count,
        "price_source": facts.source if offer else None,
    }


class _Reading:
    """Each part of the page is read once, and only if a field needs it."""

    def __init__(self, page: Page, address: str, locale: str | None) -> None:
        self._page, self._address, self._locale = page, address, locale
        self._faults: list[str] = []
        titles = [page.meta.get("og:title", ""), page.title()]
        title = titles[0] or titles[1]
        self._layout = Layout(page, titles)
        self._details = Details(page, self._layout)
        self._title = self._layout.name or title
        both = f"{self._title} {title}" if self._title not in title else title
        found = (
            from_json_ld(page, both, self._faults),
            from_microdata(page, self._layout, both, locale),
            from_open_graph(page.meta),
        )
        self._stated = [each for each in found if each and not self._is_another(each, both)]

    def facts(self) -> Facts:
        source, offer = self._price()
        details, stated = self._details, self._stated
        if not offer and not self._is_a_product_without_a_price():
            why = f" that can be read: {self._faults[0]}" if self._faults else ""
            raise NoProductError(f"the page holds no product{why}")
        if source == "embedded-json" and self._embedded:
            stated = [*stated, self._embedded]
        reviews = _first(each.review_count for each in stated)
        gtin = _first(each.gtin for each in stated) or details.gtin()
        return Facts(
            source,
            name=_first(each.name for each in stated) or text_value(self._title),
            offers=[offer] if offer else [],
            availability=self._availability(stated) or ("InStock" if offer else None),
            sku=self._sku(stated) or gtin,
            gtin=gtin,
            brand=_first(each.brand for each in stated) or details.brand(),
            rating=_first(each.rating for each in stated) or details.rating(),
            review_count=details.review_count() if reviews is None else reviews,
        )

    @cached_property
    def _embedded(self) -> Facts | None:
        return from_embedded_json(self._page, self._title, self._faults)

    @cached_property
    def _shown(self) -> list[Shown]:
        return shown_prices(self._layout, self._locale)

    @cached_property
    def _current(self) -> list[Shown]:
        return _believed(self._shown)

    def _price(self) -> tuple[str, Offer | None]:
        """What the page states for programs, unless what it shows proves that wrong."""
        priced = [each for each in self._stated if each.offers]
        glance = shown_prices(self._layout, self._locale, at_a_glance=True) if priced else []
        if confirmed := _as_shown(priced, _believed(glance)[:1]):
            return confirmed
        best = self._current[0] if self._current else None
        # A price before tax is only a footnote where it follows the price.
        main = [n for n in self._current if best and (n.place <= best.place or not n.lacks_tax)]
        if confirmed := _as_shown(priced, main):
            return confirmed
        for facts in priced:
            if offer := self._unless_disproved(facts.offers):
                return facts.source, offer
        embedded = [self._embedded] if self._embedded else []
        # Scripts also hold prices before tax, in cents, or in the shop's home currency.
        if confirmed := _as_shown(embedded, self._current[:1]):
            return confirmed
        if embedded and best is None:
            return embedded[0].source, self._unless_disproved(embedded[0].offers)
        best = best or self._only_list_price()
        if best is None or not self._is_for_sale(best):
            return "page", None
        stated = _first(offer.currency for facts in self._stated for offer in facts.offers)
        return "page", Offer(best.price, currency_code(best.sign, []) or stated or best.sign)

    def _only_list_price(self) -> Shown | None:
        """What can be bought, and has a list price and no other, sells at that."""
        plain = [each for each in self._shown if each.is_plain]
        if len({each.price for each in plain}) != 1 or self._details.availability != "InStock":
            return None
        return plain[0] if plain[0].is_list_price and not plain[0].is_old else None

    def _unless_disproved(self, offers: list[Offer]) -> Offer | None:
        """The first in stock, unless the page shows it struck out, or shows what it stands for."""
        old = {
            each.price
            for each in self._shown
            for now in self._current[:1]
            if not each.is_current and each.price > now.price and abs(each.place - now.place) < 10
        }
        offers = [each for each in offers if each.price not in old]
        offer = min(offers, key=lambda each: each.availability == "OutOfStock", default=None)
        return None if offer and self._current and _stands_for(offer, self._current[0]) else offer

    def _is_another(self, facts: Facts, title: str) -> bool:
        """Whether both its name and its price differ from those that the page plainly shows."""
        name = self._layout.name
        if not (name and facts.name) or likeness(facts.name, title) > 0.4:
            return False
        if likeness(name, facts.name) > 0.4 or not any(each.is_plain for each in self._current):
            return False
        return _as_shown([facts], self._current) is None

    def _availability(self, stated: list[Facts]) -> Availability | None:
        state = _first(each.availability for each in stated)
        # A single offer on a page of several sizes is only that of the first.
        is_single = all(len(each.offers) <= 1 for each in stated)
        if state == "OutOfStock" and is_single and self._details.offers_a_choice():
            return "InStock"
        return state or self._details.availability

    def _is_for_sale(self, price: Shown) -> bool:
        """An article may name an amount too."""
        if self._details.availability == "OutOfStock":
            return price.is_plain
        is_a_shop = self._stated or self._details.availability or self._details.code("sku")
        return bool(is_a_shop or self._embedded or (price.is_plain and self._layout.heading))

    def _is_a_product_without_a_price(self) -> bool:
        if any(each.name or each.availability for each in self._stated):
            return True
        state = self._details.availability if self._layout.heading else None
        return state == "OutOfStock" or bool(state and (self._stated or self._details.code("sku")))

    def _sku(self, stated: list[Facts]) -> str | None:
        """The code that a buyer can see and quote comes before one that only programs see."""
        details, code = self._details, _first(each.sku for each in stated)
        if code:
            return details.as_printed(code) or details.code("sku") or code
        return (
            details.code("sku")
            or details.unlabelled_sku()
            or details.code("code")
            or _first(each.product_id for each in stated)
            or (self._embedded.sku if self._embedded else None)
            or product_id(self._page, self._address)
            or details.code("model")
        )


def _believed(shown: list[Shown]) -> list[Shown]:
    return [each for each in shown if each.is_current and each.score > _LEAST_SCORE]


def _stands_for(offer: Offer, shown: Shown) -> bool:
    """Whether it is the shown price in another form."""
    # Its decimal mark has slipped: it is in cents, or has a point between its thousands.
    if round(offer.price / shown.price, 6) in (100, 0.001):
        return True
    if not shown.is_plain:
        return False
    stated, seen = currency_code(offer.currency, []), currency_code(shown.sign, [])
    is_converted = bool(stated and seen and stated != seen) and shown.is_named_a_price
    is_in_range = offer.price < shown.price <= (offer.highest or 0)
    # These two are shown without tax, and there 80 beside 100 is a discount.
    rates = () if stated in ("USD", "CAD") else _TAX_RATES
    rounding = 1 if stated == "JPY" else 0.011
    lacks_tax = any(abs(offer.price * (1 + n / 100) - shown.price) < rounding for n in rates)
    return is_converted or is_in_range or lacks_tax


def _as_shown(stated: list[Facts], shown: list[Shown]) -> tuple[str, Offer] | None:
    """Of the offers of several variants, sellers or sources, the one most plainly shown."""
    for each in shown:
        for facts in stated:
            for offer in facts.offers:
                if abs(offer.price - each.price) < 0.0051:  # it may have parts of a cent
                    return facts.source, Offer(each.price, offer.currency or each.sign)
    return None


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _address(page: Page) -> str:
    """Where the page says that it lives, if it does. A saved one has no other address."""
    link = page.tree.css_first("link[rel=canonical]")
    return ((link.attrs.get("href") if link else None) or page.meta.get("og:url", ""))[:2000]


def _countries(address: str, locale: str | None, language: str | None) -> list[str]:
    """Where the shop may be, the best evidence first. Many a template says `en-US` anywhere."""

    def country(tag: str | None) -> str:
        parts = re.split("[-_]", tag or "")
        return parts[-1] if len(parts) > 1 else _COUNTRY_OF_LANGUAGE.get(parts[0].lower(), "")

    domain = re.match(r"https?://[^/]*\.([a-z]{2})(?:[:/]|$)", address)
    return [
        each.upper() for each in (country(locale), domain[1] if domain else "", country(language))
    ]
