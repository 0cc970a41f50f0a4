"""Headings for vehicles whose file gives none. Places are complex numbers, x + iy, in metres."""

import numpy as np

from roadbed.envs.compiled import Array

STRIDE_M = 2.47  # more than a standing vehicle's position jitters, and no round number that a spacing could tie with
OWN_LANE_M = 2.0


def path_headings(places: Array) -> Array | None:
    """The direction of a path at each of its places; None if it never leaves the spot.

    The path is measured in strides, not in time, so that a vehicle keeps its heading while it stands.
    """
    marks, last = [0], complex(places[0])
    for index, place in enumerate(places.tolist()):
        if abs(place - last) >= STRIDE_M:
            marks.append(index)
            last = place
    if len(marks) < 2:
        return None
    corners = places[marks]
    stride = np.searchsorted(marks, np.arange(len(places)), side="right") - 1
    lengths = np.append(np.abs(np.diff(corners)), np.inf)
    progress = stride + np.abs(places - corners[stride]) / lengths[stride]
    return np.interp(progress, np.arange(len(marks)), np.unwrap(np.angle(np.gradient(corners))))


def borrowed_heading(place: complex, places: Array, directions: Array) -> tuple[float, bool]:
    """For a vehicle that never moves: the heading of the traffic most nearly in line with it.

    Also tells whether that traffic drove in the vehicle's own lane; if not, front and rear may be swapped.
    """
    offsets = (place - places) * directions.conj()
    best = np.argmin(np.abs(offsets.imag) + 0.1 * np.abs(offsets.real))
    return float(np.angle(directions[best])), bool(abs(offsets[best].imag) < OWN_LANE_M)
