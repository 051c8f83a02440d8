"""Where the points of a small trend line go."""

from collections.abc import Sequence
from math import isfinite

WIDTH, HEIGHT, MARGIN = 72, 20, 3


def sparkline(values: Sequence[float]) -> list[tuple[float, float]]:
    """From the least value at the bottom to the greatest at the top. One value makes no line."""
    known = [value for value in values if isfinite(value)]
    if len(known) < 2:
        return []
    low, span = min(known), max(known) - min(known)
    step = (WIDTH - 2 * MARGIN) / (len(known) - 1)
    heights = ((value - low) / span if span else 0.5 for value in known)
    return [
        (round(MARGIN + index * step, 1), round(HEIGHT - MARGIN - height * (HEIGHT - 2 * MARGIN), 1))
        for index, height in enumerate(heights)
    ]
