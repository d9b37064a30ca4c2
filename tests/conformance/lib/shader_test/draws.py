"""Tests of vertex and fragment shaders.

Each draw has a picture of its own, so a probe goes to the last draw that covers its pixels. Rows count
from the bottom in OpenGL and from the top here, where clip space is upside down as well.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .script import NotConverted, Script, check_features, components, number, without_comments
from .state import Box, Probe, State, Table, unknown

Matrix = NDArray[np.float64]

PLAIN_POSITION = re.compile(r"gl_Position\s*=\s*(gl_ModelViewProjectionMatrix\s*\*\s*)?(\w+)\s*;")
ELEMENTS = {"float": "f32", "int": "i32", "uint": "u32"}
# Where the colour cannot depend on the place, this much of a probe's box is enough.
MOST_PIXELS_ACROSS = 8


@dataclass
class Attribute:
    name: str | None
    type: str
    rows: list[list[int | float]]


@dataclass
class Draw:
    attributes: list[Attribute]
    indices: list[int]
    uniforms: dict[str, list[int | float]]
    textures: list[Table]
    projection: Matrix
    extent: Box | None = None
    probes: list[Probe] = field(default_factory=list)


class Converter:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.state = State(script)
        self.projection: Matrix = np.identity(4)
        self.clear_color = [0.0] * 4
        self.textures: dict[int, Table] = {}
        self.draws: list[Draw] = []
        self.visible: list[Draw] = []
        self.is_probed = False
        vertex = without_comments(script.shaders["vert"])
        plain = PLAIN_POSITION.search(vertex) if vertex.count("gl_Position") == 1 else None
        # The attribute that goes to the position as it is, or through OpenGL's matrix.
        self.position = plain[2] if plain else None
        self.is_projected = bool(plain and plain[1])
        uses = len(re.findall(rf"\b{self.position}\b", vertex))
        self.is_only_position = bool(plain) and uses == (1 if self.position == "gl_Vertex" else 2)

    def run(self) -> list[Table]:
        for words in self.script.commands:
            if probe := self.state.probe(words, self.script.size):
                self.assign(probe)
            elif not self.state.obey(words):
                self.obey(words)
        return [self.table(draw) for draw in self.draws if draw.probes]

    def obey(self, words: list[str]) -> None:
        width, height = self.script.size
        match words:
            case ["clear", "color", *color]:
                self.clear_color = [float(it) for it in color]
            case ["clear"]:
                self.visible = []
            case ["ortho", *sides]:
                left, right, bottom, top = map(float, sides or (0, width, 0, height))
                self.projection = _onto_clip_space(left, bottom, right, top) @ np.diag(
                    [1, 1, -1, 1]
                )
            case ["texture", "rgbw", unit, w, h, *_]:
                self.textures[int(unit)] = _rgbw(int(w), int(h))
            case ["draw", "rect", "ortho", x, y, w, h]:
                across, up = 2 / width, 2 / height
                self.rect(
                    float(x) * across - 1, float(y) * up - 1, float(w) * across, float(h) * up
                )
            case ["draw", "rect", x, y, w, h]:
                self.rect(float(x), float(y), float(w), float(h))
            case ["draw", "arrays", mode, first, count]:
                self.add(self.vertex_data(), _triangles(mode, int(first), int(count)))
            case _:
                raise unknown(words)

    def rect(self, x: float, y: float, width: float, height: float) -> None:
        names = [
            it for it in ("piglit_vertex", "gl_Vertex") if self.script.mentions(rf"{it}\b", "vert")
        ]
        corners: list[list[int | float]] = [
            [x + across * width, y + up * height, 0.0, 1.0] for up in (0, 1) for across in (0, 1)
        ]
        attributes = [Attribute(name, "f32", corners) for name in names]
        self.add(attributes or [Attribute(None, "f32", corners)], _triangles("STRIP", 0, 4))

    def vertex_data(self) -> list[Attribute]:
        if not self.script.vertex_data:
            return []
        header, *rows = self.script.vertex_data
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

    def add(self, attributes: list[Attribute], indices: list[int]) -> None:
        given = [it.name for it in attributes]
        for name in re.findall(
            r"gl_(?:MultiTexCoord\d|Normal\b|FogCoord|(?:Secondary)?Color)", self.vertex_text()
        ):
            if name not in given:
                raise NotConverted("the fixed pipeline's state")
        uniforms = dict(self.state.uniforms)
        textures = []
        text = without_comments("".join(self.script.shaders.values()))
        for name in sorted(set(re.findall(r"uniform\s+(?:\w+p\s+)?sampler2D\s+(\w+)", text))):
            unit = int(uniforms.pop(name, [0])[0])
            if unit not in self.textures:
                raise NotConverted("a sampler with no texture")
            textures.append({"uniform": name, **self.textures[unit]})
        draw = Draw(attributes, indices, uniforms, textures, self.projection)
        draw.extent = self.extent(draw)
        if self.is_probed and not self.position:
            self.visible = []
        self.is_probed = False
        self.draws.append(draw)
        self.visible.append(draw)

    def vertex_text(self) -> str:
        return without_comments(self.script.shaders["vert"])

    def positions(self, draw: Draw) -> Attribute | None:
        return next((it for it in draw.attributes if it.name in (self.position, None)), None)

    def extent(self, draw: Draw) -> Box | None:
        """The pixels within the bounds of its vertices, where those are known."""
        attribute = self.positions(draw) if self.position else None
        if not attribute:
            return None
        corners = np.array([_padded(attribute.rows[at]) for at in draw.indices])
        corners = corners @ draw.projection.T if self.is_projected else corners
        pixels = (corners[:, :2] / corners[:, 3:] + 1) / 2 * self.script.size
        left, bottom, right, top = (math.ceil(it - 0.5) for it in (*pixels.min(0), *pixels.max(0)))
        return left, bottom, right, top

    def assign(self, probe: Probe) -> None:
        self.is_probed = True
        may_discard = self.script.mentions(r"\b(discard|demote)\b")
        is_clear = np.allclose(probe.color, self.clear_color[: len(probe.color)], atol=0.005)
        later: list[Box] = []
        for draw in reversed(self.visible):
            extent = draw.extent
            if not extent and len(self.visible) > 1:
                raise NotConverted("draws that lie over one another")
            box = _overlap(probe.box, extent or probe.box)
            if not box:
                continue
            if any(_overlap(box, it) for it in later):
                if may_discard:
                    raise NotConverted("draws that lie over one another")
                continue
            if is_clear and len(draw.indices) == 3:
                raise NotConverted("a probe that the clear colour also passes")
            later.append(box)
            is_blank = is_clear and (may_discard or not extent)
            color = [0.0] * len(probe.color) if is_blank else probe.color
            draw.probes.append(Probe(box, color, probe.tolerance))
            if box == probe.box and not may_discard:
                return

    def window(self, draw: Draw) -> Box:
        """As little of the window as gives the probed pixels the same colours."""
        if not self.is_only_position or len(draw.attributes) != 1 or not self.positions(draw):
            return (0, 0, *self.script.size)
        knows_place = self.script.mentions(r"gl_FragCoord|gl_VertexID")
        if not knows_place:
            for probe in draw.probes:
                left, bottom, right, top = probe.box
                most = MOST_PIXELS_ACROSS
                probe.box = left, bottom, min(right, left + most), min(top, bottom + most)
        lefts, bottoms, rights, tops = zip(*(it.box for it in draw.probes), strict=True)
        left, bottom = (0, 0) if knows_place else (min(lefts), min(bottoms))
        return left, bottom, max(rights), max(tops)

    def table(self, draw: Draw) -> Table:
        left, bottom, right, top = self.window(draw)
        crop = _onto_clip_space(left, bottom, right, top)
        crop = crop @ np.linalg.inv(_onto_clip_space(0, 0, *self.script.size))
        projection = crop @ draw.projection if self.is_projected else draw.projection
        if not self.is_projected and not np.allclose(crop, np.identity(4)):
            (positions,) = draw.attributes
            rows = [(crop @ _padded(row)).tolist() for row in positions.rows]
            draw.attributes = [Attribute(positions.name, "f32", rows)]
        matrices = {"ModelViewProjection": projection, "Projection": projection}
        for name, matrix in {**matrices, "ModelView": np.identity(4)}.items():
            if self.script.mentions(f"gl_{name}Matrix"):
                draw.uniforms[f"gl_{name}Matrix"] = matrix.T.flatten().tolist()
        attributes = [
            {"type": it.type, "width": len(it.rows[0]), "data": [x for row in it.rows for x in row]}
            | ({"input": it.name} if it.name else {})
            for it in draw.attributes
        ]
        expected = [
            {
                "rect": [x - left, y - bottom, end_x - x, end_y - y],
                "color": probe.color,
                "tolerance": probe.tolerance,
                "clamp": True,
            }
            for probe in draw.probes
            for x, y, end_x, end_y in [probe.box]
        ]
        return {
            "size": [right - left, top - bottom],
            "attributes": attributes,
            "indices": draw.indices,
            "uniforms": draw.uniforms,
            "textures": draw.textures,
            "expect": expected,
        }


def draws(script: Script) -> list[Table]:
    check_features(script)
    if script.mentions(r"\bbuffer\s+\w+\s*\{"):
        raise NotConverted("storage buffers in a draw")
    return Converter(script).run()


def _padded(row: list[int | float]) -> list[float]:
    return [*row, *(0.0, 0.0, 0.0, 1.0)[len(row) :]]


def _onto_clip_space(left: float, bottom: float, right: float, top: float) -> Matrix:
    matrix = np.diag([2 / (right - left), 2 / (top - bottom), 1, 1])
    matrix[:2, 3] = (left + right) / (left - right), (bottom + top) / (bottom - top)
    return matrix


def _overlap(a: Box, b: Box) -> Box | None:
    box = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return box if box[0] < box[2] and box[1] < box[3] else None


def _triangles(mode: str, first: int, count: int) -> list[int]:
    """Each in reverse: OpenGL's last vertex provokes, and it sees the picture from the other side."""
    match mode.rsplit("_", 1)[-1]:
        case "TRIANGLES":
            triangles = [(at, at + 1, at + 2) for at in range(0, count - 2, 3)]
        case "FAN":
            triangles = [(0, at + 1, at + 2) for at in range(count - 2)]
        case "STRIP" if "LINE" not in mode and "QUAD" not in mode:
            triangles = [(at + at % 2, at + 1 - at % 2, at + 2) for at in range(count - 2)]
        case _:
            raise NotConverted("points, lines and quads")
    return [first + at for triangle in triangles for at in reversed(triangle)]


def _rgbw(width: int, height: int) -> Table:
    """Red, green, blue and white quarters."""
    colors = [(255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255, 255, 255, 255)]
    quarters = (
        2 * (y >= height // 2) + (x >= width // 2) for y in range(height) for x in range(width)
    )
    data = [channel for quarter in quarters for channel in colors[quarter]]
    return {
        "type": "u8",
        "size": [width, height],
        "data": data,
        "filter": "nearest",
        "wrap": "clamp",
    }
