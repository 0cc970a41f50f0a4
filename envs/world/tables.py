"""A scenario's road and vehicles, laid out as the tables that kernels read."""

import math
from collections.abc import Sequence

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.world.bodies import CATEGORIES
from roadbed.envs.world.roads import Road
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import GRAVITY, KIND, LEG, SAMPLE
from roadbed.envs.world.vehicles import VehicleKind

_NO_CAP2 = 1e8  # (m/s)²


def rows(dtype: np.dtype, values: Sequence[dict]) -> Array:
    """A record array from one dict of all its fields for each row."""
    return np.array([tuple(row[name] for name in dtype.names or ()) for row in values], dtype)


def bend_braking(scenario: Scenario) -> float:
    """m/s² at which drivers slow for a bend."""
    return min(1.5, 0.2 * scenario.friction * GRAVITY)


def kind_table(scenario: Scenario, road: Road, kinds: Sequence[VehicleKind]) -> Array:
    return rows(KIND, [_kind_row(scenario, road, kind) for kind in kinds])


def _kind_row(scenario: Scenario, road: Road, kind: VehicleKind) -> dict:
    half = kind.body()["half"][0]
    x2, y2, z2 = half**2 / ((4, 4, 3) if kind.round else 3)  # of a uniform solid, which is what Bullet takes it for
    axle = 0.0 if kind.round else (kind.wheelbase_m or 0.6 * kind.length_m) / 2
    # Springs are set by the inertia, so that any body rides stably at 20 Hz and none tips over on its tyres.
    spring_x, spring_y = math.sqrt(x2 + z2), math.sqrt(1.3 * (y2 + z2))
    grip = scenario.friction * GRAVITY
    hard_braking = min(kind.max_braking_mps2, 0.9 * grip)
    usual_acceleration = min(kind.usual_acceleration_mps2, kind.max_acceleration_mps2, 0.4 * grip)
    usual_braking = min(2.0, 0.3 * hard_braking)
    return {
        "category": CATEGORIES.index(kind.category),
        "half": half,
        "centre_height": kind.clearance_m + half[2],
        "mass": kind.mass_kg,
        "axle": axle,
        "yaw_inertia": x2 + y2,
        "tyre_lag": max(1.0, axle**2 / (x2 + y2)) / scenario.physics_hz,
        "spring_x": spring_x,
        "spring_y": spring_y,
        "lever": min(0.36 * kind.height_m, 0.7 * min(spring_x, spring_y) / scenario.friction),
        "max_bend": 1 / half[1] if kind.round else math.tan(math.radians(kind.max_steering_deg)) / (2 * axle),
        "max_acceleration": kind.max_acceleration_mps2,
        "max_braking": kind.max_braking_mps2,
        "top_speed": kind.top_speed_mps,
        "cruise_speed": min(kind.cruise_share * road.speed_limit_mps, kind.top_speed_mps),
        "usual_acceleration": usual_acceleration,
        "usual_braking": usual_braking,
        "hard_braking": hard_braking,
        "anticipation": 0.5 / math.sqrt(usual_acceleration * usual_braking),
        "headway": kind.headway_s,
        "standstill_gap": kind.standstill_gap_m,
        "preview": max(2.5 * axle, 0.6 * road.lanes[0].width),
        "preview_s": max(1.0, math.sqrt(2.0 * road.lanes[0].width / grip)),
        "round": kind.round,
    }


def road_tables(scenario: Scenario, road: Road) -> tuple[Array, Array]:
    """SAMPLE for every line, and LEG for every lane of every route, route by route."""
    sideways, braking = min(3.0, 0.35 * scenario.friction * GRAVITY), bend_braking(scenario)
    blocks, first_samples, total = {}, {}, 0
    for line in dict.fromkeys(lane.line for lane in road.lanes):
        block = np.zeros(len(line.points), SAMPLE)
        block["x"], block["y"] = line.points.T
        block["cos"], block["sin"], block["curvature"] = np.cos(line.headings), np.sin(line.headings), line.curvatures
        # The speed at each sample from which every bend ahead can be reached by gentle braking, round a circuit too.
        caps2 = np.tile(sideways / np.maximum(np.abs(line.curvatures), sideways / _NO_CAP2), 1 + line.closed)
        run = 2 * braking * line.spacing * np.arange(len(caps2))
        block["speed_cap2"] = (np.minimum.accumulate((caps2 + run)[::-1])[::-1] - run)[: len(block)]
        blocks[line], first_samples[line] = block, total
        total += len(block)

    shapes, connectors = [], sum(lane.connector for lane in road.lanes)
    for index, lane in enumerate(road.lanes):
        section = [place for place, other in enumerate(road.lanes) if other.line is lane.line]
        shapes.append(
            {
                "length": lane.length,
                "first_sample": first_samples[lane.line],
                "steps": len(lane.line.points) - 1,
                "spacing": lane.line.spacing,
                "per_metre": 1 / lane.line.spacing,
                "shift": lane.shift,
                "lane": index,
                "first_lane": section[0],
                "lanes": len(section),
                "slowest": math.sqrt(blocks[lane.line]["speed_cap2"].min()),
                "connector": index - len(road.lanes) + connectors if lane.connector else -1,
                "closed": lane.line.closed,
            }
        )
    legs: list[dict] = []
    for route in road.routes:
        first, start = len(legs), 0.0
        for place, index in enumerate(route.lanes):
            last = place == len(route.lanes) - 1
            crossing = -1 if last else first + (place | 1)
            legs.append(shapes[index] | {"start": start, "first": place == 0, "last": last, "crossing": crossing})
            start += road.lanes[index].length
        cap2 = _NO_CAP2
        for leg in reversed(legs[first:]):
            leg["exit_cap2"] = cap2
            cap2 = min(blocks[road.lanes[leg["lane"]].line]["speed_cap2"][0], cap2 + 2 * braking * leg["length"])
    return np.concatenate(list(blocks.values())), rows(LEG, legs)
