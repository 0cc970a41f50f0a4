"""Frames to an animated GIF or WebP."""

import io
import math
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, unknown

FORMATS = ("gif", "webp")
MAX_FPS = 50  # browsers slow down a GIF whose frames last less than 20 ms


def write_animation(
    frames: Iterable[Array], target: str | Path | BinaryIO, fps: float = 10.0, format: str | None = None
) -> None:
    """Write a looping animation of uint8 frames (height, width, 3). `format` defaults to the file's suffix."""
    path = Path(target) if isinstance(target, str | Path) else None
    format = (format or (path.suffix[1:] if path else "webp")).lower()
    if format not in FORMATS:
        raise InputError(f"{path or 'animation'}: {unknown('format', format, FORMATS)}")
    if not (math.isfinite(fps) and 0.1 <= fps <= MAX_FPS):
        raise InputError(f"fps must be from 0.1 to {MAX_FPS}, not {fps!r}")
    images = _images(frames)
    tick = 10 if format == "gif" else 1  # ms; rounding the ends of frames, not their lengths, keeps the pace
    durations = np.diff(np.round(np.arange(len(images) + 1) * 1000 / fps / tick).astype(int) * tick).tolist()
    options = {"quality": 64, "method": 2} if format == "webp" else {"optimize": False}
    first, *rest = _in_one_palette(images) if format == "gif" else images
    encoded = io.BytesIO()
    first.save(encoded, format, save_all=True, append_images=rest, duration=durations, loop=0, **options)
    if not isinstance(target, str | Path):
        target.write(encoded.getvalue())
        return
    try:
        Path(target).write_bytes(encoded.getvalue())
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from None


def _images(frames: Iterable[Array]) -> list[Image.Image]:
    images: list[Image.Image] = []
    for index, frame in enumerate(map(np.asarray, frames)):
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
            raise InputError(
                f"frame {index} must be uint8 of shape (height, width, 3), not {frame.dtype} {frame.shape}"
            )
        images.append(Image.fromarray(frame))
        if images[-1].size != images[0].size:
            raise InputError(f"frame {index} has the size {images[-1].size}, but frame 0 has {images[0].size}")
    if not images:
        raise InputError("an animation needs at least one frame")
    return images


def _in_one_palette(images: list[Image.Image]) -> list[Image.Image]:
    """One palette and no dithering: colours do not flicker, and flat areas stay small."""
    sample = np.concatenate([np.asarray(image)[::2, ::2] for image in images[:: math.ceil(len(images) / 8)]])
    palette = Image.fromarray(sample).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2000)
    return [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
