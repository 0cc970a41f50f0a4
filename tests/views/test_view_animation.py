import io

import numpy as np
import pytest
from PIL import Image, ImageSequence
from views.view_scenes import placed

from roadbed.envs.inputs import InputError
from roadbed.envs.views import Chase, Snapshot, write_animation
from roadbed.envs.world.roads import load_road

BLANK = np.zeros((4, 4, 3), np.uint8)


@pytest.mark.parametrize("format", ["gif", "webp"])
def test_an_animation_keeps_its_frames_and_its_pace(tmp_path, format):
    view = Chase(load_road("highway"), (160, 90))
    frames = [view.draw(Snapshot(placed(("car", 900 + x, 0, 0)))) for x in range(15)]
    buffer, path = io.BytesIO(), tmp_path / f"clip.{format.upper()}"
    write_animation(iter(frames), buffer, 15, format)
    write_animation(frames, path, 15)
    assert path.read_bytes() == buffer.getvalue()
    with Image.open(path) as clip:
        assert (clip.format.lower(), clip.info["loop"]) == (format, 0)
        read = [(np.array(frame.convert("RGB"), int), frame.info["duration"]) for frame in ImageSequence.Iterator(clip)]
    assert sum(duration for _, duration in read) == 1000
    assert max(np.abs(pixels - frame).mean() for (pixels, _), frame in zip(read, frames, strict=True)) < 6


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        ([], {}, "at least one frame"),
        ([BLANK, BLANK[:2]], {}, "frame 1 has the size"),
        ([BLANK / 255], {}, "frame 0 must be uint8"),
        ([BLANK], {"fps": 0}, "fps must be"),
        ([BLANK], {"format": "mp4"}, "unknown format 'mp4'"),
    ],
)
def test_a_refused_animation_leaves_the_file_alone(tmp_path, frames, options, cause):
    path = tmp_path / "clip.gif"
    path.write_text("kept")
    with pytest.raises(InputError, match=cause):
        write_animation(frames, path, **options)
    assert path.read_text() == "kept"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent.*No such file"):
        write_animation([BLANK], tmp_path / "absent" / "clip.gif")
