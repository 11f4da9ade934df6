"""Numbers as platforms and spreadsheets write them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats

from .vocabulary import CURRENCY_MARK, WORDS

SIMPLE = r"-?(\d+|\d*\.\d+)([eE][-+]?\d+)?"
TWO_READINGS = r"-?[1-9]\d{0,2}[.,]\d{3}"
POINT = r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE][-+]?\d+)?"
COMMA = r"(\d*(,\d*)?([eE][-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)"
NUMBER_LIKE = rf"^[-−+(<>≤≥\s']*({CURRENCY_MARK})?[-−(\s]*[.,]?\d[\d.,\s'’]*(e[-+]?\d+)?[-%)\s]*({CURRENCY_MARK})?\)?$"  # noqa: E501


@dataclass(frozen=True)
class Numbers:
    """What each distinct text in a column says."""

    with_point: Floats
    """The value if the decimal mark is a point; NaN where that makes no sense."""
    with_comma: Floats
    blank: Floats
    limit: Floats
    """Whether it is a bound, such as "< 10%"."""
    currency: Floats
    grouped: bool
    """Whether the way that the texts are written shows that three final digits are thousands."""

    @property
    def ambiguous(self) -> Floats:
        return np.abs(self.with_point - self.with_comma) > 0

    @property
    def valid(self) -> Floats:
        return np.isfinite(self.with_point) | np.isfinite(self.with_comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some text proves."""
        point, comma = np.isfinite(self.with_point), np.isfinite(self.with_comma)
        proof = {".": point & ~comma, ",": comma & ~point}
        return {mark for mark, proven in proof.items() if proven.any()}

    def values(self, decimal: str | None, others: Callable[[], set[str]]) -> Floats:
        """The numbers; NaN for text, for blanks, and where two readings cannot be settled.

        `others` gives the decimal marks that the rest of the file proves.
        """
        values = np.where(np.isfinite(self.with_point), self.with_point, self.with_comma)
        if not self.ambiguous.any():
            return values
        marks = {decimal} if decimal else self.marks or others()
        settled = np.full(len(values), np.nan)
        if len(marks) == 1:
            settled = self.with_point if marks == {"."} else self.with_comma
        elif not marks and self.grouped:
            thousands = np.abs(self.with_point) > np.abs(self.with_comma)
            settled = np.where(thousands, self.with_point, self.with_comma)
        return np.where(self.ambiguous, settled, values)


def parse_numbers(texts: pd.Index, delimiter: str = "") -> Numbers:
    """Both readings of each text. A dash is zero, as in accounting."""
    text = pd.Series(texts, dtype="str")
    simple = text.str.fullmatch(SIMPLE) & ~text.str.fullmatch(TWO_READINGS)
    point = text.where(simple).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan).copy()
    comma = np.where(text.str.contains(".", regex=False), np.nan, point)
    limit, currency = np.zeros(len(text), bool), np.full(len(text), "", object)

    rest = text[~simple].str.replace("[−–]", "-", regex=True).str.lstrip("'")
    for mark in _marks_in(rest):
        found = rest.str.contains(mark, regex=False)
        currency[rest.index[found]] = mark
        rest = rest.str.replace(mark, "", regex=False)
    rest = rest.str.strip()
    limit[rest.index] = rest.str.match("[<>≤≥]")
    rest = rest.str.replace(r"^[<>≤≥]=?\s*", "", regex=True)
    rest = rest.mask(rest.isin(WORDS["dashes"]), "0")
    negative = rest.str.fullmatch(r"-[^-()]+|[^-()]+-|\([^-()]+\)|-[^()]+[eE]-\d+")
    rest = rest.mask(negative, rest.str.replace(r"^[-(]|[-)]$", "", regex=True))
    factor = np.where(negative, -1.0, 1.0) / np.where(rest.str.endswith("%"), 100, 1)
    rest = rest.str.replace(r"^\+|%$", "", regex=True).str.strip()
    spaced = rest.str.fullmatch(r"\d{1,3}([ '’]\d{3})+([.,]\d+)?")
    rest = rest.mask(spaced, rest.str.replace("[ '’]", "", regex=True))
    for out, form, group, mark in ((point, POINT, ",", "."), (comma, COMMA, ".", ",")):
        readable = rest.where(rest.str.fullmatch(form) & rest.str.match(r"[\d.,]*\d"))
        digits = readable.str.replace(group, "", regex=False).str.replace(mark, ".", regex=False)
        out[rest.index] = factor * digits.astype("float64[pyarrow]").to_numpy(
            float, na_value=np.nan
        )

    unsure = rest[rest.str.fullmatch(TWO_READINGS)]
    # Money has no third decimal. A format that keeps a final 0 would not also write whole numbers.
    grouped = (
        (currency[unsure.index] != "").any()
        or (unsure.str.endswith("0").any() and text.str.fullmatch(r"[1-9]\d{0,2}").any())
        or (delimiter == "," and unsure.str.contains(",").all())
    )
    return Numbers(point, comma, (text == "").to_numpy(), limit, currency, bool(grouped))


def _marks_in(texts: pd.Series) -> list[str]:
    """The currency signs and codes that occur, longest first so that US$ goes before $."""
    shapes = texts.str.replace(r"\d[\d.,]*", " ", regex=True).drop_duplicates()
    marks = shapes.str.findall(CURRENCY_MARK).explode().dropna().unique()
    return sorted(marks, key=len, reverse=True)
