"""The product as a page describes it for search engines: JSON-LD, microdata and Open Graph."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.parse.fields import price_text
from plg_crawler_assets.crawler.parse.numbers import Number, read_price
from plg_crawler_assets.crawler.parse.page import Page, PageError, load_json
from plg_crawler_assets.crawler.parse.product.facts import (
    Facts,
    Offer,
    any_in_stock,
    availability_value,
    count_value,
    gtin_value,
    likeness,
    price_value,
    rating_value,
    sign_in,
    text_value,
)
from plg_crawler_assets.crawler.parse.product.layout import Layout, ancestors, is_struck

# A schema.org thing, with its keys in lower case, since shops spell them freely.
Thing = dict[str, Any]

_MOST_THINGS = 500
_MOST_PROPERTIES = 3000
_PRODUCT = re.compile(r"\b(?:(?:individual|some)?product(?:group|model|s)?|vehicle|car)\b")
# These are products only where they are on offer.
_WORK = re.compile(r"\b(?:book|movie|musicalbum|videogame|softwareapplication)\b")
_HOLDERS = ("@graph", "mainentity", "mainentityofpage", "about", "object", "itemoffered")
_NOT_THE_PRICE = re.compile("list|strikethrough|msrp|srp|regular|installment|downpayment", re.I)
_USED = re.compile("used|refurbished", re.I)
_GTINS = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn", "ean")
_TRAILING_COMMA = re.compile(r",\s*(?=[}\]])")
# A quotation mark that neither opens a string nor closes one, as in `"55" screen"`.
_INNER_QUOTE = re.compile(r"""(?<![\\\s{\[,:])( ?)"(?!\s*[,:}\]])""")
_ALIKE = 0.6


def from_json_ld(page: Page, title: str, faults: list[str]) -> Facts | None:
    """`faults` gains the reason for each script that cannot be read."""
    things: list[Thing] = []
    for text in page.json_ld[:_MOST_THINGS]:
        try:
            things += _with_held(_load(text), depth=3) if text.strip() else []
        except PageError as error:
            faults.append(str(error))
        if len(things) > _MOST_THINGS:
            break
    by_id = {each["@id"]: each for each in things if isinstance(each.get("@id"), str)}
    products = [_resolved(each, by_id) for each in things[:_MOST_THINGS] if _is_product(each)]
    return _main_product("json-ld", products, title, page.url)


def from_microdata(page: Page, layout: Layout, title: str, locale: str | None) -> Facts | None:
    scopes: dict[int, Thing] = {}
    products: list[tuple[LexborNode, Thing]] = []
    loose: Thing = {}
    marked = page.tree.css(":is([itemprop], [itemscope])")
    for node in marked[:_MOST_PROPERTIES]:
        attrs = node.attributes
        names = (attrs.get("itemprop") or "").lower().replace("@", "").split()[:5]
        value: Any = None
        if "itemscope" in attrs or "itemtype" in attrs:
            value = scopes[node.mem_id] = {"@type": attrs.get("itemtype")}
            if _has_type(value, _PRODUCT, _WORK) and (not names or names[0] in _HOLDERS):
                products.append((node, value))
            elif not names and "offer" in str(value["@type"]).lower():
                names = ["offers"]
        elif names and names[0] not in ("description", "image", "reviewbody"):
            value = _property(node, names, locale)
        if names and value is not None:
            around = (scopes[each.mem_id] for each in ancestors(node) if each.mem_id in scopes)
            owner = next(around, loose)
            for name in names:
                owner.setdefault(name, []).append(value)
    if not products and len(loose.get("offers") or loose.get("price") or ()) == 1:
        return _main_product("microdata", [loose], title, page.url)
    # Unlike JSON-LD, it often marks up the products around the main one, and not that itself.
    own = [
        thing
        for node, thing in products[:50]
        if layout.holds_heading(node)
        or (
            likeness(text_value(thing.get("name")) or title, title) > _ALIKE
            and not layout.is_elsewhere(node)
        )
    ]
    if products and own and layout.holds_heading(products[0][0]) and own[0].get("offers"):
        own = own[:1]
    return _main_product("microdata", own, title, page.url)


def from_open_graph(meta: dict[str, str]) -> Facts | None:
    def first(*names: str) -> str | None:
        keys = (prefix + name for name in names for prefix in ("product:", "og:", "og:product:"))
        return next((meta[key] for key in keys if meta.get(key)), None)

    currency = text_value(first("sale_price:currency", "price:currency"))
    written = (first("sale_price:amount"), first("price:amount", "price") or "")
    prices = [price_value(each, currency) for each in written]
    currency = currency or sign_in((written[1] or "")[:200])
    if not any(prices) and not re.search(r"product(?!\.group)", meta.get("og:type", "").lower()):
        return None
    return Facts(
        "open-graph",
        offers=[Offer(price, currency) for price in prices if price][:1],
        availability=availability_value(first("availability")),
        product_id=text_value(first("retailer_item_id", "sku", "retailer_part_no")),
        gtin=gtin_value(first("ean", "upc", "gtin", "isbn")),
        brand=text_value(first("brand")),
    )


def _load(text: str) -> Any:
    try:
        return load_json(text)
    except PageError:
        return load_json(_INNER_QUOTE.sub(r'\1\\"', _TRAILING_COMMA.sub("", text), count=1000))


def _things(value: Any) -> list[Thing]:
    found = []
    for each in value[:_MOST_THINGS] if isinstance(value, list) else [value]:
        nested = each[:_MOST_THINGS] if isinstance(each, list) else [each]
        found += [{k.lower(): v for k, v in one.items()} for one in nested if isinstance(one, dict)]
        if len(found) >= _MOST_THINGS:
            break
    return found


def _with_held(value: Any, depth: int) -> Iterator[Thing]:
    """Lists and related products are not looked into."""
    for thing in _things(value):
        yield thing
        for key in _HOLDERS if depth else ():
            for held in _with_held(thing.get(key), depth - 1):
                yield {"offers": thing, **held} if key == "itemoffered" else held


def _resolved(product: Thing, by_id: dict[str, Thing]) -> Thing:
    """With each reference, such as `{"@id": "#offer"}`, replaced by what it names."""

    def named(thing: Thing) -> Thing:
        key = thing.get("@id")
        return by_id.get(key, thing) if len(thing) <= 2 and isinstance(key, str) else thing

    keys = ("offers", "brand", "aggregaterating")
    found = {key: [named(each) for each in _things(product.get(key))] for key in keys}
    return product | {key: things for key, things in found.items() if things}


def _has_type(thing: Thing, *kinds: re.Pattern[str]) -> bool:
    written = thing.get("@type")
    names = written[:10] if isinstance(written, list) else [written]
    text = " ".join(name[:200] for name in names if isinstance(name, str)).lower()
    return any(kind.search(text) for kind in kinds)


def _is_product(thing: Thing) -> bool:
    return _has_type(thing, _PRODUCT) or ("offers" in thing and _has_type(thing, _WORK))


def _property(node: LexborNode, names: list[str], locale: str | None) -> Any:
    attrs = node.attrs
    is_price = names[0] in ("price", "lowprice")
    if is_price and is_struck(node):
        return None
    written = attrs.get("content") or attrs.get("value")
    if written or node.tag in ("meta", "link") or names[0] == "url":
        return written or attrs.get("href")
    if is_price and _text(node):
        text = price_text(node)
        return {"value": read_price(text, locale), "currency": sign_in(text[:200])}
    return attrs.get("href") if names[0] == "availability" and "href" in attrs else _text(node)


def _text(node: LexborNode) -> str | None:
    """None for an element that wraps a part of the page, whose text is no value."""
    pieces = []
    for count, each in enumerate(node.traverse(include_text=True)):
        if count > 40:
            return None
        pieces.append((each.text_content or "")[:2000])
    return "".join(pieces)


def _match(name: str | None, title: str) -> float:
    return max(likeness(name, title), likeness(title, name))


def _main_product(source: str, products: list[Thing], title: str, url: str) -> Facts | None:
    """The one that is named like the page. Shops split it in parts, or repeat it by variant."""
    if not products:
        return None
    names = [text_value(each.get("name")) for each in products]
    if len(set(filter(None, names))) > 1:
        best = max(names, key=lambda name: likeness(name, title) + likeness(title, name))
        on_offer = {name for each, name in zip(products, names, strict=True) if each.get("offers")}
        if _match(best, title) < _ALIKE or (len(set(names)) > 2 and likeness(best, title) < _ALIKE):
            if len(on_offer) != 1:
                return None
            best = on_offer.pop()
        products = [each for each, name in zip(products, names, strict=True) if name == best]
    variants = [each for one in products[:20] for each in _things(one.get("hasvariant"))]
    return _facts(source, (products + variants)[:_MOST_THINGS], url)


def _facts(source: str, parts: list[Thing], url: str) -> Facts:
    def first(things: list[Thing], *keys: str) -> Any:
        return next((each[key] for key in keys for each in things if each.get(key)), None)

    offers = list(islice((each for part in parts for each in _offers_of(part)), _MOST_THINGS))
    # An address with a query or a path of its own names one variant.
    offers = [each for each in offers if url and text_value(each.get("url")) == url] or offers
    new = [each for each in offers if not _says(each, "itemcondition", _USED)]
    ratings = _things(first(parts, "aggregaterating")) or parts
    only_offer = offers if len(offers) == 1 else []
    sku = first(parts[:1], "sku", "productgroupid") or first(parts + only_offer, "sku")
    return Facts(
        source,
        name=text_value(first(parts, "name")),
        offers=[found for one in new or offers for n in _by_price(one) if (found := _offer(n))],
        availability=any_in_stock(
            [availability_value(each.get("availability")) for each in offers or parts]
        ),
        sku=_without_label(text_value(sku)),
        product_id=_code(text_value(first(parts, "productid"))) or text_value(first(offers, "sku")),
        gtin=next(filter(None, (gtin_value(first(parts + only_offer, k)) for k in _GTINS)), None),
        brand=_without_label(text_value(first(parts, "brand", "manufacturer"))),
        rating=rating_value(_single(first(ratings, "ratingvalue"))),
        review_count=count_value(_single(first(ratings, "reviewcount", "ratingcount"))),
    )


def _without_label(text: str | None) -> str | None:
    """An element may hold `Brand: Acme`."""
    return text and text.rpartition(": ")[2]


def _code(product_id: str | None) -> str | None:
    """schema.org suggests the form `sku:123`, and shops add words after it."""
    found = re.match(r"(?:[a-z]+: ?)?(\S*\d\S*)", product_id or "", re.IGNORECASE)
    return found[1] if found else None


def _says(thing: Thing, key: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(text_value(thing.get(key)) or ""))


def _single(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _offers_of(product: Thing) -> Iterator[Thing]:
    for offer in _things(product.get("offers")) or ([product] if "price" in product else []):
        inner = _things(offer.get("offers"))
        yield from ({**offer, **each} for each in inner) if inner else [offer]


def _by_price(offer: Thing) -> list[Thing]:
    """Microdata may mark both the usual price and the reduced one."""
    prices = offer.get("price")
    has_two = isinstance(prices, list) and len(prices) == 2 and prices[0] != prices[1]
    return [offer | {"price": each} for each in offer["price"]] if has_two else [offer]


def _offer(offer: Thing) -> Offer | None:
    specified = [
        each
        for each in _things(offer.get("pricespecification"))
        if not any(_says(each, key, _NOT_THE_PRICE) for key in ("pricetype", "pricecomponenttype"))
        and "validformembertier" not in each
    ]
    for holder, key in (
        (offer, "price"),
        *((each, "price") for each in specified),
        (offer, "lowprice"),
    ):
        currency = text_value(holder.get("pricecurrency") or offer.get("pricecurrency"))
        price, sign = _amount(_single(holder.get(key)), currency)
        if price:
            state = availability_value(offer.get("availability"))
            return Offer(price, currency or sign, state, price_value(offer.get("highprice")))
    return None


def _amount(value: Any, currency: str | None) -> tuple[Number | None, str | None]:
    """Some shops put an object of their own where the number belongs."""
    if isinstance(value, dict):
        inner = value.get("sales") or value
        if isinstance(inner, dict):
            amount = inner.get("value") or inner.get("@value") or inner.get("amount")
            currency = currency or text_value(inner.get("currency"))
            return price_value(amount, currency), currency
    return price_value(value, currency), sign_in(value[:200]) if isinstance(value, str) else None
