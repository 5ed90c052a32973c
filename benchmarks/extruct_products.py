"""The rival in `benchmarks.extraction`: the first product that extruct finds in each file.

Its first argument is `same` for the three syntaxes that `auto` reads, or `all` for its default.
"""

import gzip
import json
import sys
import time
from pathlib import Path

import extruct
from price_parser import Price

SAME = ["json-ld", "microdata", "opengraph"]


def first(value):
    return value[0] if isinstance(value, list) and value else value


def product_of(body, syntaxes):
    data = extruct.extract(body, encoding="utf-8", syntaxes=syntaxes, uniform=True, errors="ignore")
    things = [each for name in SAME[:2] for each in data.get(name, [])]
    things += [held for each in things for held in each.get("@graph", [])]
    product = next((each for each in things if str(each.get("@type")).lower() == "product"), {})
    offer = first(product.get("offers"))
    offer = offer if isinstance(offer, dict) else {}
    tags = first(data.get("opengraph")) or {}
    price = first(offer.get("price") or offer.get("lowPrice"))
    price = price or tags.get("product:price:amount") or tags.get("og:price:amount")
    sku = first(product.get("sku"))
    return {
        "price": Price.fromstring(str(price)).amount_float if price else None,
        "sku": str(sku) if sku else None,
        "availability": "OutOfStock" if "OutOfStock" in str(offer) else "InStock",
    }


if __name__ == "__main__":
    bodies = [gzip.decompress(Path(name).read_bytes()) for name in sys.argv[2:]]
    syntaxes = SAME if sys.argv[1] == "same" else extruct.SYNTAXES
    product_of(bodies[0], syntaxes)  # what it loads on first use is not timed
    started = time.process_time()
    found = [product_of(body, syntaxes) for body in bodies]
    print(json.dumps({"found": found, "seconds": time.process_time() - started}))
