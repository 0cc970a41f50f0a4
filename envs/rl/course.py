"""A driving task, laid out as the tables that kernels read. A `Course` goes with a `Worlds` of the same length."""

import math
from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.rl.batches import outcome_type
from roadbed.envs.rl.default_layouts import default_layout
from roadbed.envs.rl.driving_settings import DrivingSettings, Rewards
from roadbed.envs.sensing.layouts import Layout, load_layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.world import state
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.tables import rows
from roadbed.envs.world.world import World

OBSERVATIONS = ("ranges", "neighbours", "detected", "camera")
RANGES, NEIGHBOURS, DETECTED, CAMERA = range(len(OBSERVATIONS))
CONTROLS = {"continuous": state.DIRECT, "manoeuvre": state.MANOEUVRE, "speed": state.REFERENCE_SPEED}

RAY_FOV_DEG = 0.1  # a beam this narrow is a single ray
BEAM_GROUP = 24  # beams that are tested against a body at once
GOAL_S = 25.0  # at the limit: the default goal on a road without a junction
GOAL_BEYOND_JUNCTION_S = 1.5

_real, _index, _flag = np.float64, np.int64, np.bool_

TERMS = record_type(**dict.fromkeys(Rewards.model_fields, _real))

OUTCOME = outcome_type(
    is_success=_flag,
    crashed=_flag,
    off_road=_flag,
    seed=_index,  # of the episode
    speed=_real,  # m/s
    distance=_real,  # m along the route since the start
    rewards=TERMS,
)

TASK = record_type(
    weights=TERMS,
    observation=_index,
    control=_index,
    neighbours=_index,
    step_limit=_index,
    limit=_real,  # m/s: the speed limit for the host's kind
    goal=_real,  # m beyond the start
    goal_beyond_junction=_real,
    reach=_real,  # m from an agent's centre, within which it may observe something
    table_range=_real,
    noise=_real,  # rad
    ray_half_fov=_real,
)

AGENT = record_type(
    seed=_index,
    id=_index,  # of its vehicle
    start=_real,  # m along its route
    reached=_real,  # at the previous decision
    goal=_real,
    wanted_lane=_index,  # by the scripted baseline
    found=_index,  # bodies within its reach, when it last looked
    terminated=_flag,
    truncated=_flag,
)

NEARBY = record_type(  # goes with a row of Course.near
    row=_index,  # in World.bodies()
    x=_real,  # m, of its centre from the agent's, in the agent's level frame
    y=_real,
    vx=_real,  # m/s, its velocity less the agent's
    vy=_real,
    cos=_real,  # of its heading less the agent's
    sin=_real,
    vehicle=_flag,
    detected=_flag,
)

ECHO = record_type(distance=_real, closing=_real)  # m and m/s, of the nearest thing that a beam meets


class Course(NamedTuple):
    task: Array  # TASK (1,)
    cones: Array  # CONE (beams,)
    wedges: Array  # see beam_wedges
    host: Array  # BODY (1,), in its own frame
    shell: tuple[Array, Array] | None  # Rig.tree
    agents: Array  # AGENT (worlds, agents); agent i drives row i
    # Scratch. A thread uses the row of the first world in its share.
    near: Array  # BODY (worlds, bodies), in the agent's frame
    nearby: Array  # NEARBY (worlds, bodies)
    echoes: Array  # ECHO (worlds, beams)


def beam_wedges(cones: Array, noise: float) -> Array:
    """Seen from above, a wedge around all that each beam can meet, (7, beams), in columns for vector instructions.

    The rows are the apex (x, y), the direction (cos, sin), the tangent of half the angle, and how far the wedge reaches
    behind and ahead. A beam that is too wide for a wedge gets a band.
    """
    half, tilt = cones["half_fov"], np.arctan2(np.abs(cones["pitch"][:, 1]), cones["pitch"][:, 0]) + noise
    widest = np.arctan2(np.sin(half), np.cos(half) * np.cos(tilt) - cones["max_slope"] * np.sin(tilt)) + noise
    narrow = (half < 1.5) & (widest < 1.5)
    slope, behind = np.where(narrow, np.tan(widest), 1e6), np.where(narrow, 0.0, cones["far"] + 1e-3)
    wedges = np.full((7, -(-len(cones) // BEAM_GROUP) * BEAM_GROUP), np.nan, np.float32)  # spare ones touch nothing
    wedges[:, : len(cones)] = *cones["origin"][:, :2].T, *cones["yaw"].T, slope, behind, cones["far"]
    return wedges


def chosen_layout(settings: DrivingSettings, world: World) -> Layout:
    if isinstance(settings.layout, str):
        return load_layout(settings.layout)
    return settings.layout or default_layout(world.kinds[0], world.road)


def plan_course(settings: DrivingSettings, world: World, layout: Layout, agents: int) -> Course:
    arrays, host = world.arrays, world.kinds[0]
    rig = Rig.of(layout, host, settings.layout if isinstance(settings.layout, str) else "layout")
    cones = rig.cones
    observation, limit = OBSERVATIONS.index(settings.observation), float(arrays.kinds["cruise_speed"][0])
    sensed = (cones["far"] + np.linalg.norm(cones["origin"], axis=1)).max(initial=0.0)
    table_range = settings.neighbour_range_m or cones["far"].max(initial=0.0) or world.road.traffic.sight_m
    task = {
        "weights": tuple(settings.rewards.model_dump().values()),
        "observation": observation,
        "control": CONTROLS[settings.action],
        "neighbours": settings.neighbours,
        "step_limit": max(round(settings.time_limit_s * settings.decision_hz), 1),
        "limit": limit,
        "goal": settings.goal_m or GOAL_S * limit,
        "goal_beyond_junction": settings.goal_m or GOAL_BEYOND_JUNCTION_S * limit,
        "reach": max(sensed, table_range if observation == NEIGHBOURS else 0.0),
        "table_range": table_range,
        "noise": math.radians(settings.beam_noise_deg),
        "ray_half_fov": math.radians(RAY_FOV_DEG) / 2 * (1 + 1e-9),
    }
    count, bodies = len(arrays.clocks), arrays.vehicles.shape[1] + len(arrays.buildings)
    return Course(
        task=rows(TASK, [task]),
        cones=cones,
        wedges=beam_wedges(cones, math.radians(settings.beam_noise_deg)),
        host=host.body(),
        shell=rig.tree,
        agents=np.zeros((count, agents), AGENT),
        near=np.zeros((count, bodies), BODY),
        nearby=np.zeros((count, bodies), NEARBY),
        echoes=np.zeros((count, len(cones)), ECHO),
    )
