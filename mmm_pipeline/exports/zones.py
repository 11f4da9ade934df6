"""The day on which a time with an offset falls in another time zone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mmm_pipeline.arrays import Floats

CLOCK = (
    r"(?i)(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?P<half>[ap]m)?\s*\(?"
    r"(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?\)?$"
)
UNIX_TIME = r"^(?P<seconds>1\d{9})(?:\d{3}){0,2}$"


def days_in_zone(texts: pd.Index, days: Floats, zone: str) -> Floats:
    """`days`, which are the dates as written in `texts`, moved wherever a text names an instant."""
    cells = pa.array(texts, pa.string())
    clock, unix = pc.extract_regex(cells, CLOCK), pc.extract_regex(cells, UNIX_TIME)

    def word(name: str) -> Floats:
        found = pc.utf8_lower(pc.struct_field(clock, name)).fill_null("")
        return found.to_numpy(zero_copy_only=False)

    def number(name: str, found: pa.Array = clock) -> Floats:
        digits = pc.utf8_lpad(pc.struct_field(found, name).fill_null(""), 1, "0")
        return np.asarray(digits.cast(pa.int64()))

    half, sign, seconds = word("half"), word("sign"), number("seconds", unix)
    hour = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "pm"))
    offset = np.where(sign == "-", -1, 1) * (60 * number("hours") + number("minutes"))
    minutes = 60 * hour + number("minute") - offset + seconds % 86_400 // 60
    instants = pd.DatetimeIndex(days + minutes.astype("timedelta64[m]"), tz="UTC")
    local = instants.tz_convert(zone).tz_localize(None).to_numpy().astype(days.dtype)
    return np.where((sign != "") | (word("utc") != "") | (seconds > 0), local, days)
