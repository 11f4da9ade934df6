"""The best spend on piecewise-linear curves.

S-shaped curves have local optima, so this is a mixed-integer programme, whose optimum is global.
"""

import numpy as np
from scipy import optimize, sparse

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.spec.planning import BudgetSpec

from .curves import WHERE, Lines

MAX_RISK_AVERSE_LINES = 200


def interpolate(lines: Lines, returns: Floats, spend: Floats) -> tuple[Floats, Floats]:
    """Each line's return and slope at `spend`, from returns whose last axes are lines × knots."""
    steps = lines.knots.shape[1] - 1
    width = np.maximum(np.ptp(lines.knots, axis=1) / steps, 1e-300)
    position = ((spend - lines.knots[:, 0]) / width).clip(0, steps)
    left, line = np.minimum(position.astype(int), steps - 1), np.arange(len(spend))
    rise = returns[..., line, left + 1] - returns[..., line, left]
    return returns[..., line, left] + (position - left) * rise, rise / width


def best_spend(lines: Lines, returns: Floats, spec: BudgetSpec, gap: float = 1e-5) -> Floats:
    """The spend by line that is best, to within a relative `gap`, for mean returns of lines × knots."""
    if (spend := _solve(lines, returns, spec, len(lines.limits), gap)) is not None:
        return spend
    relaxed = spec.model_copy(update={"target_roi": None})
    for count, limit in enumerate(lines.limits, start=1):
        if _solve(lines, returns, relaxed, count, gap) is None:
            least, most = lines.knots[limit.lines][:, [0, -1]].sum(axis=0)
            raise InputError(
                f"{WHERE}: no plan meets the bounds on {limit.name} together with those before it. "
                f"Its lines can spend {least:,.0f} to {most:,.0f}. Relax a bound, or raise `max_change`."
            )
    raise InputError(
        f"{WHERE}: no plan within the bounds reaches `target_roi`. Raise `max_change`."
    )


def _solve(
    lines: Lines, returns: Floats, spec: BudgetSpec, limits: int, gap: float
) -> Floats | None:
    """Variables say how full each segment is. Where a curve steepens, a switch keeps them in order."""
    unit, floor = lines.today.sum(), lines.knots[:, 0]
    width, rise = np.diff(lines.knots) / unit, np.diff(returns)
    index = np.arange(width.size).reshape(width.shape)
    steepens = np.diff(rise) > 1e-9 * np.abs(rise).max(axis=1, keepdims=True)
    ordered = np.broadcast_to(
        steepens.any(axis=1, keepdims=True) | bool(spec.target_roi), steepens.shape
    )
    earlier, later = index[:, :-1][ordered], index[:, 1:][ordered]
    size = width.size + int(steepens.sum())
    pick = sparse.eye_array(size, format="csr")
    switches = pick[width.size :]
    constraints = [
        (pick[earlier] - pick[later], 0, np.inf),
        (pick[index[:, :-1][steepens]] - switches, 0, np.inf),
        (switches - pick[index[:, 1:][steepens]], 0, np.inf),
    ]

    def row(values: Floats) -> Floats:
        return np.pad(values.ravel(), (0, size - values.size))[None]

    for limit in lines.limits[:limits]:
        fixed = floor[limit.lines].sum()
        bounds = (limit.low - fixed) / unit - 1e-10, (limit.high - fixed) / unit + 1e-10
        constraints.append((row(width * limit.lines[:, None]), *bounds))
    scale = np.abs(returns).sum(axis=0).max() or 1.0
    if spec.target_roi:
        surplus = returns[:, 0].sum() - spec.target_roi * floor.sum()
        constraints.append(
            (row(rise - spec.target_roi * width * unit) / scale, -surplus / scale, np.inf)
        )
    gain = rise - (spec.target_marginal_roi or 0) * width * unit
    found = optimize.milp(
        -1e3 * row(gain)[0] / scale,
        constraints=[optimize.LinearConstraint(*c) for c in constraints if c[0].shape[0]],
        integrality=np.arange(size) >= width.size,
        bounds=optimize.Bounds(0, 1),
        options={"mip_rel_gap": gap, "node_limit": 2_000},
    )
    if found.x is None:
        return None
    return floor + unit * (found.x[: width.size].reshape(width.shape) * width).sum(axis=1)


def cautious_spend(
    lines: Lines, returns: Floats, today: Floats, spec: BudgetSpec, best: Floats
) -> Floats:
    """The spend that maximises the mean gain over `today` less `risk_aversion` of its sds.

    `returns` is draws × lines × knots. The search starts between the risk-neutral plan and today's.
    """
    if len(best) > MAX_RISK_AVERSE_LINES:
        raise InputError(
            f"{WHERE}: `risk_aversion` takes up to {MAX_RISK_AVERSE_LINES} channel-geo pairs."
        )
    unit, scale, price = lines.today.sum(), today.mean() / 100, spec.target_marginal_roi or 0

    def loss(shares: Floats) -> tuple[float, Floats]:
        value, slope = interpolate(lines, returns, shares * unit)
        gain = value.sum(axis=1) - today - price * shares.sum() * unit
        spread = gain.std() + 1e-6 * scale
        by_spread = (gain - gain.mean()) @ slope / (len(gain) * spread)
        gradient = slope.mean(axis=0) - price - spec.risk_aversion * by_spread
        return (spec.risk_aversion * spread - gain.mean()) / scale, -gradient * unit / scale

    rules: list = [
        optimize.LinearConstraint(limit.lines[None] * 1.0, limit.low / unit, limit.high / unit)
        for limit in lines.limits
    ]
    if target := spec.target_roi:
        mean = returns.mean(axis=0)

        def surplus(shares: Floats) -> float:
            return interpolate(lines, mean, shares * unit)[0].sum() / unit - target * shares.sum()

        rules.append(optimize.NonlinearConstraint(surplus, 0, np.inf))
    bounds = optimize.Bounds(*lines.knots[:, [0, -1]].T / unit)
    plans = [best / unit]
    for start in np.linspace(best, lines.today, 3).clip(*lines.knots[:, [0, -1]].T) / unit:
        found = optimize.minimize(
            loss, start, jac=True, method="SLSQP", bounds=bounds, constraints=rules
        )
        plans += [found.x] * found.success
    return unit * min(plans, key=lambda shares: loss(shares)[0])
