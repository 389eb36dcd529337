"""Arrays and CPU tensors to masks."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ray_eval.errors import InputError
from ray_eval.masks.decoded import LEVELS, Decoded
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.runs import Masks, runs_of


class PackedMask(NamedTuple):
    """A decoded frame in a few kilobytes."""

    runs: bytes  # compressed
    size: tuple[int, int]
    full_scale: int


@dataclass(frozen=True)
class Arrays:
    """Some frames of a video in memory, which stand where mask files would. `where` names it in messages."""

    video: Sequence[Any]
    positions: np.ndarray
    where: str
    threshold: float | None = None

    @classmethod
    def of(cls, video: Any, where: str, threshold: float | None = None) -> "Arrays":
        frames = _frames_of(video, where)
        return cls(frames, np.arange(len(frames)), where, threshold)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def names(self) -> list[str]:
        return [f"frame {position}" for position in self.positions]

    def take(self, frames: slice | list[int]) -> "Arrays":
        return replace(self, positions=self.positions[frames])

    def decode(self) -> Decoded:
        return _decode([self.video[at] for at in self.positions.tolist()], self.where, self.threshold)

    def packed(self) -> list[PackedMask]:
        frames = (self.take([at]).decode() for at in range(len(self)))
        return [
            PackedMask(
                zlib.compress(one.masks[0].tobytes(), 1), tuple(one.masks.sizes[0].tolist()), int(one.full_scale[0])
            )
            for one in frames
        ]


class PackedArrays(Arrays):
    """As arrays, from frames that were packed."""

    @classmethod
    def holding(cls, frames: Sequence[PackedMask], where: str) -> "PackedArrays":
        return cls(frames, np.arange(len(frames)), where)

    def decode(self) -> Decoded:
        frames = [self.video[at] for at in self.positions.tolist()]
        runs = [np.frombuffer(zlib.decompress(frame.runs), np.int32).reshape(-1, 4) for frame in frames]
        masks, full_scales = Masks.of(runs, [frame.size for frame in frames]), [frame.full_scale for frame in frames]
        return Decoded(masks, np.full(len(frames), LEVELS), np.array(full_scales), {})


def _frames_of(video: Any, where: str) -> Sequence[Any]:
    """Return the frames of a 3-D array or of a list. A single image is a video of one frame."""
    if getattr(video, "ndim", None) == 2:
        return [video]
    if not hasattr(video, "__len__") or not hasattr(video, "__getitem__") or getattr(video, "ndim", 3) != 3:
        raise InputError(f"{where} has the shape {tuple(getattr(video, 'shape', ()))}. Give (frames, height, width).")
    return video


def _decode(frames: Sequence[Any], where: str, threshold: float | None) -> Decoded:
    """Return the frames as if each were a grey PNG. Fractions need a `threshold`, applied at full precision."""
    runs, sizes, full_scales = [], [], []
    for frame in frames:
        pixels = _array(frame, where)
        if pixels.dtype.kind == "f" and threshold is not None:
            if not 0 <= pixels.min() <= pixels.max() <= 1:
                raise InputError(f"{where} has values outside 0 to 1. Give probabilities, not logits.")
            pixels = pixels > np.array([threshold])  # NumPy 1 would round a scalar to the pixels' type
        is_one_bit = pixels.dtype == bool or (pixels.dtype.kind == "f" and pixels.max() <= 1)
        full_scales.append(1 if is_one_bit else 65535 if pixels.dtype == np.uint16 else 255)
        runs.append(runs_of(_whole_numbers(pixels, where)))
        sizes.append(pixels.shape)
    return Decoded(Masks.of(runs, sizes), np.full(len(runs), LEVELS), np.array(full_scales), {})


def _array(frame: Any, where: str) -> np.ndarray:
    if hasattr(frame, "detach"):
        if frame.device.type != "cpu":
            raise InputError(f"{where} is on {frame.device}. Pass tensor.cpu().")
        frame = frame.detach()
        frame = frame.float() if str(frame.dtype) == "torch.bfloat16" else frame
    pixels = np.asarray(frame)
    if (
        pixels.ndim != 2
        or pixels.dtype.kind not in "buif"
        or not 0 < min(pixels.shape) <= max(pixels.shape) <= MAX_SIDE
    ):
        raise InputError(
            f"{where} has a frame of the shape {pixels.shape} and type {pixels.dtype}. "
            f"Give numbers of (height, width), with 1 to {MAX_SIDE} pixels a side."
        )
    return pixels


def _whole_numbers(pixels: np.ndarray, where: str) -> np.ndarray:
    if pixels.dtype in (np.bool_, np.uint8, np.uint16):
        return pixels
    lowest, highest = float(pixels.min()), float(pixels.max())
    if not 0 <= lowest <= highest < 1 << 16:
        raise InputError(f"{where} has values from {lowest:g} to {highest:g}. Give 0 as background, and ids to 65535.")
    whole = pixels.astype(np.uint8 if highest < 256 else np.uint16)
    if pixels.dtype.kind == "f" and (whole != pixels).any():
        raise InputError(f"{where} has fractions. Give masks, or pass `threshold` for binary predictions.")
    return whole
