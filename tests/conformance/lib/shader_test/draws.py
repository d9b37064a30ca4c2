"""Tests whose draws share nothing, which most are. They cost far less than a replay.

Each draw has a small picture of its own, so a probe goes to the last draw that covers its pixels.
Rows count from the bottom in OpenGL and from the top here, where clip space is upside down as well.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

import numpy as np

from . import geometry
from .geometry import Attribute, Matrix, Vertices, onto_clip_space
from .script import NotConverted, Script
from .state import Box, Probe, State, Table, unknown

# What only a replay gives a shader.
SHARED_STATE = (
    r"sampler[123CB]|image[123CB]|\bbuffer\s+\w+\s*\{|gl_(Clip|Cull|FragDepth|PointCoord)"
    r"|gl_FragCoord(\.[xy]*z|\[2)|origin_upper_left|pixel_center_integer|interpolateAtOffset"
)
PLAIN_POSITION = re.compile(r"gl_Position\s*=\s*(gl_ModelViewProjectionMatrix\s*\*\s*)?(\w+)\s*;")
# Where the colour cannot depend on the place, this much of a probe's box is enough.
MOST_PIXELS_ACROSS = 8


@dataclass
class Draw:
    attributes: list[Attribute]
    indices: list[int]
    uniforms: dict[str, list[int | float]]
    projection: Matrix
    extent: Box | None = None
    probes: list[Probe] = field(default_factory=list)


class Converter:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.state = State(script)
        self.draws: list[Draw] = []
        self.visible: list[Draw] = []
        self.is_probed = False
        vertex = script.text("vert")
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
            elif vertices := geometry.drawn(self.script, words):
                self.add(vertices)
            elif words == ["clear"]:
                self.visible = []
            elif not self.state.obey(words):
                raise unknown(words)
        return [self.table(draw) for draw in self.draws if draw.probes]

    def add(self, vertices: Vertices) -> None:
        uniforms = dict(self.state.uniforms)
        draw = Draw(vertices.attributes, _triangles(vertices), uniforms, self.state.projection)
        draw.extent = self.extent(draw)
        if self.is_probed and not self.position:
            self.visible = []
        self.is_probed = False
        self.draws.append(draw)
        self.visible.append(draw)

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
        is_clear = np.allclose(probe.color, self.state.clear_color[: len(probe.color)], atol=0.005)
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
        crop = onto_clip_space(left, bottom, right, top)
        crop = crop @ np.linalg.inv(onto_clip_space(0, 0, *self.script.size))
        projection = crop @ draw.projection if self.is_projected else draw.projection
        if not self.is_projected and not np.allclose(crop, np.identity(4)):
            (positions,) = draw.attributes
            rows = [(crop @ _padded(row)).tolist() for row in positions.rows]
            draw.attributes = [Attribute(positions.name, "f32", rows)]
        draw.uniforms |= geometry.matrices(self.script, projection)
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
            "attributes": [it.table() for it in draw.attributes],
            "indices": draw.indices,
            "uniforms": draw.uniforms,
            "expect": expected,
        }


def draws(script: Script) -> list[Table]:
    if "comp" in script.shaders or script.mentions(SHARED_STATE):
        raise NotConverted("state that draws share")
    return Converter(script).run()


def _padded(row: list[int | float]) -> list[float]:
    return [*row, *(0.0, 0.0, 0.0, 1.0)[len(row) :]]


def _overlap(a: Box, b: Box) -> Box | None:
    box = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return box if box[0] < box[2] and box[1] < box[3] else None


def _triangles(vertices: Vertices) -> list[int]:
    """Each in reverse: OpenGL's last vertex provokes, and it sees the picture from the other side."""
    count = vertices.count
    match vertices.topology, vertices.instances:
        case "triangle-list", 1:
            triangles = [(at, at + 1, at + 2) for at in range(0, count - 2, 3)]
        case "triangle-fan", 1:
            triangles = [(0, at + 1, at + 2) for at in range(count - 2)]
        case "triangle-strip", 1:
            triangles = [(at + at % 2, at + 1 - at % 2, at + 2) for at in range(count - 2)]
        case _:
            raise NotConverted("points, lines and instances")
    return [vertices.first + at for triangle in triangles for at in reversed(triangle)]
