"""Reading an NGSIM-layout file and counting its density: a real recording's 1.2 million rows, and ten times that.

Each file is read by a fresh process, so the figures include starting Python and the peak memory is its own.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from figures import figure

ROWS = 1_200_000
# Six lanes of 500 m at 6 to 11 m/s, a car every 2.5 s in each: about 140 vehicles at once, as on I-80.
TRAFFIC = """
COPY (
    SELECT id + 1, frame, 0, 1113433135300 + 100 * frame, round(6 + 12 * lane + sin(y / 90 + id), 3), round(y, 3),
           6042842.116, 2133117.662, 14.5, 6.4, 2, speed, 0.0, lane + 1, 0, 0, 0.0, 0.0
    FROM (
        SELECT id, id % 6 AS lane, 20.0 + 3 * lane AS speed, speed * step / 10 AS y,
               id // 6 * 25 + (hash(id) % 10)::BIGINT + step AS frame
        FROM (SELECT range // 820 AS id, range % 820 AS step FROM range({rows} * 2))
    )
    WHERE y < 1640 LIMIT {rows}
) TO '{path}' (HEADER false, DELIMITER '{separator}')
"""
JOB = """
import json, resource, sys, time
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.files import read_recording
from roadbed.envs.traffic.region import Region
from roadbed.envs.world.vehicles import load_vehicle

spans = read_recording(sys.argv[1]).spans(load_vehicle("car"), Region(ahead_m=60, behind_m=40, side_m=15))
sightings = int(Density.of(spans).counts.sum())
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([sightings, peak / 1e9, time.process_time()]))
"""


def measure(rows, separator=","):
    """Seconds, sightings, peak gigabytes and processor seconds."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trajectories.txt"
        duckdb.execute(TRAFFIC.format(rows=rows, path=path, separator=separator))
        start = time.perf_counter()
        output = subprocess.run([sys.executable, "-c", JOB, path], stdout=subprocess.PIPE, check=True).stdout
        return time.perf_counter() - start, *json.loads(output)


def main():
    measure(ROWS // 10)  # compiles
    seconds, sightings, peak, processor = measure(ROWS)
    figure("1.2 million rows: file to density", seconds, "s", at_most=15)
    figure("  processor time", processor, "s")
    figure("  peak memory", peak, "GB", at_most=2)
    figure("  sightings counted", sightings)
    figure("1.2 million rows, separated by spaces: file to density", measure(ROWS, " ")[0], "s", at_most=15)
    if "--quick" not in sys.argv:
        longer, _, peak, processor = measure(10 * ROWS)
        figure("12 million rows: time over that of 1.2 million", longer / seconds, "×", at_most=12)
        figure("  processor time", processor, "s")
        figure("  peak memory", peak, "GB", at_most=2)


if __name__ == "__main__":
    main()
