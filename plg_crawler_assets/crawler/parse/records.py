"""Records: the fields that a source picks from a page, and numbers as shops print them."""

import re
from decimal import Decimal

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.sources.model import FieldRule, Recipe

_BREAKS = "br, p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6"
_NARROW = str.maketrans("０１２３４５６７８９，．－−", "0123456789,.--")
# A large unit multiplies all that stands before it, back to the last large one: 1億2千万.
_SMALL = {"百": 100, "千": 1000}
_LARGE = {"万": 10**4, "億": 10**8, "兆": 10**12, "k": 10**3, "K": 10**3, "M": 10**6}
_DIGITS = "[0-9]+(?:[,.][0-9]+)*"
_UNITS = "(?:[百千][万億兆]?|[万億兆])"
# A hyphen that follows a letter or a digit joins words, and is no minus sign.
_AMOUNT = re.compile(
    rf"((?<!\w)-[¥￥$]?)?((?:(?<![\w.])\.)?{_DIGITS}(?:{_UNITS}{_DIGITS})*"
    rf"(?:{_UNITS}|[kKM](?![A-Za-z]))?)"
)
_PART = re.compile("([0-9,.]+)([百千]?)([^0-9,.]?)")
_PLAIN = re.compile(r"([0-9]{1,3}(,[0-9]{3}){1,5}|[0-9]{0,18})(\.[0-9]{1,18})?")
_ONE_OR_TWO = re.compile(r"[0-9]{1,3}(,?\s|['’])[0-9]{3}(?![0-9])")


def read_records(page: Page, recipe: Recipe) -> list[Fields]:
    """One for each match of `items`; with no `items`, one for the page."""
    fields = recipe.fields.items()
    return [{name: _read(item, rule) for name, rule in fields} for item in _items(page, recipe)]


def text_of_items(page: Page, recipe: Recipe) -> str:
    return "".join(item.text() for item in _items(page, recipe))


def _items(page: Page, recipe: Recipe) -> list[LexborNode]:
    # An element that matches two selectors of a list is returned twice.
    return list({node.mem_id: node for node in page.tree.css(recipe.items or "html")}.values())


def _read(item: LexborNode, rule: FieldRule) -> str | int | float | None:
    node = _find(item, rule.css) if rule.css else item
    if node is None:
        return None
    text = _attribute(node, rule.attribute.lower()) if rule.attribute else _text(node)
    return read_number(text) if text is not None and rule.kind == "number" else text


def _find(item: LexborNode, css: str) -> LexborNode | None:
    """The first match inside the item, as in a browser; failing that, the item if it matches."""
    node = item.css_first(css)
    if node is None or node.mem_id != item.mem_id:
        return node
    return next((each for each in item.css(css) if each.mem_id != item.mem_id), item)


def _attribute(node: LexborNode, name: str) -> str | None:
    """A bare one, such as `disabled`, is empty text, and so differs from an absent one."""
    return (node.attrs.get(name) or "") if name in node.attrs else None


def _text(node: LexborNode) -> str:
    """Lines and cells are set apart, while `1,<b>980</b>` stays in one piece."""
    for block in node.css(_BREAKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return " ".join(node.text().split())


def read_number(text: str) -> int | float | None:
    """The first number in `text`. None if there is none, or it could be read in two ways."""
    text = text.translate(_NARROW)
    found = _AMOUNT.search(text)
    if found is None or _ONE_OR_TWO.match(text, found.start(2)):
        return None
    total = group = Decimal(0)
    for digits, small, large in _PART.findall(found[2]):
        if not _PLAIN.fullmatch(digits):
            return None
        group += Decimal(digits.replace(",", "")) * _SMALL.get(small, 1)
        if large:
            total, group = total + group * _LARGE[large], Decimal(0)
    total = -(total + group) if found[1] else total + group
    return int(total) if total == int(total) else float(total)
