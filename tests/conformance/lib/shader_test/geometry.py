"""The vertices that a test's commands draw, and OpenGL's matrices."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .script import NotConverted, Script, components, number

Matrix = NDArray[np.float64]
Numbers = list[int | float]

ELEMENTS = {"float": "f32", "int": "i32", "uint": "u32"}
TOPOLOGIES = {
    "GL_TRIANGLES": "triangle-list",
    "GL_TRIANGLE_STRIP": "triangle-strip",
    "GL_TRIANGLE_FAN": "triangle-fan",
    "GL_LINES": "line-list",
    "GL_LINE_STRIP": "line-strip",
    "GL_POINTS": "point-list",
}


@dataclass
class Attribute:
    name: str | None
    type: str
    rows: list[Numbers]

    def table(self) -> dict[str, object]:
        data = [it for row in self.rows for it in row]
        table = {"type": self.type, "width": len(self.rows[0]), "data": data}
        return table | ({"input": self.name} if self.name else {})


@dataclass
class Vertices:
    attributes: list[Attribute]
    topology: str = "triangle-strip"
    first: int = 0
    count: int = 4
    instances: int = 1


def drawn(script: Script, words: list[str]) -> Vertices | None:
    """What a `draw` command draws."""
    match words:
        case ["draw", "instanced", "rect", "ortho", count, *box] if len(box) == 4:
            vertices = Vertices(_rect(script, _from_pixels(script, box)), instances=int(count))
        case ["draw", "instanced", "rect", count, *box] if len(box) == 4:
            vertices = Vertices(_rect(script, [float(it) for it in box]), instances=int(count))
        case ["draw", "rect", "ortho", *box] if len(box) == 4:
            vertices = Vertices(_rect(script, _from_pixels(script, box)))
        case ["draw", "rect", "tex", *boxes]:
            sides = [float(it) for it in boxes]
            names = _inputs(script, "piglit_texcoord", "gl_MultiTexCoord0")
            coordinates = [Attribute(it, "f32", _corners(sides[4:])) for it in names]
            vertices = Vertices(_rect(script, sides[:4]) + coordinates)
        case ["draw", "rect", *box] if len(box) == 4:
            vertices = Vertices(_rect(script, [float(it) for it in box]))
        case ["draw", "arrays", "instanced", mode, *numbers] | ["draw", "arrays", mode, *numbers]:
            if mode not in TOPOLOGIES:
                raise NotConverted("quads, loops and adjacency")
            vertices = Vertices(_vertex_data(script), TOPOLOGIES[mode], *map(int, numbers))
        case _:
            return None
    fixed = r"gl_(?:MultiTexCoord\d|Normal\b|FogCoord|(?:Secondary)?Color)"
    if set(re.findall(fixed, script.text("vert"))) - {it.name for it in vertices.attributes}:
        raise NotConverted("the fixed pipeline's state")
    return vertices


def _from_pixels(script: Script, box: list[str]) -> list[float]:
    x, y, width, height = (2 * float(it) / script.size[at % 2] for at, it in enumerate(box))
    return [x - 1, y - 1, width, height]


def _inputs(script: Script, *names: str) -> list[str]:
    return [it for it in names if script.mentions(rf"{it}\b", "vert")]


def _corners(box: list[float]) -> list[Numbers]:
    x, y, width, height = box
    return [[x + across * width, y + up * height, 0.0, 1.0] for up in (0, 1) for across in (0, 1)]


def _rect(script: Script, box: list[float]) -> list[Attribute]:
    named = [
        Attribute(it, "f32", _corners(box)) for it in _inputs(script, "piglit_vertex", "gl_Vertex")
    ]
    return named or [Attribute(None, "f32", _corners(box))]


def _vertex_data(script: Script) -> list[Attribute]:
    if not script.vertex_data:
        return []
    header, *rows = script.vertex_data
    attributes, start = [], 0
    for column in header:
        name, stored, declared, *rest = column.split("/")
        if stored not in ELEMENTS or rest or "[" in name or re.match("d|.*(mat|64)", declared):
            raise NotConverted("attributes that are wide, narrow, matrices or arrays")
        end = start + (int(declared) if declared.isdigit() else components(declared))
        values = [[number(word, stored) for word in row[start:end]] for row in rows]
        attributes.append(Attribute(name, ELEMENTS[stored], values))
        start = end
    return attributes


def onto_clip_space(left: float, bottom: float, right: float, top: float) -> Matrix:
    matrix = np.diag([2 / (right - left), 2 / (top - bottom), 1, 1])
    matrix[:2, 3] = (left + right) / (left - right), (bottom + top) / (bottom - top)
    return matrix


def matrices(script: Script, projection: Matrix) -> dict[str, Numbers]:
    """The uniforms of the fixed pipeline that a test's shaders read."""
    every = {
        "ModelViewProjection": projection,
        "Projection": projection,
        "ModelView": np.identity(4),
    }
    return {
        f"gl_{name}Matrix": matrix.T.flatten().tolist()
        for name, matrix in every.items()
        if script.mentions(f"gl_{name}Matrix")
    }
