"""Whether a crawl got what it came for. No I/O."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.sources.model import Recipe
from plg_crawler_assets.crawler.sources.plan import Plan
from plg_crawler_assets.crawler.urls import host_of

_CODE = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])[A-Za-z0-9]{4,}")
# A whole segment that is a number or a code, and not a version such as `v2`.
_ID = re.compile(rf"[0-9]+|{_CODE.pattern}")
_SAME_FOR_ALL = re.compile(r"index\..*|.*\.(php|aspx?|jsp|cgi|do)", re.IGNORECASE)
# In any case, a shorter one would be found among a page's tags.
_CASELESS_LENGTH = 7


def missing_fields(recipe: Recipe, records: Sequence[Fields]) -> str | None:
    """What most of one page's records lack. A constant is no sign that the page was read."""
    if not any(value in (None, "") for record in records for value in record.values()):
        return None
    rules = recipe.fields
    picked = [name for name in records[0] if name not in rules or rules[name].value is None]
    # A bare attribute reads as empty text; an empty element is one that a script was to fill.
    bare = {name for name in picked if name in rules and rules[name].attribute}

    def lacks(record: Fields, name: str) -> bool:
        return record[name] is None or (record[name] == "" and name not in bare)

    def most(count: int, what: str) -> str | None:
        where = f" in {count:,} of {len(records):,} items" if recipe.items else ""
        return f"{what}{where}" if 2 * count > len(records) else None

    required = [name for name in picked if name in rules and rules[name].required]
    if picked:
        empty = sum(all(lacks(record, name) for name in picked) for record in records)
        if problem := most(empty, f"every field is null ({', '.join(picked)[:200]})"):
            return problem
    absent = [[name for name in required if record[name] in (None, "")] for record in records]
    names = [name for name in required if any(name in each for each in absent)]
    what = f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} required but null"
    return most(sum(map(bool, absent)), what)


def lost_identifier(plan: Plan, url: str, html: str) -> str | None:
    """The product's identifier, if its start URL redirected to a page that has it nowhere."""
    wanted = _in_address(plan.start_url, url) if plan.is_address else _in_template(plan)
    parts = urlsplit(url)
    place = unquote(f"{parts.path}?{parts.query}")
    for identifier in wanted:
        pattern = _as_a_whole(identifier)
        in_html = re.IGNORECASE if len(identifier) >= _CASELESS_LENGTH else re.NOFLAG
        if re.search(pattern, place, re.IGNORECASE) or re.search(pattern, html, in_html):
            return None
    return wanted[0] if wanted else None


def _in_template(plan: Plan) -> list[str]:
    path = urlsplit(plan.template or "").path
    if "{input}" not in path and "{item}" not in path:
        return []
    code = plan.values["input"]
    return [code.partition(":")[2] or code if plan.values["input_type"] == "rakuten_id" else code]


def _in_address(address: str, led_to: str) -> list[str]:
    """Its longest code and its last segment. A short link, which leaves its host, has neither."""
    if host_of(address).removeprefix("www.") != host_of(led_to).removeprefix("www."):
        return []
    segments = _segments(address)
    if swapped := _swapped_code(segments, _segments(led_to)):
        return [swapped]
    found = sorted(_CODE.findall(" ".join(segments)), key=len)[-1:]
    if len(segments) > 1 and not _SAME_FOR_ALL.fullmatch(segments[-1]):
        found.append(_stem(segments[-1]))
    return found


def _swapped_code(asked: list[str], reached: list[str]) -> str | None:
    """As in `/item/12/reviews` and `/item/13/reviews`, where what they share names no product."""
    if len(asked) != len(reached):
        return None
    pairs = zip(map(_stem, asked), map(_stem, reached), strict=True)
    swapped = [
        old for old, new in pairs if old != new and _ID.fullmatch(old) and _ID.fullmatch(new)
    ]
    if not swapped:
        return None
    # A product keeps its code when its category, which stands before it, gets a new number.
    moved = _ID.fullmatch(last := _stem(asked[-1])) and last == _stem(reached[-1])
    return None if moved else swapped[-1]


def _segments(url: str) -> list[str]:
    return [unquote(each) for each in urlsplit(url).path.split("/") if each]


def _stem(segment: str) -> str:
    return re.sub(r"(?<=.)\.html?$", "", segment)


def _as_a_whole(identifier: str) -> str:
    """A number may gain or lose leading zeros, as a UPC does, and letters may touch it."""
    if identifier.isascii() and identifier.isdigit():
        return rf"(?<![0-9])0*{identifier.lstrip('0') or 0}(?![0-9])"
    return rf"(?<![A-Za-z0-9]){re.escape(identifier)}(?![A-Za-z0-9])"
