"""A logarithm and an exponential that the compiler can vectorise.

The Hill curve needs one of each per week, geo and channel, and calls to the C library cannot be
vectorised. Both are accurate to about 1e-13.
"""

import numpy as np

from .jit import inner

LOG_2 = np.log(2.0)
ROOT_HALF_BITS = np.float64(np.sqrt(0.5)).view(np.int64)


@inner
def log(x: float) -> float:
    """For positive, normal x: the exponent's bits plus a series in the mantissa."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15)))
    return exponent * LOG_2 + 2.0 * s * (1.0 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))


@inner
def exp(x: float) -> float:
    """With x held to ±700: a power of two times a series in the remainder."""
    x = min(max(x, -700.0), 700.0)
    exponent = np.floor(x * (1 / LOG_2) + 0.5)
    r = x - exponent * LOG_2
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    return series * np.int64((np.int64(exponent) + 1023) << 52).view(np.float64)
