"""python -m benchmarks.extraction FOLDER [--rounds N] [--misses]

Scores `auto` and the readers of prices and ratings on public data, with extruct beside `auto`.
docs/reference/accuracy.md says where the data is from, and what FOLDER holds.
"""

import argparse
import gzip
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.measure import HERE, rival_python
from plg_crawler_assets.crawler.parse.numbers import read_number, read_price, read_rating
from plg_crawler_assets.crawler.parse.page import Page, PageError
from plg_crawler_assets.crawler.parse.product.auto import read_product

RIVAL = ("extruct==0.18.0", "price-parser==0.5.1")
TARGET = 3
SCORED = ("price", "sku", "availability")

Found = list[dict[str, Any]]


def ours(files: list[Path]) -> tuple[Found, float]:
    """From bytes in memory to fields, in CPU seconds. No page is told its address."""
    bodies, found = [gzip.decompress(file.read_bytes()) for file in files], []
    started = time.process_time()
    for body in bodies:
        try:
            found.append(read_product(Page("about:blank", "text/html; charset=utf-8", body)))
        except PageError:
            found.append({})
    return found, time.process_time() - started


def extruct(files: list[Path], syntaxes: str) -> tuple[Found, float]:
    command = [rival_python("extruct", *RIVAL), HERE / "extruct_products.py", syntaxes, *files]
    reply = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return reply["found"], reply["seconds"]


def score(found: Found, labels: Found, field: str, show_misses: bool) -> str:
    """A value is right if it is among the page's labels. A wrong one is also a miss."""
    right = given = wanted = 0
    for page, labelled in zip(found, labels, strict=True):
        value, allowed = page.get(field), labelled.get(field, [])
        is_right = value in (list(map(float, allowed)) if field == "price" else allowed)
        right, given, wanted = right + is_right, given + (value is not None), wanted + bool(allowed)
        if show_misses and not is_right and (allowed or value is not None):
            print(f"  {field} {value!r}, not {allowed}: {labelled['url']}")
    f1 = 2 * right / max(given + wanted, 1)
    return f"{f1:.3f} | {right / max(given, 1):.3f} | {right / max(wanted, 1):.3f}"


def pages(folder: Path, rounds: int, show_misses: bool) -> None:
    truth = json.loads((folder / "ground-truth.json").read_text(encoding="utf-8"))
    files = [folder / "html" / f"{name}.html.gz" for name in truth]
    runs = [{"auto": ours(files), "extruct": extruct(files, "same")} for _ in range(rounds)]
    print(f"| {len(files)} product pages | | F1 | precision | recall |\n|---|---|---|---|---|")
    for field in SCORED:
        for name, (found, _) in runs[0].items():
            figures = score(found, list(truth.values()), field, show_misses and name == "auto")
            print(f"| {field} | {name} | {figures} |")
    rate = {name: len(files) / min(run[name][1] for run in runs) for name in runs[0]}
    rate["extruct, all syntaxes"] = len(files) / extruct(files, "all")[1]
    print(f"\n| | pages a CPU second | auto against it (target {TARGET}) |\n|---|---|---|")
    for name, speed in rate.items():
        print(f"| {name} | {speed:.1f} | {rate['auto'] / speed:.1f} |")
    print()


def strings(file: Path, kind: str, read: Callable[[str], Any], show_misses: bool) -> None:
    cases = [json.loads(line) for line in file.read_bytes().splitlines()]
    missed = [(case, value) for case in cases if (value := read(case["text"])) != case["value"]]
    wrong = [(case, value) for case, value in missed if value is not None]
    right = 1 - len(missed) / len(cases)
    print(f"| {len(cases)} in {file.name} | {kind} | {right:.1%} | {len(wrong) / len(cases):.1%} |")
    for case, value in wrong if show_misses else ():
        print(f"  {value!r}, not {case['value']!r}: {case['text']!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--misses", action="store_true", help="list the values that are not right")
    options = parser.parse_args()
    folder = options.folder.resolve()
    pages(folder / "product-pages", options.rounds, options.misses)
    print("| Strings | as | right | wrong |\n|---|---|---|---|")
    strings(folder / "prices.jsonl", "price", read_price, options.misses)
    strings(folder / "prices.jsonl", "number", read_number, options.misses)
    strings(folder / "ratings.jsonl", "rating", read_rating, options.misses)


if __name__ == "__main__":
    main()
