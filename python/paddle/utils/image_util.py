"""Helpers for image providers. They need NumPy and Pillow.

Arrays are channels x height x width, or height x width if `color` is false.
"""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image  # type: ignore[import-not-found, unused-ignore]

__all__ = [
    "Image", "ImageTransformer", "crop_img", "decode_jpeg", "flip", "load_image", "load_meta", "np",
    "oversample", "preprocess_img", "resize_image",
]  # fmt: skip

Array = NDArray[Any]


def load_image(img_path: str | os.PathLike[str], is_color: bool = True) -> Image.Image:
    """The image as it is stored; `is_color` is ignored."""
    with Image.open(img_path) as image:
        image.load()
        return image


def resize_image(img: Image.Image, target_size: int) -> Image.Image:
    """Scales the image so that its shorter side is `target_size`."""
    scale = target_size / min(img.size)
    width, height = (int(side * scale + 0.5) for side in img.size)
    return img.resize((width, height), Image.Resampling.LANCZOS)


def decode_jpeg(jpeg_string: bytes) -> Array:
    pixels = np.array(Image.open(io.BytesIO(jpeg_string)))
    return pixels.transpose(2, 0, 1) if pixels.ndim == 3 else pixels


def flip(im: Array) -> Array:
    """Mirrors left to right."""
    return im[..., ::-1]


def crop_img(im: Array, inner_size: int, color: bool = True, test: bool = True) -> Array:
    """A square of the image, which is first padded with zeros if it is too small.

    For `test` it is the centre. Otherwise it lies anywhere, and is mirrored half of the time.
    """
    if im.ndim != (3 if color else 2):
        raise ValueError(f"an image of shape {im.shape} does not suit color={color}")
    lacking = [max(inner_size - side, 0) for side in im.shape[-2:]]
    margins = [(0, 0)] * (im.ndim - 2) + [(lack // 2, lack - lack // 2) for lack in lacking]
    padded = np.pad(im.astype(np.float64), margins)
    if test:
        return _centre(padded, inner_size)
    top, left = (np.random.randint(side - inner_size + 1) for side in padded.shape[-2:])
    square = padded[..., top : top + inner_size, left : left + inner_size]
    return flip(square) if np.random.randint(2) else square


def _centre(im: Array, size: int) -> Array:
    top, left = ((side - size) // 2 for side in im.shape[-2:])
    return im[..., top : top + size, left : left + size]


def preprocess_img(
    im: Array, img_mean: Array, crop_size: int, is_train: bool, color: bool = True
) -> Array:
    """A crop minus the mean, flattened."""
    centred: Array = crop_img(im, crop_size, color, test=not is_train) - img_mean
    return centred.flatten()


def load_meta(
    meta_path: str | os.PathLike[str], mean_img_size: int, crop_size: int, color: bool = True
) -> Array:
    """The centre of the mean image, `data_mean`, of an .npz file or a pickled dict.

    Loading a pickle can run code, so the file must be one that you trust.
    """
    with open(meta_path, "rb") as file:
        mean = np.asarray(np.load(file, allow_pickle=True, encoding="latin1")["data_mean"])
    if crop_size > mean_img_size:
        raise ValueError(f"crop_size {crop_size} exceeds mean_img_size {mean_img_size}")
    shape = (3,) * color + (mean_img_size, mean_img_size)
    return _centre(mean.reshape(shape), crop_size).astype(np.float32)


def oversample(img: Sequence[Array], crop_dims: Sequence[int]) -> Array:
    """Ten crops of each height x width x channels image: corners and centre, then their mirrors."""
    height, width = crop_dims
    crops = []
    for image in img:
        bottom, right = image.shape[0] - height, image.shape[1] - width
        if min(bottom, right) < 0:
            raise ValueError(f"cannot crop {height} x {width} from an image of shape {image.shape}")
        corners = [(0, 0), (0, right), (bottom, 0), (bottom, right), (bottom // 2, right // 2)]
        five = [image[top : top + height, left : left + width] for top, left in corners]
        crops += five + [crop[:, ::-1] for crop in five]
    return np.array(crops, dtype=np.float32)


class ImageTransformer:
    """Permutes an image's axes, reorders its channels and subtracts a mean, in that order."""

    def __init__(
        self,
        transpose: Sequence[int] | None = None,
        channel_swap: Sequence[int] | None = None,
        mean: Array | None = None,
        is_color: bool = True,
    ) -> None:
        self.is_color = is_color
        self.set_transpose(transpose)
        self.set_channel_swap(channel_swap)
        self.set_mean(mean)

    def set_transpose(self, order: Sequence[int] | None) -> None:
        self.transpose = order

    def set_channel_swap(self, order: Sequence[int] | None) -> None:
        self.channel_swap = order

    def set_mean(self, mean: Array | None) -> None:
        """One number for each channel, or an image."""
        if mean is not None and np.ndim(mean) == 1:
            mean = np.reshape(mean, (-1, 1, 1))
        self.mean = mean

    def transformer(self, data: Array) -> Array:
        if self.transpose is not None:
            data = data.transpose(self.transpose)
        if self.channel_swap is not None:
            data = data[list(self.channel_swap)]
        if self.mean is not None:
            data = data.astype(np.result_type(data, np.float32)) - self.mean  # bytes would wrap
        return data
