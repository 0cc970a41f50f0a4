"""Timing, and the one line that each benchmark prints for a figure."""

import time


def rate(work, seconds=2.0):
    """Units per second of `work()`, which returns the units it did. The first call, which compiles, is not timed."""
    work()
    done, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        done += work()
    return done / elapsed


def figure(name, value, unit="", *, at_least=None, at_most=None):
    """Print a measured value beside its target."""
    target = ""
    if at_least is not None:
        target = f"at least {at_least:,}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"at most {at_most:,}: {'met' if value <= at_most else 'MISSED'}"
    shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    print(f"{name:<72}{shown:>12} {unit:<10} {target}".rstrip(), flush=True)
