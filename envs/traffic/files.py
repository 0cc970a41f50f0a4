"""Reading a file of recorded traffic."""

from pathlib import Path

from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.commonroad_xml import read_commonroad
from roadbed.envs.traffic.formats import TableFormat
from roadbed.envs.traffic.recording import Recording
from roadbed.envs.traffic.tracks import make_tracks

__all__ = ["Recording", "TableFormat", "read_recording"]

MAX_BYTES = 4_000_000_000  # a 15-minute NGSIM recording has under 200 MB


def read_recording(path: str | Path, table: TableFormat | None = None) -> Recording:
    """Read a CommonRoad scenario (.xml), or a table whose layout is known or named in `table`."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError(f"{path}: the file is empty")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB")
    if path.suffix.lower() == ".xml":
        return Recording(path, make_tracks(read_commonroad(path), path))
    from roadbed.envs.traffic.tables import read_table  # DuckDB is slow to import

    return Recording(path, make_tracks(read_table(path, table), path))
