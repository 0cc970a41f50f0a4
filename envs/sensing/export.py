"""A layout in other tools' formats: URDF, xacro, CARLA's sensor JSON and CSV."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from roadbed.envs.sensing.host_mesh import placed_mesh
from roadbed.envs.sensing.layouts import Layout, Sensor
from roadbed.envs.sensing.parts import Beam
from roadbed.envs.world.vehicles import VehicleKind

FORMAT = 1
SENSOR_SIZE_M, SENSOR_MASS_KG = 0.06, 0.1  # a marker's: catalogues hold neither
SCAN_HZ = 10
IMAGE_WIDTH = 1280  # pixels
_POSE = ("x", "y", "z", "yaw_deg", "pitch_deg")


def to_urdf(layout: Layout, host: VehicleKind) -> str:
    """The host's box as `base_link`, whose origin is the vehicle frame's, with a link fixed to it for each sensor."""
    robot = Element("robot", name=_identifier(host.name) or "vehicle")
    _add_host(robot, host)
    _add_sensors(robot, layout, "base_link")
    return _xml(robot)


def to_xacro(layout: Layout, host: VehicleKind) -> str:
    """A macro that fixes the sensors to any link. Unless `standalone` is false, it is used once, on the host's box."""
    robot = Element(
        "robot", {"name": _identifier(host.name) or "vehicle", "xmlns:xacro": "http://www.ros.org/wiki/xacro"}
    )
    xyz, rpy = "0 0 0", "0 0 0"
    if host.mesh:
        mesh = placed_mesh(host)
        xyz, rpy = (
            _numbers(mesh.origin),
            _numbers(Rotation.from_matrix(mesh.axes.T).as_euler("xyz", suppress_warnings=True)),
        )
    SubElement(robot, "xacro:arg", name="standalone", default="true")
    macro = SubElement(robot, "xacro:macro", name="sensor_rig", params=f"parent prefix:='' xyz:='{xyz}' rpy:='{rpy}'")
    _add_inertia(SubElement(macro, "link", name="${prefix}rig"), SENSOR_MASS_KG, [SENSOR_SIZE_M] * 3, 0.0)
    _add_joint(macro, "${parent}", "${prefix}rig", "${xyz}", "${rpy}")
    _add_sensors(macro, layout, "${prefix}rig", "${prefix}")
    alone = SubElement(robot, "xacro:if", value="$(arg standalone)")
    _add_host(alone, host)
    SubElement(alone, "xacro:sensor_rig", {"parent": "base_link", "xyz": "0 0 0", "rpy": "0 0 0"})
    return _xml(robot)


def to_carla(layout: Layout, host: VehicleKind) -> str:
    """A CARLA sensor for each beam. There, y is to the right, yaw turns right and a positive pitch looks up."""
    sensors = []
    for name, sensor in zip(link_names(layout), layout.sensors, strict=True):
        pose = {"x": sensor.x, "y": 0.0 - sensor.y, "z": sensor.z}
        pose |= {"roll": 0.0, "pitch": 0.0 - sensor.pitch_deg, "yaw": 0.0 - sensor.yaw_deg}
        for number, beam in enumerate(sensor.beams, 1):
            blueprint, attributes = _blueprint(sensor, beam)
            own = name if number == 1 else f"{name}_beam_{number}"
            sensors.append({"type": blueprint, "id": own, **pose, "attributes": attributes})
    return json.dumps({"format": FORMAT, "vehicle": host.name, "sensors": sensors}, indent=1) + "\n"


def to_csv(layout: Layout, host: VehicleKind) -> str:
    """A row for each sensor, so that prices add up. Further beams have further columns."""
    most = max((len(sensor.beams) for sensor in layout.sensors), default=1)
    figures = [
        f"beam_{number}_{key}" if number > 1 else key for number in range(1, most + 1) for key in Beam.model_fields
    ]
    text = io.StringIO()
    table = csv.DictWriter(text, ["sensor", "part", "kind", "price", *_POSE, *figures], lineterminator="\n")
    table.writeheader()
    for name, sensor in zip(link_names(layout), layout.sensors, strict=True):
        part = " ".join((sensor.part or "").split())
        # An apostrophe keeps a spreadsheet from taking text for a formula, whichever separator it splits at.
        part = re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", part)
        values = [*sensor.pose, *(getattr(beam, key) for beam in sensor.beams for key in Beam.model_fields)]
        table.writerow(dict(zip(table.fieldnames, [name, part, sensor.kind, sensor.price, *values], strict=False)))
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()  # Excel needs the mark to read UTF-8


WRITERS: dict[str, Callable[..., str]] = {"urdf": to_urdf, "xacro": to_xacro, "carla": to_carla, "csv": to_csv}


def link_names(layout: Layout) -> list[str]:
    """A name for each sensor, the same in every format: sensor_1_ars408, …"""
    names = (_identifier(sensor.part or "") for sensor in layout.sensors)
    return [f"sensor_{number}_{name}".rstrip("_") for number, name in enumerate(names, 1)]


def _identifier(text: str) -> str:
    """Users' text as a name that ROS takes, and in which XML and xacro find nothing to evaluate."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:60]


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 9) + 0.0:.10g}" for value in values)


def _add_host(parent: Element, host: VehicleKind) -> None:
    body, link = host.body()[0], SubElement(parent, "link", name="base_link")
    size, height = 2 * body["half"], body["centre"][2]
    _add_inertia(link, host.mass_kg, size, height)
    for role in ("visual", "collision"):
        shape = SubElement(link, role)
        SubElement(shape, "origin", xyz=_numbers((0, 0, height)))
        if host.round:
            SubElement(
                SubElement(shape, "geometry"), "cylinder", radius=_numbers(size[:1] / 2), length=_numbers(size[2:])
            )
        else:
            SubElement(SubElement(shape, "geometry"), "box", size=_numbers(size))


def _add_sensors(parent: Element, layout: Layout, base: str, prefix: str = "") -> None:
    for name, sensor in zip(link_names(layout), layout.sensors, strict=True):
        beams = ", ".join(
            f"{beam.range_m:g} m at {beam.fov_deg:g} x {beam.vertical_fov_deg:g} deg" for beam in sensor.beams
        )
        parent.append(ElementTree.Comment(f" {sensor.kind}: {beams} "))
        link = SubElement(parent, "link", name=prefix + name)
        _add_inertia(link, SENSOR_MASS_KG, [SENSOR_SIZE_M] * 3, 0.0)
        SubElement(SubElement(SubElement(link, "visual"), "geometry"), "box", size=_numbers([SENSOR_SIZE_M] * 3))
        rpy = np.radians([0.0, sensor.pitch_deg, sensor.yaw_deg])
        _add_joint(parent, base, prefix + name, _numbers(sensor.pose[:3]), _numbers(rpy))


def _add_inertia(link: Element, mass: float, size: Any, height: float) -> None:
    x, y, z = mass * np.square(size) / 12
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=_numbers((0, 0, height)))
    SubElement(inertial, "mass", value=_numbers([mass]))
    moments = {"ixx": y + z, "ixy": 0, "ixz": 0, "iyy": x + z, "iyz": 0, "izz": x + y}
    SubElement(inertial, "inertia", {key: f"{moment:.6g}" for key, moment in moments.items()})


def _add_joint(parent: Element, base: str, link: str, xyz: str, rpy: str) -> None:
    joint = SubElement(parent, "joint", name=f"{link}_joint", type="fixed")
    SubElement(joint, "parent", link=base)
    SubElement(joint, "child", link=link)
    SubElement(joint, "origin", xyz=xyz, rpy=rpy)


def _xml(robot: Element) -> str:
    robot.insert(
        0, ElementTree.Comment(f" Roadbed sensor layout, format {FORMAT}. Each sensor looks along its x axis. ")
    )
    ElementTree.indent(robot)
    return f'<?xml version="1.0"?>\n{ElementTree.tostring(robot, "unicode")}\n'


def _blueprint(sensor: Sensor, beam: Beam) -> tuple[str, dict[str, Any]]:
    """The nearest of CARLA's sensors, and its attributes."""
    wide, high = beam.fov_deg, beam.vertical_fov_deg
    if sensor.kind == "camera" and wide < 170:
        rows = IMAGE_WIDTH * math.tan(math.radians(high) / 2) / math.tan(math.radians(wide) / 2)
        return "sensor.camera.rgb", {"fov": wide, "image_size_x": IMAGE_WIDTH, "image_size_y": max(round(rows), 1)}
    if sensor.kind == "camera":  # a pinhole cannot see so wide; this camera's `fov` is the vertical one
        size = {"image_size_x": IMAGE_WIDTH, "image_size_y": max(round(IMAGE_WIDTH * high / wide), 1)}
        return "sensor.camera.rgb_fisheye", {"camera_model": "equidistant", "fov": high, **size}
    if sensor.kind != "lidar" and wide < 180:
        return "sensor.other.radar", {"range": beam.range_m, "horizontal_fov": wide, "vertical_fov": high}
    step = beam.vertical_resolution_deg or high / 31
    gaps = math.floor(high / step + 1e-9)
    return "sensor.lidar.ray_cast", {
        "range": beam.range_m,
        "horizontal_fov": wide,
        "upper_fov": round(gaps * step / 2, 6),
        "lower_fov": 0.0 - round(gaps * step / 2, 6),
        "channels": gaps + 1,
        "rotation_frequency": SCAN_HZ,
        "points_per_second": round((gaps + 1) * wide / (beam.resolution_deg or 0.2) * SCAN_HZ),
    }
