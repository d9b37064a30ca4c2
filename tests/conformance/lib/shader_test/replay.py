"""Follows a test's commands one by one, under OpenGL's conventions.

The window, the textures and the storage buffers are named buffers that go from job to job.
"""

from __future__ import annotations

import re

import numpy as np

from . import geometry, legacy, opaque, textures
from .script import NotConverted, Script, number
from .state import Probe, State, Table, unknown
from .textures import Texture

# The shaders of a draw that copies a texture to its target.
COPY = {
    "vertex": """#version 450
void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }
""",
    "fragment": """#version 450
layout(binding = 0) uniform sampler2D source;
layout(location = 0) out vec4 color;
void main() { color = texelFetch(source, ivec2(gl_FragCoord.xy), 0); }
""",
}
SWITCHES = r"GL_(CLIP_PLANE\d|DEPTH_TEST|(VERTEX_)?PROGRAM_POINT_SIZE|VERTEX_PROGRAM_TWO_SIDE)"


class Replay:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.state = State(script)
        self.opaques = opaque.find(script)
        self.window = Texture([textures.plain(*script.size, [0.0] * 4)])
        self.target = self.window
        self.units: dict[int, Texture] = {}
        self.images: dict[int, Texture] = {}
        self.active_unit = 0
        # By binding: the words that it starts as, or nothing once a job has it.
        self.buffers: dict[int, list[int]] = {}
        self.buffer_lengths: dict[int, int] = {}
        self.enabled: set[str] = set()
        self.planes = np.zeros((legacy.PLANES, 4))
        self.clear_depth = 1.0
        self.depth: Table = {"name": "depth"}
        self.names = 0
        self.jobs: list[Table] = []
        # The texture that the last job's picture shows.
        self.shown: Texture | None = None
        has_planes = any(it[:2] == ["clip", "plane"] for it in script.commands)
        self.has_user_planes = has_planes and not script.mentions("gl_ClipDistance")

    def run(self) -> list[Table]:
        legacy.apply_depth_mode(self.script)
        if self.has_user_planes:
            legacy.apply_user_planes(self.script)
        is_probed = False
        for words in self.script.commands:
            is_probed |= "probe" in words[:2]
            if probe := self.state.probe(words, self.target.size):
                self.probe(probe)
            elif vertices := geometry.drawn(self.script, words):
                self.draw(vertices)
            elif not self.state.obey(words):
                self.obey(words)
        return self.jobs if is_probed else []

    def obey(self, words: list[str]) -> None:
        match words:
            case ["clear"]:
                self.target.clear(self.state.clear_color)
                self.depth = {"name": "depth", "clear": self.clear_depth}
                self.shown = None
            case ["clear", "depth", depth]:
                self.clear_depth = float(depth)
            case ["texture", *rest]:
                self.active_unit, texture = textures.make(rest)
                self.units[self.active_unit] = texture
            case ["texparameter", _, *rest]:
                self.units[self.active_unit].set(rest)
            case ["image", "texture", unit, name]:
                self.active_unit = int(unit)
                texture = self.images[int(unit)] = self.units[int(unit)]
                if texture.format != {**textures.FORMATS, "GL_R32I": "r32sint"}.get(name):
                    raise NotConverted("an image whose format is not its texture's")
            case ["fb", "tex", "2d", unit]:
                self.target = self.units[int(unit)]
            case ["enable", name] if re.fullmatch(SWITCHES, name):
                self.enabled.add(name)
            case ["disable", name]:
                self.enabled.discard(name)
            case ["clip", "plane", index, *plane]:
                self.planes[int(index)] = [float(it) for it in plane]
            case ["ssbo", binding, size]:
                self.buffer_lengths[int(binding)] = -(-int(size) // 4)
                self.buffers[int(binding)] = [0] * self.buffer_lengths[int(binding)]
            case ["ssbo", binding, "subdata", "int" | "float" as kind, offset, value]:
                if not self.buffers[int(binding)]:
                    raise NotConverted("a storage buffer that the host changes")
                self.buffers[int(binding)][int(offset) // 4] = _word(value, kind)
            case ["probe", "ssbo", "int" | "uint" as kind, binding, offset, "==", value]:
                entry = next(it for it in self.jobs[-1]["args"] if it["binding"] == int(binding))
                expected = entry.setdefault("expect", ["_"] * self.buffer_lengths[int(binding)])
                expected[int(offset) // 4] = _word(value, kind)
            case ["compute", *groups]:
                self.compute([int(it) for it in groups if it.isdigit()])
            # One job ends before the next starts.
            case ["memory", "barrier", _] | ["hint", *_] | ["shade", "model", "smooth"]:
                pass
            case _:
                raise unknown(words)

    def keep(self, texture: Texture) -> Table:
        self.names += 1
        texture.kept_as = f"texture{self.names}"
        return {"name": texture.kept_as}

    def resources(self) -> Table:
        uniforms = dict(self.state.uniforms)
        entries = []
        for it in self.opaques:
            unit = uniforms.pop(it.path, None) or uniforms.pop(
                it.path.removesuffix("[0]"), [it.unit]
            )
            if it.shape not in textures.DIMENSIONS:
                raise NotConverted("another kind of texture")
            dimension = textures.DIMENSIONS[it.shape]
            texture = (self.images if it.is_image else self.units).get(int(unit[0]))
            if not texture or texture.dimension != dimension:
                texture = Texture([textures.plain(1, 1, [0, 0, 0, 1])], dimension=dimension)
            entry = {"uniform": it.name, "element": it.element} | texture.entry()
            if not it.is_image:
                entry |= texture.sampler
            elif not texture.kept_as:
                entry |= self.keep(texture)
            entries.append(entry)
        args: list[Table] = []
        for binding, words in self.buffers.items():
            name = f"storage{binding}"
            own = {"name": name, "type": "u32", "data": words} if words else {"buffer": name}
            args.append({"binding": binding} | own)
        self.buffers = {binding: [] for binding in self.buffers}
        return {"uniforms": uniforms, "textures": entries, "args": args}

    def compute(self, groups: list[int]) -> None:
        local = [re.search(rf"local_size_{it}\s*=\s*(\w+)", self.script.text()) for it in "xyz"]
        if len(groups) != 3 or not all(it[1].isdigit() for it in local if it):
            raise NotConverted("a group's size that is no plain number")
        grid = [count * int(it[1] if it else 1) for count, it in zip(groups, local, strict=True)]
        self.jobs.append({"global": grid} | self.resources())
        self.shown = None

    def show(self, texture: Texture) -> None:
        table = {"size": texture.size, "conventions": "opengl", "textures": [texture.entry()]}
        target = {"format": texture.format} | self.keep(texture)
        self.jobs.append(table | {"is_copy": True, "targets": [target]})
        self.shown = texture

    def draw(self, vertices: geometry.Vertices) -> None:
        if not self.target.kept_as and not self.target.color:
            self.show(self.target)
        table = self.resources()
        table["uniforms"] |= geometry.matrices(self.script, self.state.projection)
        enabled = [f"GL_CLIP_PLANE{it}" in self.enabled for it in range(legacy.PLANES)]
        if self.has_user_planes:
            table["uniforms"]["user_planes"] = (self.planes * np.array(enabled)[:, None]).tolist()
        elif not all(enabled[: _clip_distances(self.script)]):
            raise NotConverted("clip distances that are written but not enabled")
        if color := self.target.color:
            clear = [*color, 0, 0, 1][:4]
            target = {"format": self.target.format, "clear": clear} | self.keep(self.target)
        else:
            target = self.target.entry()
        if "GL_DEPTH_TEST" in self.enabled:
            table["depth"] = self.depth | {"compare": "less"}
            self.depth = {"buffer": "depth"}
        attributes = [it.table() for it in vertices.attributes]
        table |= {"size": self.target.size, "conventions": "opengl", "targets": [target]}
        self.jobs.append(table | vars(vertices) | {"attributes": attributes})
        self.shown = self.target

    def probe(self, probe: Probe) -> None:
        if self.shown is not self.target:
            self.show(self.target)
        left, bottom, right, top = probe.box
        rect = [left, self.target.size[1] - top, right - left, top - bottom]
        expected = {"rect": rect, "color": probe.color, "tolerance": probe.tolerance}
        self.jobs[-1].setdefault("expect", []).append(expected)


def _word(text: str, kind: str) -> int:
    value = number(text, kind)
    return int(np.float32(value).view("u4")) if kind == "float" else int(value) % 2**32


def _clip_distances(script: Script) -> int:
    """How many the vertex shader has: all, where its text does not tell."""
    text = script.text("vert")
    if declared := re.search(r"float\s+gl_ClipDistance\s*\[(\d+)\]", text):
        return int(declared[1])
    indices = re.findall(r"gl_ClipDistance\s*\[([^\]]+)\]", text)
    return max((int(it) + 1 if it.isdigit() else legacy.PLANES for it in indices), default=0)
