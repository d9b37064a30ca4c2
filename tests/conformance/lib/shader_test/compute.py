"""Tests of compute shaders. A buffer of colours stands in for the image that they write."""

from __future__ import annotations

import re

from .script import NotConverted, Script, check_features
from .state import State, Table, unknown

IMAGE = re.compile(r"(layout\s*\([^)]*\)\s*)?writeonly uniform image2D (\w+);")
BUFFER = """layout(std430, binding = 0) buffer Image {{ vec4 image_pixels[]; }};
#define imageStore(image, at, color) store_pixel(at, color)
void store_pixel(ivec2 at, vec4 color) {{
    if (at.x < {width} && at.y < {height})
        image_pixels[at.y * {width} + at.x] = clamp(color, 0.0, 1.0);
}}"""


def launches(script: Script) -> list[Table]:
    image = IMAGE.search(script.shaders["comp"])
    texture = next((it for it in script.commands if it[:2] == ["texture", "rgbw"]), None)
    if not image or not texture:
        check_features(script)
        raise NotConverted("a compute shader that writes no picture")
    width, height = int(texture[3]), int(texture[4])
    script.shaders["comp"] = IMAGE.sub(
        BUFFER.format(width=width, height=height), script.shaders["comp"]
    )
    check_features(script)
    text = script.shaders["comp"]
    local = [re.search(rf"local_size_{axis}\s*=\s*(\d+)", text) for axis in "xyz"]
    sizes = [int(it[1]) if it else 1 for it in local]
    state = State(script)
    tables: list[Table] = []
    for words in script.commands:
        if words[0] in ("clear", "texture", "image", "fb") or state.obey(words):
            continue
        if words[0] == "compute":
            pixels = {"type": "f32", "expect": ["_"] * (4 * width * height)}
            grid = [int(count) * size for count, size in zip(words[1:], sizes, strict=True)]
            uniforms = {name: it for name, it in state.uniforms.items() if name != image[2]}
            tables.append({"global": grid, "uniforms": uniforms, "args": [pixels]})
        elif (probe := state.probe(words, (width, height))) and tables:
            (pixels,) = tables[-1]["args"]
            pixels["tolerance"] = probe.tolerance
            left, bottom, right, top = probe.box
            for at in (4 * (y * width + x) for y in range(bottom, top) for x in range(left, right)):
                pixels["expect"][at : at + len(probe.color)] = probe.color
        else:
            raise unknown(words)
    return [it for it in tables if "tolerance" in it["args"][0]]
