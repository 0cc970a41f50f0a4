"""A vehicle's shape from a mesh or a URDF file: triangles in the vehicle's frame, and the dimensions that follow."""

import functools
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, unknown

MAX_BYTES = 300_000_000
MAX_TRIANGLES = 3_000_000
SUFFIXES = ("stl", "obj", "ply", "off", "glb", "gltf", "dae", "urdf")
UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
MAX_LIFT_M = 0.5  # a mesh that starts this little above z = 0 is a body without its wheels
# The least and the most length, width and height of each category, in metres.
SIZES_M = {
    "car": ((2.2, 7.0), (1.1, 2.6), (0.8, 2.4)),
    "van": ((3.0, 9.0), (1.3, 3.0), (1.4, 3.6)),
    "truck": ((4.0, 40.0), (1.6, 5.0), (1.6, 6.0)),
    "motorcycle": ((1.2, 3.5), (0.2, 1.5), (0.6, 2.2)),
    "robot": ((0.1, 5.0), (0.1, 5.0), (0.03, 3.0)),
}


class Mesh(NamedTuple):
    triangles: Array  # (n, 3, 3) m, in the vehicle's frame
    axes: Array  # rows: the vehicle's forward, left and up in the file's frame
    origin: Array  # m: the vehicle frame's origin in the file's frame


def with_dimensions(document: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """A vehicle file's entries, with the dimensions of the mesh that it names."""
    from roadbed.envs.world.vehicles import VehicleKind

    sizes = ("length_m", "width_m", "height_m", "clearance_m")
    unsized = {key: value for key, value in document.items() if key not in (*sizes, "wheelbase_m")}
    kind = VehicleKind.parse({**unsized, **dict(zip(sizes, (1, 1, 1, 0), strict=True))}, path)
    file = (path.parent / Path(str(kind.mesh)).expanduser()).resolve()
    points = _turned(kind.model_copy(update={"mesh": str(file)}), path)[0].reshape(-1, 3)
    length, width, tall = np.ptp(points, axis=0).round(4).tolist()
    length, width = (max(length, width),) * 2 if kind.round else (length, width)
    lift = round(float(points[:, 2].min()), 4)
    lift = lift if 0 <= lift <= MAX_LIFT_M else 0.0
    found = {"length_m": length, "width_m": width, "height_m": round(tall + lift, 4)}
    found["clearance_m"] = lift if lift > 0.05 else round(min(0.2, tall / 7), 4)
    given = VehicleKind.parse({**found, **document}, path)
    for key, low, high in (
        ("length_m", 0.98 * length, 1.02 * length),
        ("width_m", 0.98 * width, 1.02 * width),
        ("height_m", 0.98 * tall, tall + 2 * MAX_LIFT_M),
    ):
        if not low <= getattr(given, key) <= high:
            raise InputError(f"{path}: {key} is {getattr(given, key)}, but the mesh's is {found[key]}; leave it out")
    return {**found, **document, "length_m": length, "width_m": width, "mesh": str(file)}


def placed_mesh(kind: Any) -> Mesh:
    """A VehicleKind's mesh, centred over the origin, with its top at the vehicle's height."""
    triangles, axes = _turned(kind, kind.name)
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    origin = np.r_[(low + high)[:2] / 2, high[2] - kind.height_m]
    return Mesh(triangles - origin, axes, origin @ axes)


def _turned(kind: Any, source: object) -> tuple[Array, Array]:
    """The triangles in metres along the vehicle's axes, and those axes. Unlikely units and axes are refused."""
    file = Path(kind.mesh)
    usual = ("+z", "+y") if file.suffix.lower() in (".glb", ".gltf") else ("+x", "+z")
    forward, up = kind.mesh_forward or usual[0], kind.mesh_up or usual[1]
    if forward[-1] == up[-1]:
        raise InputError(f"{source}: mesh_forward ({forward}) and mesh_up ({up}) must be different axes")
    ahead, above = (np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1) for name in (forward, up))
    axes = np.array([ahead, np.cross(above, ahead), above])
    triangles = _read(file) @ (axes.T * UNITS_M[kind.mesh_unit])
    if cause := _why_unlikely(triangles, axes, kind.category, kind.mesh_unit):
        size = " × ".join(f"{metres:.4g}" for metres in np.ptp(triangles, axis=(0, 1)))
        raise InputError(f"{source}: {file.name} is {size} m with {forward} forward and {up} up: {cause}")
    return triangles, axes


def _why_unlikely(triangles: Array, axes: Array, category: str, unit: str) -> str:
    size, (least, most) = np.ptp(triangles, axis=(0, 1)), np.transpose(SIZES_M[category])
    names = ["xyz"[index] for index in np.abs(axes).argmax(axis=1)]
    if not least[0] <= size.max() <= most[0]:
        fitting = [name for name, m in UNITS_M.items() if least[0] <= size.max() * m / UNITS_M[unit] <= most[0]]
        advice = f'mesh_unit = "{fitting[0]}" would fit' if fitting else "check mesh_unit and category"
        return f"a {category} is {least[0]:g} to {most[0]:g} m long; {advice}"
    if category == "robot":
        return ""
    if size.argmax():
        along = names[size.argmax()]
        return f'it is longest along {along}; set mesh_forward = "+{along}" or "-{along}", and check mesh_up'
    # A vehicle is alike on its left and right, but not on its top and bottom.
    areas = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1)
    middle = triangles.min(axis=(0, 1)) + size / 2
    lopsided = np.abs(areas @ triangles.mean(axis=1) / areas.sum() - middle) / np.maximum(size, 1e-9)
    fits, fits_on_its_side = (np.all((least <= each) & (each <= most)) for each in (size, size[[0, 2, 1]]))
    if fits_on_its_side and (not fits or lopsided[1] > 0.01 + 10 * lopsided[2]):
        return f'it seems to lie on its side; set mesh_up = "+{names[1]}" or "-{names[1]}"'
    if not fits:
        return f"a {category} is {least[1]:g} to {most[1]:g} m wide and {least[2]:g} to {most[2]:g} m high"
    return ""


def _read(file: Path) -> Array:
    if file.suffix[1:].lower() not in SUFFIXES:
        advice = "; expand it to a URDF with xacro first" if file.suffix == ".xacro" else ""
        raise InputError(f"{file}: {unknown('mesh format', file.suffix[1:], SUFFIXES)}{advice}")
    return _triangles(file, _stamp(file))


def _stamp(file: Path) -> tuple[int, int]:
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    if status.st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 10**6} MB")
    return status.st_mtime_ns, status.st_size


@functools.lru_cache(maxsize=2)
def _triangles(file: Path, stamp: tuple[int, int]) -> Array:
    """The file's triangles as they stand in it. With `stamp`, a file that has changed is read anew."""
    try:
        import trimesh

        if file.suffix.lower() == ".urdf":
            scene = _urdf_scene(file)
        else:
            scene = trimesh.load(file, force="scene", process=False, skip_materials=True)
        triangles = np.array(scene.triangles if scene.geometry else [], float).reshape(-1, 3, 3)
    except ImportError:
        raise InputError(f"{file}: reading a mesh needs: pip install 'roadbed[mesh]'") from None
    except InputError:
        raise
    except Exception as error:  # each of the readers has errors of its own
        raise InputError(f"{file}: not a readable {file.suffix[1:].upper()} file: {error!s:.200}") from None
    if not len(triangles) or not np.isfinite(triangles).all():
        raise InputError(f"{file}: holds no triangles, or some that are not finite")
    if len(triangles) > MAX_TRIANGLES:
        raise InputError(f"{file}: {len(triangles):,} triangles, over the limit of {MAX_TRIANGLES:,}; simplify it")
    return triangles


def _urdf_scene(file: Path) -> Any:
    """The links' visual shapes or, if there are none, their collision shapes, with every joint at rest."""
    import yourdfpy

    def find(fname: str) -> str:
        # A package's folder is one of those above the URDF. yourdfpy itself would only log a missing mesh.
        inner = fname.removeprefix("file://").removeprefix("package://")
        names = [inner, inner.partition("/")[2]] if fname.startswith("package://") else [inner]
        for place in (folder / name for folder in file.parents for name in names):
            if place.is_file() and _stamp(place):
                return str(place)
        raise InputError(f"{file}: its mesh {fname!r} is not in the URDF's folder or any above it")

    logging.getLogger("yourdfpy").addHandler(logging.NullHandler())
    robot = yourdfpy.URDF.load(str(file), build_scene_graph=False, load_meshes=False).robot
    visual = any(link.visuals for link in robot.links)
    urdf = yourdfpy.URDF(
        robot,
        filename_handler=find,
        build_scene_graph=visual,
        load_meshes=visual,
        build_collision_scene_graph=not visual,
        load_collision_meshes=not visual,
    )
    return urdf.scene if visual else urdf.collision_scene
