import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab
from views.view_scenes import placed

from roadbed.envs.inputs import InputError
from roadbed.envs.views import Snapshot, Window, has_display, mounted_beams
from roadbed.envs.world.roads import load_road


@pytest.fixture
def display(monkeypatch):
    """An X server of this test's own."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "320x240x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield server
        server.terminate()


def host_appears():
    for _ in range(100):
        screen = np.array(ImageGrab.grab(), int)
        if (screen[..., 2] - screen[..., 0] > 120).sum() > 100:
            return True
        time.sleep(0.1)
    return False


def test_the_window_shows_keeps_time_and_outlives_its_display(display, capfd):
    bodies = placed(("car", 1.75, -20, 1.57), ("van", 0, 0, 0))
    snapshot = Snapshot(bodies, mounted_beams(bodies[0], [(2.25, 0, 0)] * 2, [0, 1], 0, 20, [0, 1]), [0, 2], "1 · 2")
    window = Window(load_road("intersection"), fps=5, size=(320, 240))
    assert window.show(snapshot)
    assert host_appears()
    start = time.monotonic()
    assert all(window.show(Snapshot(bodies[:count])) for count in (1, 2, 1, 2))
    assert time.monotonic() - start > 0.49

    display.terminate()  # a closed window breaks the connection in the same way
    display.wait()
    assert not all(window.show(snapshot) for _ in range(50))
    assert not window.is_open
    window.close()
    window.close()
    with pytest.raises(InputError, match="does not answer"):
        Window(None)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display_is_a_clear_error(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    assert not has_display()
    with pytest.raises(InputError, match="DISPLAY is not set"):
        Window(None)


def test_shapes_leave_no_lists_behind_in_pybullet():
    script = """
import sys
from roadbed.envs.views.models import model
from roadbed.envs.views.window_process import _prop, pybullet
pybullet.connect(pybullet.DIRECT)
for _ in range(2):
    _prop(model(0, 4.5, 1.8, 1.5).mesh.triangles)
    print(sys.getallocatedblocks())
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, timeout=60).stdout
    before, after = map(int, printed.split())
    assert after - before < 500  # a car's corners are over 30,000 objects
