"""Traffic that is known everywhere and always, and the files that cameras would make of a part of it."""

import numpy as np

from roadbed.envs.traffic.files import TableFormat
from roadbed.envs.traffic.region import Region
from roadbed.envs.world.vehicles import load_vehicle

CAR = load_vehicle("car")
HIGHWAY = Region(ahead_m=60, behind_m=40, side_m=15)
PLAIN = TableFormat(vehicle="id", time="t", x="x", y="y", length_unit="m", time_unit="s")
ROW = np.dtype([("id", int), ("frame", int), ("place", complex), ("heading", float), ("speed", float)])
FOOT = 0.3048
NGSIM_HEADER = (
    "Vehicle_ID,Frame_ID,Total_Frames,Global_Time,Local_X,Local_Y,Global_X,Global_Y,v_Length,v_Width,v_Class,v_Vel,"
    "v_Acc,Lane_ID,Preceding,Following,Space_Headway,Time_Headway"
)


def streams(lanes, seconds, seed=0, gaps=(12.0, 45.0), reach=300.0):
    """Rows for straight lanes, each (a point on it, heading, speed), filled for `reach` metres both ways."""
    rng, rows, count = np.random.default_rng(seed), [], 0
    frames = np.arange(round(seconds * 10) + 1)
    for point, heading, speed in lanes:
        start = reach - rng.uniform(0, gaps[0])
        while start > -reach - speed * seconds:
            along = start + speed * frames / 10
            inside = np.abs(along) < reach
            count += 1
            track = np.zeros(inside.sum(), ROW)
            track["id"], track["frame"], track["heading"], track["speed"] = count, frames[inside], heading, speed
            track["place"] = point + along[inside] * np.exp(1j * heading)
            rows.append(track)
            start -= rng.uniform(*gaps)
    return np.concatenate(rows)


def highway(seconds=40.0, seed=0, **options):
    return streams([(0j, 0.0, 11.3), (3.6j, 0.0, 14.9), (7.2j, 0.0, 19.1)], seconds, seed, **options)


def crossroads(seconds=40.0, seed=0):
    lanes = [(-2j, 0.0, 9.1), (2j, np.pi, 11.3), (2, np.pi / 2, 10.7), (-2, -np.pi / 2, 8.3)]
    return streams(lanes, seconds, seed)


def filmed(rows, reach=120.0):
    """The rows within `reach` of the origin along both axes."""
    return rows[np.maximum(np.abs(rows["place"].real), np.abs(rows["place"].imag)) < reach]


def seen_in(rows, frame):
    """For each row, whether its vehicle appears in `frame`."""
    return np.isin(rows["id"], rows["id"][rows["frame"] == frame])


def write_plain(path, rows):
    columns = [rows["id"], rows["frame"] / 10, rows["place"].real, rows["place"].imag]
    np.savetxt(path, np.column_stack(columns), fmt="%d,%.1f,%.17g,%.17g", header="id,t,x,y", comments="")
    return path


def ngsim_cells(rows):
    """The 18 columns as text: 15 × 6 ft cars, by their front bumpers, on a road along Local_Y."""
    fronts = 1j * (rows["place"] / FOOT + 7.5 * np.exp(1j * rows["heading"]))
    return [
        f"{row['id']} {row['frame']} 0 {1113433135300 + 100 * row['frame']} {front.real:.3f} {front.imag:.3f} 0 0 "
        f"15.0 6.0 2 {row['speed'] / FOOT:.2f} 0.00 1 0 0 0.00 0.00".split()
        for row, front in zip(rows, fronts, strict=True)
    ]


def write_cells(path, cells, separator=",", above=(), encoding="utf-8", newline="\n"):
    path.write_bytes(newline.join([*above, *map(separator.join, cells), ""]).encode(encoding))
    return path
