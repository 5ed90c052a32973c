"""Files as people save them, through the command, on SQLite."""

import datetime
import io
import shutil
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
import pytest
import sqlalchemy as sa
import xlsxwriter

from plg_crawler_assets.console_db.schema import console_metadata
from plg_crawler_assets.domain.data_types import CATEGORY, PRODUCT, SEARCH_QUERY

PRODUCTS = "input,mall_id\n4901234567894,1\nB0SAMPLE01,2\nchaya:matcha-30,1\n0012345678905,1\n"
PRODUCT_ROWS = [
    ("4901234567894", "jan", 1),
    ("B0SAMPLE01", "asin", 2),
    ("chaya:matcha-30", "rakuten_id", 1),
    ("0012345678905", "jan", 1),
]
KEYWORDS = "keyword,mall_id\n①髙㈱,1\nｉＰｈｏｎｅ　ｹｰｽ ,2\n"
KEYWORD_ROWS = [("①髙㈱", 1), ("ｉＰｈｏｎｅ　ｹｰｽ ", 2)]


@pytest.fixture(scope="module")
def empty_console(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "console.db"
    console_metadata.create_all(sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool))
    return path


@pytest.fixture
def load(command, empty_console, tmp_path):
    """Imports the content; the result's `rows` are the table's targets afterwards."""
    database = shutil.copy(empty_console, tmp_path)

    def run(content, data_type=PRODUCT, *options):
        if content is not None:
            raw = content.encode() if isinstance(content, str) else content
            (tmp_path / "list").write_bytes(raw)
        arguments = ("import", "list", f"--data-type={data_type}", *options)
        done = command(*arguments, GB_CONSOLE_URL=f"sqlite:///{database}")
        query = f"SELECT {', '.join(data_type.own_columns)} FROM {data_type.table} ORDER BY id"
        with closing(sqlite3.connect(database)) as connection:
            done.rows = connection.execute(query).fetchall()
        return done

    return run


def xlsx(*sheets, merge=()):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets, start=1):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    for cells in merge:
        sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_excel_saves(rows):
    """With shared strings. A cell is a value, or a value and its number format."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            for at, cell in enumerate(row):
                value, shown_as = cell if isinstance(cell, tuple) else (cell, 0)
                sheet.write(line, at, value, book.add_format({"num_format": shown_as}))
    return file.getvalue()


def rewritten(workbook, old, new, where="sheet2"):
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, part.replace(old, new) if where in name else part)
    return file.getvalue()


SAVED = {
    "cp932": lambda text: text.replace("\n", "\r\n").encode("cp932"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "title": lambda text: f'"12月の一覧\nKeyword\n\n{text}',
    "empty rows": lambda text: text.replace("\n", "\n,\n \n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "header case": lambda text: text.replace("keyword,mall_id", " KEYWORD ,Ｍall ID"),
    "two files joined": lambda text: text + text,
    "xlsx": lambda text: xlsx([line.split(",") for line in text.split("\n")]),
    "excel": lambda text: as_excel_saves([line.split(",") for line in text.split("\n")]),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_an_office_saves_it_gives_the_clean_rows(load, save):
    done = load(save(KEYWORDS), SEARCH_QUERY)
    assert (done.returncode, done.rows) == (0, KEYWORD_ROWS)


def test_identifiers_are_tidied_and_their_types_inferred(load):
    done = load(
        "Mall_ID,メモ,INPUT\n１,a,４９０１２３４５６７８９４\n2.0,b, b0sample01\n"
        '1,c,chaya：matcha-30\n1,d,="012345678905"\n1,e,"=""4901234567894"""\n1,f,49-01234-56789-4'
    )
    assert done.rows == PRODUCT_ROWS
    assert done.stdout == "Added 4 product rows. Skipped 2 repeated in the file.\n"
    assert done.stderr == "Ignored columns: メモ\n"


def test_a_category_id_keeps_its_zeros(load):
    assert load('category_id\n="００７"\n', CATEGORY, "--mall-id=3").rows == [("007", 3)]


def test_a_workbook_with_numbers_formulas_and_merged_cells_gives_the_clean_rows(load):
    rows = [["一覧"], ["input", "mall_id"], [4901234567894, 1], ['="B0SAMPLE01"', "=1+1"]]
    rows += [["chaya:matcha-30", 1], [12345678905]]
    book = xlsx([["notes"]], [["input"]], rows, merge=["A1:B1", "B5:B6"])
    assert "line 4: mall_id is a formula with no saved result" in load(book).stderr
    book = xlsx(rows, merge=["A1:B1", "B5:B6"])
    computed = rewritten(rewritten(book, b"1+1</f><v />", b"1+1</f><v>2</v>"), b"A1:B6", b"A1:A1")
    assert load(computed, PRODUCT, "--mall-id=9").rows == PRODUCT_ROWS


def test_a_workbooks_text_is_read_as_it_is_shown(load):
    book = as_excel_saves(
        [["keyword"], ["緑茶"], ["a_x0041_\rb"], [(7, "000")], [(1.5, '0.0"mm"')]]
    )
    furigana = '<r><t>緑</t></r><r><t>茶</t></r><rPh sb="0" eb="2"><t>リョクチャ</t></rPh>'
    book = rewritten(book, "<t>緑茶</t>".encode(), furigana.encode(), "sharedStrings")
    words = [word for word, _ in load(book, SEARCH_QUERY, "--mall-id=1").rows]
    assert words == ["緑茶", "a_x0041_\rb", "007", "1.5"]


@pytest.mark.parametrize("shown_as", [14, 56, 'm"月"d"日"', "[h]:mm", "0%"])
def test_a_keyword_that_excel_has_read_as_a_date_or_a_share_is_refused(load, shown_as):
    done = load(as_excel_saves([["keyword"], [(46024, shown_as)]]), SEARCH_QUERY, "--mall-id=1")
    assert (done.rows, "line 2: keyword was turned into a" in done.stderr) == ([], True)


def test_a_long_workbook_is_read_whole(load):
    words = [f"茶 {n}" for n in range(2000)]
    book = as_excel_saves([["keyword"], *([word] for word in words)])
    assert load(book, SEARCH_QUERY, "--mall-id=1").rows == [(word, 1) for word in words]


def test_of_several_wishlist_sheets_one_must_be_chosen(load):
    book = xlsx([["keyword"], ["a"]], [["keyword"], ["b"]])
    done = load(book, SEARCH_QUERY, "--mall-id=1")
    assert (done.returncode, done.rows) == (2, [])
    assert "'s1', 's2'" in done.stderr
    assert load(book, SEARCH_QUERY, "--mall-id=1", "--sheet=s2").rows == [("b", 1)]


def test_cells_that_a_spreadsheet_has_damaged_are_refused(load):
    cells = [4901230000000, 2**60, datetime.date(2026, 1, 2), "#N/A"]
    done = load(xlsx([["input"], *([cell] for cell in cells)]), PRODUCT, "--mall-id=1")
    causes = ["scientific notation", "only 15 digits", "a date", "error #N/A", "4 bad rows"]
    for cause, line in zip(causes, done.stderr.splitlines(), strict=True):
        assert cause in line


def test_bad_rows_are_named_by_line_and_stop_the_import_unless_skipped(load):
    bad = {
        "4.90123E+12,1": "scientific notation",
        "12345678905,1": "dropped leading zeros",
        "\x1b[2J[red]x,1": r"'\x1b[2J[red]x': it is not a JAN",
        "49123456,one": "mall_id 'one': it is not a whole number",
        "49123456,": "mall_id is empty",
        f"49123456,{2**63}": "out of the column's range",
        ",1": "input is empty",
        "49123456,1,1": "more cells than the header",
        '"49123456,1': "unclosed",
    }
    done = load(PRODUCTS + "\n".join(bad))
    assert (done.returncode, done.rows, done.stdout) == (1, [], "")
    lines = done.stderr.splitlines()
    for number, cause in enumerate(bad.values(), start=6):
        assert lines[number - 6].startswith(f"line {number}: ") and cause in lines[number - 6]
    done = load(None, PRODUCT, "--skip-bad")
    assert (done.returncode, done.rows) == (0, PRODUCT_ROWS)
    assert "Skipped 9 bad" in done.stdout


@pytest.mark.parametrize(("word", "encoding"), [("crème", "cp1252"), ("ケトル", "euc_jp")])
def test_another_encoding_is_asked_for_and_never_guessed(load, word, encoding):
    content = f"keyword,mall_id\n{word},1\n".encode(encoding)
    assert "--encoding" in load(content, SEARCH_QUERY).stderr
    assert load(content, SEARCH_QUERY, f"--encoding={encoding}").rows == [(word, 1)]


def _book(old, new):
    return rewritten(xlsx([["input", "mall_id"]]), old, new)


WRONG = {
    "legacy .xls": lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
    "is empty": lambda: b"",
    "no header with the column input": lambda: KEYWORDS,
    "has input twice": lambda: "input,Input\n",
    "not text": lambda: bytes(range(253, 0, -1)),
    "Line 3 is not utf-8": lambda: "input\n緑茶です\n".encode() + b"\xff",
    "xlsx file is damaged": lambda: xlsx([["input"]])[:-200],
    "declares XML entities": lambda: _book(
        b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet'
    ),
    "zip bomb": lambda: _book(b"<sheetData>", b"<sheetData>" + b" " * 5_000_000),
    "16,384 cells": lambda: _book(b"</row>", b"<c/>" * 600_000 + b"</row>"),
    "limit of 2 million": lambda: _book(b"</row>", b'</row><row r="999999999"/>'),
    "2 million rows": lambda: "input,mall_id\n" + "1\n" * 2_000_001,
    "a million characters": lambda: "," * 3_000_000,
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_file_is_refused_in_one_line(load, cause):
    done = load(WRONG[cause]())
    assert (done.returncode, done.rows) == (1, [])
    [line] = done.stderr.splitlines()
    assert cause in line


def test_over_200_mb_is_refused_packed_or_not(load, tmp_path):
    with (tmp_path / "list").open("wb") as file:
        file.truncate(200_000_001)
    assert "200 MB" in load(None).stderr
    with zipfile.ZipFile(tmp_path / "list", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 200_000_001
    assert "200 MB" in load(None).stderr


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "Cannot read list"),
        ("keyword\na\n", [], "give --mall-id"),
        (KEYWORDS, ["--with-reviews"], "only with --data-type=product"),
        (KEYWORDS, ["--encoding=base64"], "not a known text encoding"),
    ],
)
def test_a_wrong_call_exits_2(load, content, options, cause):
    done = load(content, SEARCH_QUERY, *options)
    assert (done.returncode, cause in done.stderr) == (2, True)
