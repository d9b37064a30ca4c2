"""Reads a `shader_test` file, and says why one has no launch file."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from functools import cache

STAGES = {"vertex shader": "vert", "fragment shader": "frag", "compute shader": "comp"}
OTHER_SECTIONS = ("require", "test", "vertex data", "vertex shader passthrough")

# What a shader may mention that launch files cannot give it yet, or that glslang does not know.
MISSING = {
    "two-sided colours": r"gl_Back(Secondary)?Color",
    "the fixed pipeline's state": r"\bgl_(Light|DepthRange|ClipPlane|Fog\b|Point\b|\w*Material|TextureEnv|TextureMatrix"
    r"|NormalMatrix|\w*Matrix(Inverse|Transpose))|ftransform",
    "layers and viewports": r"gl_(Layer|ViewportIndex)",
    "bindless textures": r"ARB_bindless_texture",
    "reads of the framebuffer": r"shader_framebuffer_fetch",
    "atomic counters": r"atomic_uint",
    "Intel's extensions": r"GL_INTEL_shader",
    "arrays of storage blocks": r"\bbuffer\s+\w+\s*\{[^}]*\}\s*\w+\s*\[",
    "subroutines": r"\bsubroutine\b",
    "subgroups and clocks": r"GL_\w+_(shader_ballot|group_vote|shader_clock|subgroup)",
}
# glslang knows these extensions only as a part of GLSL 4.50.
PROMOTED = (
    "ARB_arrays_of_arrays|MESA_shader_integer_functions|ARB_shader_precision|ARB_compute_shader"
    "|ARB_texture_query_levels|ARB_draw_instanced|AMD_texture_texture4"
)
RENAMED = {"gl_InstanceIDARB": "gl_InstanceID", "texture4": "textureGather"}


class NotConverted(Exception):
    """Its argument is the reason."""


@dataclass
class Script:
    # By the extension of its stage.
    shaders: dict[str, str]
    commands: list[list[str]]
    vertex_data: list[list[str]]
    size: tuple[int, int]

    def text(self, stage: str | None = None) -> str:
        """That of one stage or of all, without comments."""
        return "".join(
            without_comments(it) for own, it in self.shaders.items() if stage in (None, own)
        )

    def mentions(self, pattern: str, stage: str | None = None) -> bool:
        return bool(re.search(pattern, self.text(stage)))


@cache
def without_comments(text: str) -> str:
    return re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)


def read(text: str) -> Script:
    _, *parts = re.split(r"^\[([a-z][^\]\n]*)\].*\n?", text, flags=re.MULTILINE)
    names = parts[::2]
    sections = dict(zip(names, parts[1::2], strict=True))
    if set(names) - {*STAGES, *OTHER_SECTIONS}:
        raise NotConverted("another stage or language")
    if len(names) > len(sections) or {"vertex shader", OTHER_SECTIONS[-1]} <= set(names):
        raise NotConverted("several shaders of one stage")
    required = sections.get("require", "")
    version = _version(required)
    if OTHER_SECTIONS[-1] in sections:
        word = "attribute" if version < "#version 130" else "in"
        body = "void main() { gl_Position = piglit_vertex; }"
        sections["vertex shader"] = f"{word} vec4 piglit_vertex;\n{body}\n"
    shaders = {
        extension: sections[name]
        if "#version" in sections[name]
        else f"{version}\n{sections[name]}"
        for name, extension in STAGES.items()
        if name in sections
    }
    shaders = {stage: _promoted(text) for stage, text in shaders.items()}
    if set(shaders) not in ({"vert", "frag"}, {"comp"}):
        raise NotConverted("a stage of the fixed pipeline")
    size = re.search(r"^SIZE (\d+) (\d+)", required, re.MULTILINE)
    return Script(
        shaders,
        _lines(re.sub(r"[(),;]", " ", sections.get("test", ""))),
        _lines(sections.get("vertex data", "")),
        (int(size[1]), int(size[2])) if size else (250, 250),
    )


def check_features(script: Script) -> None:
    for reason, pattern in MISSING.items():
        if script.mentions(pattern):
            raise NotConverted(reason)


def _version(required: str) -> str:
    """The line that piglit puts before a shader which has none."""
    found = re.search(r"GLSL( ES)? >= (\d)\.(\d+)", required)
    if not found:
        return "#version 110"
    number = f"{found[2]}{found[3]:0<2}"
    return f"#version {number}" + (" es" if found[1] and number != "100" else "")


def _promoted(text: str) -> str:
    """Asks for a later version in place of the extensions that it took in."""
    rest, count = re.subn(rf"^\s*#extension GL_({PROMOTED})\b.*$", "", text, flags=re.MULTILINE)
    for old, new in RENAMED.items():
        rest = re.sub(rf"\b{old}\b", new, rest)
    return re.sub(r"#version.*", "#version 450 compatibility", rest) if count else text


def _lines(text: str) -> list[list[str]]:
    lines = (line.split("#")[0].split() for line in text.splitlines())
    return [words for words in lines if words]


def number(word: str, type_name: str) -> int | float:
    """A value of a GLSL type. piglit takes hexadecimal digits for a float's bits."""
    is_hex = word.lower().lstrip("-").startswith("0x")
    if re.match(r"u?int|[iub](64)?vec|bool|u?short|u?byte", type_name):
        digits = re.match(r"[-+]?(0[xX][0-9a-fA-F]+|\d+)", word)
        if not digits:
            raise NotConverted("a value that is no number")
        return int(digits[0], 16 if is_hex else 10)
    if not is_hex:
        return float(word.rstrip("fF") if word[-1:] in "fF" and "inf" not in word.lower() else word)
    if "p" in word:
        return float.fromhex(word)
    bits, layout = ("Q", "d") if type_name.startswith("d") else ("I", "f")
    return float(struct.unpack(layout, struct.pack(bits, int(word, 16)))[0])


def components(type_name: str) -> int:
    sizes = re.search(r"(vec|mat)(\d)(?:x(\d))?", type_name)
    if not sizes:
        return 1
    return int(sizes[2]) * (1 if sizes[1] == "vec" else int(sizes[3] or sizes[2]))
