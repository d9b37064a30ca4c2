"""The textures that piglit's commands make, and their parameters."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .script import NotConverted
from .state import Table

# Layers, rows, columns and channels.
Texels = NDArray[Any]

RED_GREEN_BLUE_WHITE = np.array([[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], float)
FORMATS = {"GL_RGBA8": "rgba8unorm", "GL_RGBA32F": "rgba32float", "GL_R32F": "r32float"}
STEPS = {"rgba8unorm": 255, "depth16unorm": 65535}
DIMENSIONS = {
    "1D": "1d", "2D": "2d", "3D": "3d", "Rect": "2d", "2DRect": "2d",
    "1DArray": "1d-array", "2DArray": "2d-array",
}  # fmt: skip
WRAPS = {"repeat": "repeat", "clamp_to_edge": "clamp", "clamp_to_border": "border"}
COMPARISONS = {"lequal": "less-equal", "gequal": "greater-equal", "notequal": "not-equal"}


@dataclass
class Texture:
    levels: list[Texels]
    format: str = "rgba8unorm"
    dimension: str = "2d"
    sampler: Table = field(
        default_factory=lambda: {"filter": ["nearest"] * 2, "wrap": ["clamp"] * 3}
    )
    base_level: int = 0
    max_level: int = 1000
    # Its buffer, once a job may have written it. `levels` is then out of date.
    kept_as: str | None = None

    @property
    def size(self) -> tuple[int, int]:
        _, height, width, _ = self.levels[0].shape
        return width, height

    @property
    def color(self) -> list[float] | None:
        """What all its texels hold, if that is known."""
        first = self.levels[0][0, 0, 0]
        is_plain = not self.kept_as and (self.levels[0] == first).all()
        return list(first.tolist()) if is_plain else None

    def clear(self, color: list[float]) -> None:
        self.levels[0] = np.broadcast_to(color[: self.levels[0].shape[3]], self.levels[0].shape)
        self.kept_as = None

    def entry(self) -> Table:
        """Its part of an entry of `textures`."""
        if self.kept_as:
            return {"buffer": self.kept_as}
        levels = self.levels[self.base_level : self.max_level + 1]
        layers, height, width, _ = levels[0].shape
        data = np.concatenate([it.ravel() for it in levels])
        data = np.array(self.color) if self.color and len(self.levels) == 1 else data
        if self.format in STEPS:
            data = np.round(data.clip(0, 1) * STEPS[self.format]).astype(int)
        table = {"format": self.format, "size": [width, height, layers], "levels": len(levels)}
        return table | {"data": data.tolist()}

    def set(self, words: list[str]) -> None:
        """Obeys `texparameter`."""
        match words:
            case ["mag", name]:
                self.sampler["filter"] = [name, self.sampler["filter"][1]]
            case ["min", name]:
                texels, _, levels = name.partition("_mipmap_")
                self.sampler.pop("mip", None)
                self.sampler["filter"] = [self.sampler["filter"][0], texels]
                self.sampler |= {"mip": levels} if levels else {}
            case ["wrap_s" | "wrap_t" | "wrap_r" as axis, name]:
                self.sampler["wrap"] = list(self.sampler["wrap"])
                self.sampler["wrap"]["str".index(axis[-1])] = WRAPS[name]
            case ["compare_func", name]:
                self.sampler["compare"] = COMPARISONS.get(name, name)
            case ["border_color", *color]:
                self.sampler["border"] = [float(it) for it in color]
            case ["lod_bias", bias]:
                self.sampler["bias"] = float(bias)
            case ["swizzle_r", "red" | "green" | "blue" | "alpha" as channel]:
                self.sampler["swizzle"] = f"{channel[0]}gba"
            case ["base_level", level]:
                self.base_level = int(level)
            case ["max_level", level]:
                self.max_level = int(level)
            case ["depth_mode", _]:
                pass  # The shaders have it already.
            case _:
                raise NotConverted(f"the parameter `{words[0]}`")


def plain(width: int, height: int, color: list[float], layers: int = 1) -> Texels:
    return np.broadcast_to(color, (layers, height, width, len(color)))


def _tiled(colors: Texels, size: list[int], tile: list[int]) -> Texels:
    """Tiles of four colours, two by two."""
    y, x = np.indices(size[::-1])
    return np.array([colors[y // max(tile[1], 1) % 2 * 2 + x // max(tile[0], 1) % 2]])


def _quads(colors: list[str], size: list[int], tile: list[int]) -> Texture:
    texture = Texture([_tiled(np.array(colors, float).reshape(4, 4), size, tile)])
    texture.sampler |= {"wrap": ["border", "border", "repeat"], "border": [1, 0, 0, 1]}
    return texture


def _layered(dimension: str, width: int, height: int, layers: int) -> Texture:
    colors = RED_GREEN_BLUE_WHITE[np.arange(layers) % 4, None, None]
    return Texture([np.broadcast_to(colors, (layers, height, width, 4))], dimension=dimension)


def _shadow(dimension: str, sides: list[int]) -> Texture:
    """Depth rises from left to right."""
    width, height, layers = (
        [sides[0], 1, sides[1]] if dimension == "1d-array" else [*sides, 1, 1][:3]
    )
    ramp = np.broadcast_to(np.linspace(0, 1, width)[:, None], (layers, height, width, 1))
    texture = Texture([ramp], "depth16unorm", dimension)
    texture.sampler["compare"] = "greater"
    return texture


def make(words: list[str]) -> tuple[int, Texture]:
    """The unit and the texture of a `texture` command."""
    match words:
        case ["rgbw", "1D", unit]:
            texture = Texture([RED_GREEN_BLUE_WHITE[None, None]], dimension="1d")
        case ["rgbw", "1DArray", unit, width, layers]:
            texture = _layered("1d-array", int(width), 1, int(layers))
        case ["rgbw" | "junk", "2DArray", unit, width, height, layers]:
            texture = _layered("2d-array", int(width), int(height), int(layers))
        case ["rgbw", unit, width, height, *rest] if (name := [*rest, "GL_RGBA8"][0]) in FORMATS:
            y, x = np.indices((int(height), int(width)))
            texels = RED_GREEN_BLUE_WHITE[2 * (y >= int(height) // 2) + (x >= int(width) // 2)]
            texture = Texture([texels[None, ..., : 1 if name == "GL_R32F" else 4]], FORMATS[name])
        case ["miptree", unit, *_]:
            colors = RED_GREEN_BLUE_WHITE.tolist()
            texture = Texture([plain(8 >> at, 8 >> at, it) for at, it in enumerate(colors)])
            texture.sampler["mip"] = "nearest"
        case ["checkerboard", unit, "0", width, height, *two]:
            size = [int(width), int(height)]
            texture = _quads(two[:8] + two[4:8] + two[:4], size, [it // 2 for it in size])
        case ["quads", unit, "0", width, height, across, up, *four]:
            texture = _quads(four, [int(width), int(height)], [int(across), int(up)])
        case ["integer", unit, width, height, step, start, "GL_R32I"]:
            y, x = np.indices((int(height), int(width)))
            texture = Texture([(x + y * int(step) + int(start))[None, ..., None]], "r32sint")
        case [kind, unit, *sides] if kind.startswith("shadow"):
            texture = _shadow(DIMENSIONS[kind.removeprefix("shadow")], [int(it) for it in sides])
        case _:
            raise NotConverted("another kind of texture")
    return int(unit), texture
