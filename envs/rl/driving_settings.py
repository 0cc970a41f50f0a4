"""The settings of a driving environment: a scenario, and what the agent sees, does and is paid for in it."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from roadbed.envs.inputs import Settings
from roadbed.envs.rl.single import Size, View
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.world.scenario import Scenario


class Rewards(Settings):
    """The weight of each term of the reward. The first seven are paid by the second, and the last three once."""

    progress: float = 1.0
    """Times the speed along the route as a share of the limit, up to 1."""
    time: float = -0.5
    speeding: float = -2.0
    """Times the share by which the speed is over the limit."""
    lane: float = -1.0
    """Times the square of the offset from the lane's centre, in half lane widths."""
    headway: float = -2.0
    """Times the share by which the gap ahead falls short of one second plus the standstill gap."""
    give_way: float = -3.0
    """While it ought to wait at a junction: from 0 if gentle braking stops it at the line, to 1 if twice that."""
    comfort: float = -0.3
    """Times the square of the acceleration asked for, along and across, as a share of the tyres' grip."""
    goal: float = 5.0
    crash: float = -20.0
    off_road: float = -20.0


class DrivingSettings(Scenario):
    physics: Literal["bullet", "kinematic"] = "bullet"
    observation: Literal["ranges", "neighbours", "detected", "camera"] = "ranges"
    action: Literal["continuous", "manoeuvre", "speed"] = "continuous"
    layout: str | Layout | None = None
    """A design file, or a layout; by default 20 rays."""
    beam_noise_deg: float = Field(0.0, ge=0, le=10)
    """Each beam's yaw and pitch are off by up to this much, anew at each decision."""
    neighbours: int = Field(8, ge=1, le=200)
    """Rows in the table of neighbours."""
    neighbour_range_m: float | None = Field(None, gt=0, le=5000)
    """How far that table reaches; by default as far as the layout."""
    camera_size: Size = (84, 84)
    """Width and height of the camera's image."""
    goal_m: float | None = Field(None, gt=0)
    """How far the goal lies beyond the route's last junction or, without one, beyond the start."""
    time_limit_s: float = Field(60.0, gt=0, le=1e6)
    rewards: Rewards = Rewards()
    view: View = "chase"
    """What `rgb_array` shows."""
    render_size: Size = (640, 360)

    @field_validator("road", "host", "layout", mode="before")
    @classmethod
    def _take_paths(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return Layout.of(value, "design")
        return os.fspath(value) if isinstance(value, os.PathLike) else value
