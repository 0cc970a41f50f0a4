import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from rl.env_cases import make

from roadbed.envs.inputs import InputError

CASES = ["highway-bullet", "intersection-kinematic", "crossing-analytic", "crossing-embodied", "placement-static"]


@pytest.mark.parametrize("case", CASES)
def test_pictures_follow_the_episode_and_leave_it_alone(case, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with make(case, render_mode="rgb_array", render_size=(160, 90)) as env, make(case) as unseen:
        env.reset(seed=0), unseen.reset(seed=0)
        frames, action = [env.render()], np.full(env.action_space.shape, -0.5, np.float32)
        for _ in range(3):
            assert np.array_equal(env.step(action)[0], unseen.step(action)[0])
            frames.append(env.render())
        assert (frames[0].shape, frames[0].dtype) == ((90, 160, 3), np.uint8)
        assert np.array_equal(frames[-1], env.render())
        assert not np.array_equal(frames[0][25:], frames[-1][25:])  # below the caption


def test_each_view_differs():
    pictures = set()
    for view in ("chase", "high", "junction", "driver", "above"):
        env = make("intersection-kinematic", render_mode="rgb_array", view=view, render_size=(64, 36))
        env.reset(seed=0)
        pictures.add(env.render().tobytes())
    assert len(pictures) == 5


def test_record_video(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = make("highway-bullet", render_mode="rgb_array", render_size=(160, 96), time_limit_s=0.9)
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as env:
        env.reset(seed=0)
        while not env.step(np.zeros(2, np.float32))[3]:
            pass
    with moviepy.VideoFileClip(next((tmp_path / "videos").glob("*.mp4"))) as clip:
        assert (clip.size, clip.duration) == ([160, 96], pytest.approx(1.0, abs=0.11))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_window_needs_a_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with make("highway-kinematic", render_mode="human") as env, pytest.raises(InputError, match="DISPLAY is not set"):
        env.reset(seed=0)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")
def test_the_window_opens_under_a_virtual_display():
    code = """
import gymnasium, roadbed.envs
with gymnasium.make("roadbed/Highway-v0", render_mode="human") as env:
    env.reset(seed=0)
    env.step(env.unwrapped.scripted_action())
    window = env.unwrapped.batch.screen._window
    assert window.is_open and env.render() is None
assert not window.is_open
"""
    subprocess.run(["xvfb-run", "-a", sys.executable, "-c", code], check=True, timeout=120)
