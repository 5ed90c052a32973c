"""What the cells of an xlsx sheet show, as text.

openpyxl makes an import three times as slow, and the quick libraries read #N/A, and a formula with
no result, as an empty cell, which an option would then fill. So the XML is read here.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from xml.etree.ElementTree import Element

from plg_crawler_assets.importer.sheets import Number, Unusable

_KEPT_DIGITS = 15
_DATE = "yyyy"
# Formats that a file names by number alone. Japanese Excel shows a typed 1-2 with number 56.
_BUILT_IN = {
    **dict.fromkeys([*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59)], _DATE),
    **dict.fromkeys([9, 10], "0%"),
}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|General', re.IGNORECASE)
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_QUOTED = re.compile(r'"([^"]*)"')
_AS_TEXT = "format the column as text and enter it again"


def shared_strings(items: Iterable[Element]) -> list[str]:
    return list(map(_string, items))


def number_formats(custom: Iterable[Element], styles: Iterable[Element]) -> dict[str, str]:
    """By the style's number, as a cell gives it."""
    codes = _BUILT_IN | {
        int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in custom
    }
    return {str(at): codes.get(int(each.get("numFmtId", 0)), "") for at, each in enumerate(styles)}


@cache
def column_at(letters: str) -> int:
    """0 for A."""
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"a cell is in the column {letters!r}")
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters))) - 1


class CellReader:
    def __init__(self, strings: Sequence[str], formats: Mapping[str, str]) -> None:
        self._strings, self._formats = strings, formats
        self._number = lru_cache(4096)(self._read_number)

    def lines(self, rows: Iterable[Element], width: int) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds something in its first `width` columns, with its number."""
        strings, number, line = self._strings, self._number, 0
        for row in rows:
            line, at = int(row.get("r") or line + 1), -1
            cells = [""] * width
            for cell in row:
                address = cell.get("r")
                at = column_at(address.rstrip("0123456789")) if address else at + 1
                if at >= width or not len(cell):
                    continue
                kind, first = cell.get("t", "n"), cell[0]
                # Nearly every cell is a shared string or a number, with no formula.
                value = first.text if first.tag[-1] == "v" else None
                if value and kind == "s":
                    cells[at] = strings[int(value)]
                elif value and kind == "n":
                    cells[at] = number(value, cell.get("s", "0"))
                else:
                    cells[at] = self._text(cell, kind)
            if any(cells):
                yield line, cells

    def _text(self, cell: Element, kind: str) -> str:
        space = cell.tag.removesuffix("c")
        if kind == "inlineStr" and (inline := cell.find(f"{space}is")) is not None:
            return _string(inline)
        value = cell.findtext(f"{space}v")
        if value is not None and kind == "str":
            return _unescaped(value)
        if not value:
            return _without_result(cell.findtext(f"{space}f"))
        if kind == "n":
            return self._number(value, cell.get("s", "0"))
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "FALSE" if value in ("0", "false") else "TRUE"
        if kind == "e":
            return Unusable(f"holds the spreadsheet error {value[:20]}")
        if kind == "d":
            return Unusable(f"was turned into a date or time; {_AS_TEXT}")
        return _unescaped(value)

    def _read_number(self, written: str, style: str) -> str:
        damage, digits = _shown_as(self._formats.get(style, ""))
        if damage:
            return Unusable(f"was turned into {damage}; {_AS_TEXT}")
        value = float(written)
        if not abs(value) < 10**_KEPT_DIGITS:
            return Unusable(
                f"is a number, of which a spreadsheet keeps only {_KEPT_DIGITS} digits; {_AS_TEXT}"
            )
        if value % 1:
            return f"{value:.{_KEPT_DIGITS}g}"
        return Number(str(int(value)).zfill(digits))


@lru_cache(256)
def _shown_as(code: str) -> tuple[str | None, int]:
    """What a number format has made of the typed text, and how many digits it pads to."""
    signs = _LITERALS.sub("", code).partition(";")[0].strip()
    if re.search("[dhmsy]", signs, re.IGNORECASE):
        return "a date or time", 0
    if "%" in signs:
        return "a percentage", 0
    return None, 0 if signs.strip("0") else len(signs)


def _without_result(formula: str | None) -> str:
    if formula is None:
        return ""
    if quoted := _QUOTED.fullmatch(formula):
        return quoted[1]
    return Unusable("is a formula with no saved result; open the file in a spreadsheet and save it")


def _string(item: Element) -> str:
    """Its text and its runs of text, without the furigana that Japanese Excel stores beside."""
    text = ""
    for part in item:
        if part.tag.endswith("}t"):
            text += part.text or ""
        elif part.tag.endswith("}r"):
            text += part.findtext(f"{part.tag[:-1]}t") or ""
    return _unescaped(text)


def _unescaped(text: str) -> str:
    """A carriage return is stored as _x000D_, and an emoji may be two such halves."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
