"""What a table's columns mean: named by the user, or known from the data set's own header."""

from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

from roadbed.envs.inputs import Settings

Category: TypeAlias = Literal["car", "van", "truck", "motorcycle", "ignore"]

METRES = {"m": 1.0, "ft": 0.3048, "cm": 0.01}
METRES_PER_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "ft/s": 0.3048, "mph": 0.44704}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "date": 1e-6}  # dates are read as microseconds
COLUMN_KEYS = ("vehicle", "time", "x", "y", "heading", "speed", "length", "width", "category", "site")

CLASS_WORDS: dict[str, Category] = {
    **dict.fromkeys(("car", "auto", "taxi"), "car"),
    "van": "van",
    **dict.fromkeys(("truck", "bus", "truck_bus", "trailer", "lorry"), "truck"),
    **dict.fromkeys(("motorcycle", "motorbike", "bicycle"), "motorcycle"),
    **dict.fromkeys(("pedestrian", "pedestrian/bicycle", "animal"), "ignore"),
}


class TableFormat(Settings):
    """A table's columns and units. With no column named, the other keys amend a layout that is recognised."""

    vehicle: str | None = None
    """Column of the vehicle's id."""
    time: str | None = None
    """Column of the time, the date and time, or the frame number."""
    x: str | None = None
    """Column of the position's first coordinate."""
    y: str | None = None
    """Column of its second coordinate."""
    heading: str | None = None
    """Column of the heading, from the x axis towards the y axis; without it, headings come from the paths."""
    speed: str | None = None
    """Column of the speed, which serves only to check the units."""
    length: str | None = None
    """Column of the vehicle's length; where blank, its class gives one."""
    width: str | None = None
    """Column of the vehicle's width."""
    category: str | None = None
    """Column of the vehicle's class; without it, the size decides."""
    site: str | None = None
    """Column that tells apart the locations or recordings in one file."""
    length_unit: Literal["m", "ft", "cm"] | None = None
    """Unit of positions and sizes: m, ft or cm."""
    time_unit: Literal["s", "ms", "us", "ns", "frame", "date"] | None = None
    """Unit of time: s, ms, us, ns, frame, or date (as in 2022-10-07 17:52:13.5)."""
    frame_rate_hz: float | None = Field(None, gt=0, le=10_000)
    """Frames per second, where time_unit is frame."""
    heading_unit: Literal["deg", "rad"] | None = None
    """Unit of the heading: deg or rad."""
    speed_unit: Literal["m/s", "km/h", "ft/s", "mph"] | None = None
    """Unit of the speed: m/s, km/h, ft/s or mph."""
    position: Literal["centre", "front", "rear", "corner"] | None = None
    """Where on the vehicle x and y lie: centre (the default), front, rear, or its box's corner of least x and y."""
    y_down: bool | None = None
    """True where y points down, as in an image."""
    classes: dict[str, Category] | None = None
    """What the class column's codes mean: car, van, truck, motorcycle or ignore."""
    only_site: str | None = None
    """Read only the rows with this value in the site column."""

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        if self.columns:
            needed = ["vehicle", "time", "x", "y", "length_unit", "time_unit"]
            needed += [f"{key}_unit" for key in ("heading", "speed") if key in self.columns]
            needed += ["frame_rate_hz"] * (self.time_unit == "frame") + ["site"] * (self.only_site is not None)
            needed += ["length", "width"] * (self.position == "corner")
            if missing := [key for key in needed if getattr(self, key) is None]:
                raise ValueError(f"also give {', '.join(missing)}")
        return self

    @property
    def columns(self) -> dict[str, str]:
        """The named columns, by key."""
        return {key: name for key in COLUMN_KEYS if (name := getattr(self, key)) is not None}

    @property
    def tick_s(self) -> float:
        """Seconds in one unit of the time column."""
        return SECONDS.get(self.time_unit or "s") or 1 / (self.frame_rate_hz or 1.0)


_NGSIM_START = "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y v_Length v_Width "
_NGSIM_START += "v_Class v_Vel v_Acc Lane_ID "
_NGSIM_ARTERIAL = "O_Zone D_Zone Int_ID Section_ID Direction Movement "
_NGSIM_END = "Preceding Following Space_Headway Time_Headway "
# The header that a file without one would have, by its number of columns.
NGSIM_HEADERS = {
    18: (_NGSIM_START + _NGSIM_END).split(),
    24: (_NGSIM_START + _NGSIM_ARTERIAL + _NGSIM_END).split(),
    25: (_NGSIM_START + _NGSIM_ARTERIAL + _NGSIM_END + "Location").split(),
}


def _layout(columns: str, **others: object) -> dict[str, object]:
    return dict(pair.split("=") for pair in columns.split()) | others


# A header with all of a layout's columns is that layout; only OPTIONAL_KEYS may be absent.
OPTIONAL_KEYS = ("speed", "category", "site")
LAYOUTS = {
    "NGSIM": _layout(
        "vehicle=Vehicle_ID time=Global_Time x=Local_X y=Local_Y length=v_Length width=v_Width speed=v_Vel "
        "category=v_Class site=Location length_unit=ft time_unit=ms speed_unit=ft/s position=front",
        classes={"1": "motorcycle", "2": "car", "3": "truck"},
    ),
    "highD": _layout(
        "vehicle=id time=frame x=x y=y length=width width=height speed=xVelocity category=class "
        "length_unit=m time_unit=frame speed_unit=m/s position=corner",
        frame_rate_hz=25.0,
        y_down=True,
    ),
    "inD": _layout(
        "vehicle=trackId time=frame x=xCenter y=yCenter heading=heading length=length width=width speed=lonVelocity "
        "category=class site=recordingId length_unit=m time_unit=frame heading_unit=deg speed_unit=m/s",
        frame_rate_hz=25.0,
    ),
    "INTERACTION": _layout(
        "vehicle=track_id time=timestamp_ms x=x y=y heading=psi_rad length=length width=width category=agent_type "
        "site=case_id length_unit=m time_unit=ms heading_unit=rad"
    ),
}
