"""What the commands of a test have set so far, for draws and for compute shaders alike."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .geometry import Matrix, onto_clip_space
from .script import NotConverted, Script, components, number

# A `[[draw]]`, a `[[launch]]`, or a table within one.
Table = dict[str, Any]
# Left, bottom, right and top, in pixels.
Box = tuple[int, int, int, int]


@dataclass
class Probe:
    box: Box
    color: list[float]
    tolerance: float


@dataclass
class State:
    script: Script
    uniforms: dict[str, list[int | float]] = field(default_factory=dict)
    tolerance: float = 0.01
    clear_color: list[float] = field(default_factory=lambda: [0.0] * 4)
    projection: Matrix = field(default_factory=lambda: np.identity(4))

    def obey(self, words: list[str]) -> bool:
        """Says whether it knows the command."""
        match words:
            case ["uniform", type_name, name, *values]:
                own = values[: components(type_name)]
                self.uniforms[name] = [number(word, type_name) for word in own]
            case ["clear", "color", *color]:
                self.clear_color = [float(it) for it in color]
            case ["ortho", *sides]:
                width, height = self.script.size
                left, right, bottom, top = map(float, sides or (0, width, 0, height))
                self.projection = onto_clip_space(left, bottom, right, top) @ np.diag([1, 1, -1, 1])
            case ["frustum", *sides]:
                left, right, bottom, top, near, far = map(float, sides)
                depth = [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)]
                perspective = np.array([[near, 0, 0, 0], [0, near, 0, 0], depth, [0, 0, -1, 0]])
                self.projection = onto_clip_space(left, bottom, right, top) @ perspective
            case ["tolerance", *values]:
                self.tolerance = min(map(float, values))
            case ["link", "error"]:
                raise NotConverted("no probe")
            case ["link", "success"]:
                pass
            case _:
                return False
        return True

    def probe(self, words: list[str], size: tuple[int, int]) -> Probe | None:
        width, height = size
        match words:
            case ["probe", "all", "rgb" | "rgba" as channels, *color]:
                box = (0, 0, width, height)
            case ["probe", "rgb" | "rgba" as channels, x, y, *color]:
                box = _box(float(x), float(y), 1, 1)
            case ["probe", "rect", "rgba" as channels, x, y, w, h, *color]:
                box = _box(float(x), float(y), float(w), float(h))
            case ["relative", "probe", "rgb" | "rgba" as channels, x, y, *color]:
                left, bottom = float(x) * width, float(y) * height
                box = _box(min(left, width - 1), min(bottom, height - 1), 1, 1)
            case ["relative", "probe", "rect", "rgb" | "rgba" as channels, x, y, w, h, *color]:
                box = _box(float(x) * width, float(y) * height, float(w) * width, float(h) * height)
            case _:
                return None
        return Probe(box, [float(it) for it in color[: len(channels)]], self.tolerance)


def _box(x: float, y: float, width: float, height: float) -> Box:
    return int(x), int(y), int(x) + int(width), int(y) + int(height)


def unknown(words: list[str]) -> NotConverted:
    return NotConverted(f"the command `{' '.join(it for it in words[:2] if it[0].isalpha())}`")


def toml(value: object) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(toml, value)) + "]"
        case float():
            return repr(value)
        case int() if not -(2**63) <= value < 2**63:
            return f'"{value}"'
        case _:
            return json.dumps(value)


def job(kind: str, table: Table) -> str:
    return f"[[{kind}]]\n" + "".join(f"{key} = {toml(value)}\n" for key, value in table.items())
