"""What a workbook's XML says about cells beyond their values: currencies and unworked formulas."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from .vocabulary import CURRENCY_MARK

UNCALCULATED = "=formula"
"""Stands for a formula that has no result yet, so that it is not taken for 0 or for empty."""


def cell_marks(archive: zipfile.ZipFile, title: str) -> Iterator[tuple[int, int, str]]:
    """The row and column, from 0, of each cell in a sheet that is UNCALCULATED or has a currency."""
    book = _parse(archive, "xl/workbook.xml")
    # Programs that write formulas store 0 or nothing for each, and ask Excel to work them out.
    pending = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    currencies = _currency_styles(archive)
    content = archive.read(_sheet_path(archive, book, title))
    if not currencies and not re.search(rb"<(\w+:)?f[ >/]", content):
        return
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if not element.tag.endswith("}row"):
            continue
        for cell in element:
            mark = currencies.get(cell.get("s", ""))
            if len(cell) and cell[0].tag.endswith("}f"):
                value = cell.findtext("{*}v")
                if (not value and cell.get("t") != "str") or (pending and value == "0"):
                    mark = UNCALCULATED
            if mark and (place := re.fullmatch(r"([A-Z]{1,3})(\d+)", cell.get("r", ""))):
                column = sum(26**n * (ord(c) - 64) for n, c in enumerate(reversed(place[1])))
                yield int(place[2]) - 1, column - 1, mark
        element.clear()


def _parse(archive: zipfile.ZipFile, name: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(name) if name in archive.namelist() else "<none/>")


def _sheet_path(archive: zipfile.ZipFile, book: ElementTree.Element, title: str) -> str:
    sheet = next(s for s in book.iterfind("{*}sheets/{*}sheet") if s.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = _parse(archive, "xl/_rels/workbook.xml.rels")
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return str(PurePosixPath("/xl") / target).lstrip("/")


def _currency_styles(archive: zipfile.ZipFile) -> dict[str, str]:
    """The currency that each style shows, by the style's number. [$€-407] is a sign and a locale."""
    styles, marks = _parse(archive, "xl/styles.xml"), {}
    for number_format in styles.iterfind("{*}numFmts/{*}numFmt"):
        shown = re.sub(
            r"\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|\\", r"\1", number_format.get("formatCode", "")
        )
        if found := re.search(CURRENCY_MARK, shown):
            marks[number_format.get("numFmtId")] = found[0]
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): marks[key] for number, key in enumerate(used) if key in marks}
