"""pybullet's own window.

It runs in a process of its own, because pybullet allows one window in a process, and ends that process when the user
closes the window or the display is missing.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import time
import weakref

from roadbed.envs.inputs import InputError
from roadbed.envs.views.snapshot import Snapshot
from roadbed.envs.views.staging import host_of
from roadbed.envs.world.roads import Road

SHOWN = b"+"  # the window's answer to each message; anything else is the cause of a failure


def has_display() -> bool:
    """Whether a window can be expected to open. pybullet needs X11 (or XWayland) outside Windows and macOS."""
    return sys.platform in ("win32", "darwin") or bool(os.environ.get("DISPLAY"))


class Window:
    """Shows snapshots `fps` times a second. The camera follows the host; the mouse turns and zooms it."""

    def __init__(self, road: Road | None, fps: float = 10.0, size: tuple[int, int] = (1280, 720)) -> None:
        if not fps > 0:
            raise InputError(f"fps must be above 0, not {fps!r}")
        if not has_display():
            raise InputError("cannot open a window: DISPLAY is not set; draw pictures or an animation instead")
        self._period, self._due = 1 / fps, 0.0
        command = [sys.executable, "-P", "-m", "roadbed.envs.views.window_process"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._stop = weakref.finalize(self, _stop, self._process)
        if not self._send((road, size)):
            display = os.environ.get("DISPLAY", "")
            raise InputError(f"cannot open a window: the display {display!r} does not answer, or has no OpenGL")

    @property
    def is_open(self) -> bool:
        return self._stop.alive and self._process.poll() is None

    def show(self, snapshot: Snapshot) -> bool:
        """Wait until the next frame is due, and show it. Once the window is closed, return False at once."""
        host_of(snapshot)
        if not self.is_open:
            return False
        time.sleep(max(0.0, self._due - time.monotonic()))
        # A late frame delays those after it; hurrying to catch up would look like a jump.
        self._due = max(self._due, time.monotonic() - self._period / 2) + self._period
        return self._send(snapshot)

    def close(self) -> None:
        """Close the window. A second call does nothing."""
        self._stop()

    def _send(self, message: object) -> bool:
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(OSError):  # the window has gone, which the answer will show
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
        answer = self._process.stdout.readline().strip()
        if answer != SHOWN:
            self.close()
        if answer not in (SHOWN, b""):
            raise RuntimeError(f"pybullet's window failed: {answer.decode()}")
        return answer == SHOWN


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with contextlib.suppress(OSError), process:  # closes the pipes, and waits
        pass
