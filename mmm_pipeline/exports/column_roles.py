"""What each column of an unknown table is for, judged by its name and its values."""

import functools
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.sources import Reading

from .arithmetic import Hint
from .labels import sample_of_dates
from .numbers import parse_numbers
from .periods import written_periods
from .subtotals import sums_of_series
from .tables import DATE_LIKE, Table
from .vocabulary import (
    CURRENCY_MARK,
    PATTERNS,
    ROLES,
    RULED_OUT,
    WORDS,
    currency_in,
    guess,
    header_is,
    plain,
)

MAX_CATEGORIES = 30
ROLE_WORDS = (
    r"\b(spends?|spent|amount|costs?|net|total|metrics|micros|mdsp|mdip|impressions?|imps?|impr|clicks|[gt]rps?"
    rf"|reach|frequency|kosten|custo|{CURRENCY_MARK.lower()})\b|\(.*\)|(?<=\w) [sip]$|spend$"
)
YEAR = np.timedelta64(364, "D")


def channel_in(name: str) -> str:
    """What is left of a header or file name without the words for its role: tv, for "TV spend"."""
    if re.search(ROLES["spend"][0] + "|" + ROLES["exposure"][0], plain(name)):
        return ""
    return "_".join(re.findall(r"\w+", re.sub(ROLE_WORDS, " ", plain(name))))


def date_column(table: Table) -> str | None:
    """Of the columns that date the rows most finely, the one that is named most like a date."""
    counts = {}
    for index, header in enumerate(table.header):
        if header and (
            guess("date", [header]) or table.sample(index).str.match(DATE_LIKE).mean() > 0.5
        ):
            try:
                days = written_periods(table, index, Reading())[0]
                counts[header] = len(pd.unique(days[~np.isnat(days)]))
            except InputError:  # They are dates, and reading them will say what is needed.
                counts[header] = len(table.column(index).categories)
    finest = [h for h, count in counts.items() if count and 2 * count >= max(counts.values())]
    finest = [h for h in finest if not header_is("last_day", h)] or finest
    return next(iter(guess("date", finest) or finest), None)


@dataclass(frozen=True)
class Cells:
    """A column on a sample of a table's dated rows."""

    texts: pd.Series
    values: Floats
    """Its numbers, in either reading of the decimal mark; NaN for the rest."""
    is_money: bool
    is_percent: bool

    @property
    def is_flag(self) -> bool:
        return set(np.nan_to_num(self.values)) <= {0, 1}


class Guesses:
    """The `roles` of a table's columns, and the `reasons` why some that look the part have none."""

    def __init__(self, table: Table, date: str, reading: Reading) -> None:
        self.table, self.date = table, date
        self.roles: dict[str, str] = {}
        self.reasons: dict[str, str] = {}
        self.headers = [h for h in table.header if h and h != date and table.header.count(h) == 1]
        self.numbers = [h for h in self.headers if table.is_measure(table.header.index(h))]
        try:
            days = written_periods(table, table.index(date), reading)[0]
        except InputError:
            days = table.column(table.index(date)).codes.astype("datetime64[D]")
        self.rows = sample_of_dates(days, ~np.isnat(days), wanted=1_100)
        self.days = days[self.rows]
        self.by_campaign = any(header_is("campaign", header) for header in self.headers)
        self.cells = functools.cache(self._cells)

        places = [h for h in self.headers if guess("geo", [h]) and not self._is_switch(h)]
        self._give("geo", guess("geo", places)[:1])
        for role in ("population", "value_per_unit"):
            self._give(role, guess(role, self._free())[:1])
        spend = self._eligible(self._spend_names())
        self._give("kpi", guess("kpi", self._eligible(self._kpi_names(spend)))[:1])
        self._give("spend", self._without_doubles([h for h in spend if not self._is_goods(h)]))
        self._give("channel", self._channel_column()[:1])
        for role in ("organic", "exposure", "reach", "frequency"):
            self._give(role, self._eligible([h for h in self._free() if guess(role, [h])]))
        self._controls()
        self._give("mediator", guess("mediator", self._free()))
        if self._is_one_per_period(np.arange(len(self.rows))):
            sparse = (h for h in self._free() if 0.5 < np.isnan(self.cells(h).values).mean() < 1)
            self._give("mediator", [h for h in sparse if h not in self.reasons])

    def named(self, role: str) -> list[str]:
        return [header for header in self.headers if self.roles.get(header) == role]

    def kpi_unit(self) -> str | None:
        """`money` or `count`, if the KPI's name or cells show which."""
        for name in self.named("kpi"):
            cells = self.cells(name)
            if self.named("value_per_unit") or (
                header_is("counted", name) and not header_is("money", name)
            ):
                return "count"
            priced = any(header_is("currency", header) for header in self.headers)
            has_cents = (np.nan_to_num(cells.values) % 1 > 0).mean() > 0.5
            sold = re.search(r"sales|total|vendas|ventas|ventes", plain(name))
            if (
                cells.is_money
                or header_is("money", name)
                or (sold and (priced or (has_cents and self._outweighs_spend(name))))
            ):
                return "money"
        return None

    def _outweighs_spend(self, name: str) -> bool:
        """Sales that are less than their advertising are in other units, such as thousands."""
        spent = sum(np.nansum(self.cells(h).values) for h in self.named("spend"))
        return bool(np.nansum(self.cells(name).values) > spent)

    def _cells(self, header: str) -> Cells:
        column = self.table.column(self.table.header.index(header))[
            self.rows
        ].remove_unused_categories()
        texts = pd.Series(column.categories, dtype="str")
        if header not in self.numbers:
            return Cells(texts, column.codes.astype(float), False, False)
        numbers = parse_numbers(column.categories, self.table.grid.delimiter)
        values = numbers.values("," if numbers.marks == {","} else ".", set)
        is_money = bool(currency_in(header) or (numbers.currency != "").any())
        return Cells(
            texts, values[column.codes], is_money, bool(texts.str.endswith("%").mean() > 0.3)
        )

    def _free(self) -> list[str]:
        return [header for header in self.numbers if header not in self.roles]

    def _give(self, role: str, headers: list[str]) -> None:
        for header in headers:
            self.roles[header] = role
            self.reasons.pop(header, None)

    def _eligible(self, headers: list[str]) -> list[str]:
        """Those that may be an amount of this business's, on these dates."""
        for header in headers:
            cells = self.cells(header)
            # "Revenue ex VAT" is no tax.
            name = re.sub(PATTERNS["qualified_header"], "", plain(header))
            found = [why for why, words in RULED_OUT.items() if re.search(words, name)]
            if cells.is_percent:
                found.append("a ratio")
            if not np.nan_to_num(cells.values).any():
                found.append("always 0")
            if found:
                self.reasons[header] = found[0]
        return [header for header in headers if header not in self.reasons]

    def _is_switch(self, header: str) -> bool:
        """A campaign's State is paused or enabled, and is no place."""
        return bool(self.cells(header).texts.str.lower().isin(WORDS["switched"]).any())

    def _kpi_names(self, spend: list[str]) -> list[str]:
        """Beside spend, a column called Total adds that up."""
        names = [h for h in self._free() if guess("kpi", [h]) and h not in spend]
        return [
            h for h in names if not re.search(r"\bcontrol\b" + "|^total$" * bool(spend), plain(h))
        ]

    def _spend_names(self) -> list[str]:
        """Columns that say they are spend, and those that are named only for a medium, as TV is."""
        said = [h for h in self._free() if guess("spend", [h])]
        said = [h for h in said if plain(h) != "amount"] or said
        taken = {channel_in(header) for header in said}
        bare = [h for h in self._free() if _is_medium(h) and not self.cells(h).is_flag]
        bare = [h for h in bare if channel_in(h) not in taken]
        if len(bare) > ("" in taken):
            # Beside them, money under a name that is not known here is one more medium.
            unknown = [h for h in self._free() if not any(guess(role, [h]) for role in ROLES)]
            unknown = [h for h in unknown if not re.search("profit|value", plain(h))]
            said += bare + [h for h in unknown if self.cells(h).is_money]
        return [header for header in self._free() if header in said]

    def _is_goods(self, header: str) -> bool:
        """A cost that names no medium is that of the goods, if it follows the sales or their products."""
        if re.search(
            rf"spen[dt]|\b({PATTERNS['media_header']}|ads?|media|marketing)\b", plain(header)
        ):
            return False
        labels = [h for h in self.headers if h not in self.numbers]
        for name in self.named("kpi") if not self.by_campaign else ():
            pair = pd.DataFrame({h: self.cells(h).values for h in (header, name)})
            by_product = not channel_in(header) and any(header_is("product", h) for h in labels)
            if by_product or (len(pair) > 5 and pair.corr().iloc[0, 1] > 0.98):
                self.reasons[header] = "perhaps the cost of goods"
        return header in self.reasons

    def _without_doubles(self, headers: list[str]) -> list[str]:
        """Spend columns without one that adds up others, or repeats one in another currency or year."""
        if len(headers) < 2:
            return headers
        table = (
            pd.DataFrame({h: self.cells(h).values for h in headers})
            .fillna(0)
            .groupby(self.days)
            .sum()
        )
        named = [
            bool(re.search(r"\b(total|all|sum|gesamt)", plain(h))) or not channel_in(h)
            for h in headers
        ]
        exact, _ = sums_of_series(table.to_numpy(), np.where(named, Hint.NAME, Hint.VAGUE))
        parts = table.loc[:, ~np.array(named)]
        for place, header in enumerate(headers):
            above = parts.shape[1] > 1 and (table[header] >= 0.99 * parts.sum(axis=1)).all()
            if place in exact or (named[place] and above):
                self.reasons[header] = "a total of other columns"
        year_before = table.set_axis(table.index + YEAR).reindex(table.index).dropna()
        kept: list[str] = []
        for header in sorted(headers, key=lambda h: bool(channel_in(h))):
            own = table[header]
            for other in (h for h in headers if h != header and h not in self.reasons):
                late = own[year_before.index]
                if late.nunique() > 3 and np.allclose(late, year_before[other], rtol=1e-3):
                    self.reasons.setdefault(header, f"{other} a year before")
                if other in kept and channel_in(other) == channel_in(header):
                    self.reasons.setdefault(header, f"the same spend as {other}")
            kept += [header] * (header not in self.reasons)
        return [header for header in headers if header in kept]

    def _channel_column(self) -> list[str]:
        if len(self.named("spend")) != 1:
            return []
        labels = [h for h in self.headers if h not in self.numbers and h not in self.roles]
        few = [
            h
            for h in labels
            if len(self.cells(h).texts) <= MAX_CATEGORIES and not header_is("campaign", h)
        ]
        media = [
            h
            for h in few
            if len(texts := self.cells(h).texts) > 1 and texts.map(_is_medium).mean() > 0.5
        ]
        return guess("channel", labels) or media

    def _controls(self) -> None:
        """A control has one value for each date and geo, and is not itself made of the sales."""
        for header in self.headers:
            role = next((role for role in ("lever", "control") if guess(role, [header])), None)
            if header in self.roles or not role:
                continue
            cells, is_number = self.cells(header), header in self.numbers
            rebate = (
                is_number
                and re.search("discount|rabatt|desconto", plain(header))
                and not cells.is_percent
            )
            if len(cells.texts) < 2:
                self.reasons[header] = "never changes"
            elif not self._is_one_per_period(cells.values):
                self.reasons[header] = "differs between the rows of a date"
            elif not is_number and len(cells.texts) > MAX_CATEGORIES:
                self.reasons[header] = "too many different texts"
            elif re.search(RULED_OUT["for comparison"], plain(header)):
                self.reasons[header] = "for comparison"
            elif rebate and (cells.is_money or _is_money_off(cells.values)):
                self.reasons[header] = "an amount that follows from sales; use the rate"
            else:
                settable = (
                    is_number
                    or cells.texts.str.lower().isin([*WORDS["yes"], *WORDS["no"], ""]).all()
                )
                theirs = re.search(
                    RULED_OUT["not your own"] + r"|\b(gas|fuel|oil|consumer)\b", plain(header)
                )
                self._give(
                    "lever" if role == "lever" and settable and not theirs else "control", [header]
                )

    def _is_one_per_period(self, values: Floats) -> bool:
        keys = [self.days, *(self.cells(geo).values for geo in self.named("geo"))]
        return bool((pd.Series(values).groupby(keys).nunique() > 1).mean() < 0.1)


def _is_medium(name: str) -> bool:
    """Whether a name is that of a medium and no more, as "Paid Search" is and "Search clicks" is not."""
    words = re.sub(rf"\b({CURRENCY_MARK.lower()})\b|\W", " ", plain(name))
    rest, found = re.subn(rf"\b({PATTERNS['media_header']})\b", "", words)
    return bool(found) and not re.sub(rf"\b({PATTERNS['media_filler_header']})\b", "", rest).strip()


def _is_money_off(discounts: Floats) -> bool:
    """Whether discounts are money taken off the sales, and not a rate or a flag."""
    return bool((discounts < 0).any() or (discounts > 100).any())
