import gzip
import json
from pathlib import Path

import pytest

from plg_crawler_assets_tests.crawler.site import reply

PAGE = "<meta charset=Shift_JIS><h1>緑茶</h1><p class=price>１，９８０円"
CHECK = "<title>Just a moment...</title><p>One second"


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["cp932", "utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_page_is_read_however_it_was_saved(command, encoding, pack):
    Path("tea").write_bytes(pack(PAGE.encode(encoding)))
    done = command("extract", "tea")
    [found] = lines(done)
    assert (done.returncode, found["name"], found["price"]) == (0, "緑茶", 1980)


def test_each_page_gets_a_line_in_order_and_any_error_exits_1(command, site):
    site.pages |= {
        "/tea": "<h1>Tea\x1b[2J\u202e</h1><p>$12",
        "/check": CHECK,
        "/refused": reply(CHECK, status=403),
    }
    files = {
        "home": b"<h1>Welcome</h1>",
        "check": CHECK.encode(),
        "cut": gzip.compress(PAGE.encode())[:30],
        "huge": gzip.compress(b" " * 11 * 2**20, compresslevel=1),
        "deep": b"<div>" * 100_000,
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    causes = {
        "home": "the page holds no product (home)",
        "check": "blocked by Cloudflare",
        "cut": "the gzip file is damaged",
        "huge": "larger than 10 MiB",
        "deep": "nested too deeply (deep)",
        "absent": "cannot read the file",
        "ftp://shop.test/": "not a whole http",
        f"{site.url}/check": "blocked by Cloudflare",
    }
    done = command("extract", f"{site.url}/tea", *causes)
    tea, *errors = lines(done)
    assert (done.returncode, tea["name"], tea["price"]) == (1, "Tea\x1b[2J\u202e", 12)
    assert done.stdout.isascii()
    for found, cause in zip(errors, causes.values(), strict=True):
        assert (list(found), cause in found["error"]) == (["error"], True), found
    assert "blocked by Cloudflare" in command("extract", f"{site.url}/refused").stdout
