"""Gives OpenGL an entry of a draw's `textures`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .case import Table
from .formats import FORMATS, elements, level_sizes
from .opengl import generate, gl

COMPARISONS = {"less-equal": "lequal", "greater-equal": "gequal", "not-equal": "notequal"}
WRAPS = {
    "repeat": "repeat",
    "clamp": "clamp_to_edge",
    "mirror": "mirrored_repeat",
    "border": "clamp_to_border",
    "half-border": "clamp",
    "mirror-clamp": "mirror_clamp_to_edge",
    "mirror-border": "mirror_clamp_to_border_ext",
    "mirror-half-border": "mirror_clamp_ext",
}
BORDERS = {"transparent-black": [0] * 4, "opaque-black": [0, 0, 0, 1], "opaque-white": [1] * 4}
SWIZZLES = {"r": "red", "g": "green", "b": "blue", "a": "alpha", "0": "zero", "1": "one"}


@dataclass
class Texture:
    name: int
    target: str
    format: str


def comparison(name: str) -> str:
    return COMPARISONS.get(name, name)


def buffer(target: str, data: object, size: int) -> int:
    name = generate("Buffers")
    gl("BindBuffer", target, name)
    gl("BufferData", target, size, data, "static_draw")
    return name


def create(entry: Table) -> Texture:
    form, dimension, data = FORMATS[entry["format"]], entry["dimension"], entry["data"]
    target = f"texture_{dimension.replace('cube', 'cube_map')}"
    name = generate("Textures")
    gl("BindTexture", target, name)
    if dimension == "buffer":
        gl("TexBuffer", target, form.internal, buffer(target, data, data.nbytes))
        return Texture(name, target, entry["format"])
    sizes = level_sizes(entry["size"], dimension, entry.get("levels", 1))
    axes = {"1d": [0], "1d-array": [0, 2], "2d": [0, 1], "cube": [0, 1]}.get(dimension, [0, 1, 2])
    gl(f"TexStorage{len(axes)}D", target, len(sizes), form.internal, *(sizes[0][it] for it in axes))
    axes = [0, 1, 2] if dimension == "cube" else axes
    gl("PixelStorei", "unpack_alignment", 1)
    for level, size in enumerate(sizes):
        if not data.size:
            gl("GenerateMipmap", target)
            break
        own, data = np.split(data, [elements(form, size)])
        box = [0] * len(axes) + [size[it] for it in axes]
        function = f"TextureSubImage{len(axes)}D"
        if form.transfer:
            gl(function, name, level, *box, *form.transfer, own)
        else:
            gl(f"Compressed{function}", name, level, *box, form.internal, own.nbytes, own)
    return Texture(name, target, entry["format"])


def bind(texture: Texture, entry: Table, unit: int, shaders: str) -> None:
    """As a storage image where `shaders` declare one at this unit, and else with its sampler."""
    form = FORMATS[texture.format]
    if f"binding = {unit}," in shaders:
        gl("BindImageTexture", unit, texture.name, 0, 1, 0, "read_write", form.internal)
    gl("BindTextureUnit", unit, texture.name)
    if "buffer" in texture.target or "multisample" in texture.target:
        return
    filters = entry.get("filter", "linear")
    magnify, minify = [filters] * 2 if isinstance(filters, str) else filters
    wraps = entry.get("wrap", "repeat")
    wraps = [wraps] * 3 if isinstance(wraps, str) else wraps
    state = {
        "mag_filter": magnify,
        "min_filter": f"{minify}_mipmap_{entry['mip']}" if "mip" in entry else minify,
        "compare_mode": "compare_ref_to_texture" if "compare" in entry else "none",
        "compare_func": comparison(entry.get("compare", "never")),
        **{f"wrap_{axis}": WRAPS[it] for axis, it in zip("str", wraps, strict=False)},
    }
    gl("TextureParameteri", texture.name, "depth_texture_mode", "red")
    for channel, source in zip("rgba", entry.get("swizzle", "rgba"), strict=True):
        state[f"swizzle_{channel}"] = SWIZZLES[source]
    for key, value in state.items():
        gl("TextureParameteri", texture.name, f"texture_{key}", value)
    if texture.format == "stencil8":
        gl("TextureParameteri", texture.name, "depth_stencil_texture_mode", "stencil_index")
    for key, own in {"min_lod": "min_lod", "max_lod": "max_lod", "bias": "lod_bias"}.items():
        if key in entry:
            gl("TextureParameterf", texture.name, f"texture_{own}", float(entry[key]))
    border = entry.get("border", "transparent-black")
    color = np.array(BORDERS[border] if isinstance(border, str) else border)
    function, element = ("Iiv", "i4") if form.prefix else ("fv", "f4")
    gl(f"TextureParameter{function}", texture.name, "texture_border_color", color.astype(element))
