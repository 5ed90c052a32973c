import re
from datetime import timedelta
from urllib.parse import unquote
from xml.etree import ElementTree

from plg_crawler_assets.contract_views import Change, JobHistory, LatestRun
from plg_crawler_assets.crawler.changes import differences
from plg_crawler_assets.defs.metadata import of_chart
from plg_crawler_assets.domain.data_types import PRODUCT, REVIEWS, SEARCH_QUERY
from plg_crawler_assets.operations.charts import WIDTH, charts_of
from plg_crawler_assets.operations.drawing import in_characters
from plg_crawler_assets_tests.crawler.samples import START

DAY = timedelta(days=1)
FAILED, MISSED = "failed", "missed"


def charts(*days, data_type=PRODUCT, is_list=False):
    """Each day is a run's items, FAILED or MISSED. It is the end of the last day."""
    origin = {"job_id": 1, "reference": "r", "data_type": "t", "mall_id": 1, "target": {"k": "茶"}}
    runs, changes, last = [], [], None
    for number, items in enumerate(days):
        at = START + number * DAY
        if items != MISSED:
            outcome = FAILED if items == FAILED else "succeeded"
            runs.append({"finished_at": at, "outcome": outcome, "reason": None})
        if items not in (FAILED, MISSED):
            found = differences(last[1], items, None, is_list) if last else ()
            changes += [Change(id=1, crawled_at=at, **origin, **each._asdict()) for each in found]
            last = at, items
    items = [{"url": "u", "fields": fields} for fields in last[1]]
    history = JobHistory(
        data_type="t",
        next_run_at=None,
        wait_seconds=DAY.total_seconds(),
        runs=runs[::-1],
        changes=changes[::-1],
        compared_since=START,
        latest=LatestRun(
            **origin, crawled_at=last[0], is_list=is_list, key_field=None, items=items
        ),
    )
    return charts_of(history, data_type, 3, START + len(days) * DAY)


def priced(*prices):
    return (each if each in (FAILED, MISSED) else [{"price": each}] for each in prices)


def levels(chart, days):
    """For each day, the line that holds the curve late in that day, from the top; None in a gap."""
    plot = [line.partition("┤")[2].ljust(WIDTH) for line in in_characters(chart) if "┤" in line]
    columns = (WIDTH * (day + 1) // days - 2 for day in range(days))
    return [next((n for n, line in enumerate(plot) if line[at] != " "), None) for at in columns]


def test_a_price_is_drawn_between_its_highest_and_lowest():
    [chart] = charts(*priced(1600, 1000, 1300, 1300))
    assert levels(chart, 4) == [0, 6, 3, 3]
    assert [line.split()[0] for line in (in_characters(chart)[0], in_characters(chart)[6])] == [
        "1,600",
        "1,000",
    ]
    assert (chart.title, "x" in "".join(in_characters(chart))) == ("price of 茶", False)


def test_a_failed_run_a_null_and_a_missed_run_are_each_a_gap():
    [chart] = charts(*priced(2, FAILED, 2, None, 1, MISSED, 1, MISSED))
    assert levels(chart, 8) == [0, None, 0, None, 6, None, 6, None]
    assert in_characters(chart)[-1].strip() == "x: no data"


def test_one_failure_among_many_runs_still_shows():
    [chart] = charts(*priced(*[5] * 60, FAILED, *[5] * 59))
    assert in_characters(chart)[1].count("x") == 1


def test_the_first_rank_is_at_the_top_and_an_item_outside_the_list_has_a_gap():
    a, b, c = ({"code": code} for code in "abc")
    days = [a, b, c], [c, a, b], [a, b], [a, b, c]
    first, *_ = charts(*days, data_type=SEARCH_QUERY, is_list=True)
    assert (first.title, levels(first, 4)) == ("rank of c in 茶", [2, 0, None, 2])
    assert charts(*days, data_type=REVIEWS, is_list=True) == []


def test_a_product_that_an_api_gives_as_a_list_has_its_price_drawn():
    days = ([{"code": "a", "name": "抹茶\n\x1b[2J", "price": price}] for price in (2, 1))
    [chart] = charts(*days, is_list=True)
    assert (chart.title, levels(chart, 2)) == ("price of 抹茶  [2J", [0, 6])


def test_a_short_dip_among_many_runs_still_shows():
    [chart] = charts(*priced(*[5] * 60, 1, *[5] * 59))
    assert chart.values.count(1) == 1


def picture(chart):
    """Its paths, and its words."""
    address = re.fullmatch(
        r"    .*\n\n!\[chart]\(<data:image/svg\+xml,([^<>]*)>\)", of_chart(chart).value
    )
    parts = ElementTree.fromstring(unquote(address[1]))
    return [each.get("d") for each in parts if each.get("d")], [*parts.itertext()]


def test_the_picture_lifts_the_pen_over_a_gap_and_shades_it():
    [chart] = charts(*priced(1600, FAILED, 1000, 1300))
    paths, words = picture(chart)
    assert paths == ["M96 0h96v112H96", "M0 8h96M192 104h96V56h96"]
    assert (words[:2], words[-1]) == (["1,600", "1,000"], "red: no data")


def test_a_busy_picture_is_small_enough_for_dagster_to_show_unfolded():
    days = [[{"name": "茶" * 99, "price": 100_000 + day * 37 % 101}] for day in range(119)]
    [chart] = charts(*days[:50], FAILED, *days[50:])
    assert len(of_chart(chart).value) < 1000
