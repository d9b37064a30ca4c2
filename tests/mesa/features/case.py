"""What a case is, and the parts that cases are built from."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .formats import FORMATS, elements, level_sizes

# A `[[draw]]` or a table within one. Its stages are GLSL text, and its `data` are arrays.
Table = dict[str, Any]
Pixels = NDArray[np.float32]

SIDE = 16
FILTERED = 2 / 255
EXACT = 1e-4

# `noise` gives each pixel its own numbers from 0 to 1. They keep clear of texels' edges, where
# either texel is right, and no two have one magnitude about 0.5, where either face of a cube is.
FRAGMENT = """#version 450
#define P ivec2(gl_FragCoord.xy)
ivec4 dice(int seed, int sides) {{
    uvec4 bits = uint(P.x + 16 * P.y + 256 * seed + 1) * uvec4(2654435761u, 2246822519u, 3266489917u, 668265263u);
    return ivec4(((bits ^ bits >> 15) * 374761393u >> 16) % uint(sides));
}}
vec4 noise(int seed) {{ return (vec4(dice(seed, 64)) + vec4(0.5, 0.25, 0.375, 0.4375)) / 64.0; }}
vec4 shown(vec4 it) {{ return it; }}
vec4 shown(uvec4 it) {{ return vec4(it % 31u) / 31.0; }}
vec4 shown(ivec4 it) {{ return shown(uvec4(it)); }}
{declarations}
void main() {{ {body} }}
"""
VERTEX = """#version 450
#extension GL_ARB_shader_draw_parameters : require
{declarations}
void main() {{ {body} }}
"""
COVER = "gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);"
# What is written to a format, by its prefix. Floats pass the range of a normalized one.
WRITTEN = {"": "noise(0) * 3.0 - 1.5", "u": "uvec4(dice(0, 4))", "i": "dice(0, 200) - 100"}


@dataclass
class Case:
    """Draws that may feed one another. The last one's targets are compared."""

    name: str
    draws: list[Table]
    # Of a channel, relative to its magnitude where that is over 1.
    tolerance: float = FILTERED


def vertex(declarations: str, body: str) -> str:
    return VERTEX.format(declarations=declarations, body=body)


def fragment(declarations: str, *colors: str, before: str = "", prefix: str = "") -> str:
    """A shader that gives each of `colors` to a target."""
    for at, color in enumerate(colors):
        declarations += f"\nlayout(location = {at}) out {prefix}vec4 color{at};"
        before += f"\ncolor{at} = {color};"
    return FRAGMENT.format(declarations=declarations, body=before)


def cover(declarations: str, *colors: str, before: str = "", **keys: object) -> Table:
    """A draw that shades every pixel once."""
    shader = fragment(declarations, *(f"shown({it})" for it in colors), before=before)
    return {"vertex": vertex("", COVER), "fragment": shader, "targets": [{}] * len(colors)} | keys


def show(name: str, prefix: str = "") -> Table:
    """A draw whose picture is what an earlier one has kept."""
    declaration = f"layout(binding = 0) uniform {prefix}sampler2D kept;"
    entry = {"buffer": name, "filter": "nearest"}
    return cover(declaration, "texelFetch(kept, P, 0)", textures=[entry])


def random(element: str, count: int, seed: str = "") -> NDArray[Any]:
    """Any integers, or floats from 0 to 1."""
    source = np.random.RandomState(zlib.crc32(f"{element}{count}{seed}".encode()))
    if element[0] == "f":
        return source.random_sample(count).astype(element)
    return np.frombuffer(source.bytes(count * int(element[1])), element)


def texture(
    name: str, dimension: str, size: list[int], levels: int = 1, /, **keys: object
) -> Table:
    """An entry of `textures`, with random texels in each level."""
    form = FORMATS[name]
    count = sum(elements(form, it) for it in level_sizes(size, dimension, levels))
    data = random(form.element, count, name)
    if name.endswith("ufloat") and form.transfer:
        # Each exponent loses its top bit, so that no texel dwarfs its neighbours or is a NaN.
        data = data & np.uint32(0x7FFFFFFF if "e5" in name else 0x7FDFFBFF)
    entry: Table = {"format": name, "dimension": dimension, "data": data}
    if dimension != "buffer":
        entry |= {"size": size, "levels": levels}
    return entry | ({"filter": "nearest"} if form.prefix else {}) | keys
