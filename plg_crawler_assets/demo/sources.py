"""The sources file that points the bundled crawler at the sample shop."""

from string import Template

_SOURCES = Template("""\
[schedules] # schedule_id = minutes between crawls
1 = 1440
2 = 60
3 = 1

[[sources]]
mall_id = 1
name = "sample_shop"
delay_seconds = 0.05 # fit for a shop on this machine; leave a real one at 1 or more

[sources.product]
url = "$shop/items/{input}"
urls.rakuten_id = "$shop/{shop}/{item}/"
fields.name = "h1"
fields.price = { css = ".price", as = "number" }

[sources.reviews]
url = "$shop/items/{input}/reviews"
urls.rakuten_id = "$shop/{shop}/{item}/reviews"
follow = "a[rel=next]"
items = ".review"
fields.stars = { css = ".stars", attribute = "data-value", as = "number" }
fields.text = ".text"

[sources.category_ranking_group]
url = "$shop/ranking/{category_id}"
follow = "a[rel=next]"
items = "li.product"
fields.code = { attribute = "data-code" }
fields.name = "a"
fields.price = { css = ".price", as = "number" }

[sources.sq_ranking_group]
url = "$shop/search?q={keyword}"
follow = "a[rel=next]"
items = "li.product"
fields.code = { attribute = "data-code" }
fields.name = "a"
fields.price = { css = ".price", as = "number" }
""")


def sample_sources(shop_port: int) -> str:
    return _SOURCES.substitute(shop=f"http://127.0.0.1:{shop_port}")
