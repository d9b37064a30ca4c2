"""Writes into a test's shaders the old state of OpenGL that a driver compiles into them too."""

from __future__ import annotations

import re

from .script import NotConverted, Script

PLANES = 8
# What a comparison's result is multiplied by, and what is then added.
DEPTH_MODES = {
    "luminance": ("1, 1, 1, 0", "0, 0, 0, 1"),
    "intensity": ("1", "0"),
    "alpha": ("0, 0, 0, 1", "0"),
    "red": ("1, 0, 0, 0", "0, 0, 0, 1"),
}
CLIPPING_MAIN = """
uniform vec4 user_planes[{planes}];
void main() {{
    own_main();
    {distances}
}}
"""


def apply_depth_mode(script: Script) -> None:
    """It spreads the result of `shadow2D` and its like over four channels."""
    modes = {it[3] for it in script.commands if it[0] == "texparameter" and it[2] == "depth_mode"}
    if len(modes) > 1:
        raise NotConverted("a depth mode that changes")
    scale, offset = DEPTH_MODES[modes.pop() if modes else "luminance"]
    for stage in script.shaders:
        text = script.shaders[stage]
        for call in reversed(list(re.finditer(r"\bshadow[12]D\w*\s*\(", text))):
            start, end = call.span()
            while text.count("(", start, end) > text.count(")", start, end):
                end = text.index(")", end) + 1
            spread = f"({text[start:end]}.x * vec4({scale}) + vec4({offset}))"
            text = text[:start] + spread + text[end:]
        script.shaders[stage] = text


def apply_user_planes(script: Script) -> None:
    """Gives the vertex shader a clip distance from each of `user_planes`."""
    vertex = "user_vertex" if script.mentions("gl_ClipVertex") else "gl_Position"
    text = re.sub(r"#version 1[12]0", "#version 130", script.shaders["vert"])
    text = re.sub(r"\bmain\b", "own_main", text).replace("gl_ClipVertex", vertex)
    directives = list(re.finditer(r"#(version|extension).*\n", text))[-1].end()
    distances = (
        f"gl_ClipDistance[{it}] = dot(user_planes[{it}], {vertex});" for it in range(PLANES)
    )
    main = CLIPPING_MAIN.format(planes=PLANES, distances=" ".join(distances))
    script.shaders["vert"] = f"{text[:directives]}vec4 user_vertex;\n{text[directives:]}{main}"
