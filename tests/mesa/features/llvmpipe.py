"""Draws a launch file's `[[draw]]` tables with OpenGL. Rows lie in memory as Wavestep's do."""

from __future__ import annotations

import re

import numpy as np

from . import textures
from .case import SIDE, Pixels, Table
from .formats import FORMATS, GL_TYPES
from .opengl import context, enum, generate, gl, link
from .textures import Texture, buffer, comparison

MODES = {"triangle-list": "triangles", "line-list": "lines", "point-list": "points"}
STENCIL_OPERATIONS = {
    "increment-clamp": "incr",
    "decrement-clamp": "decr",
    "increment-wrap": "incr_wrap",
    "decrement-wrap": "decr_wrap",
}
BUILT_INS = {
    "gl_VertexIndex": "gl_VertexID",
    "gl_InstanceIndex": "(gl_InstanceID + gl_BaseInstanceARB)",
}


def render(draws: list[Table]) -> list[Pixels]:
    """The colour targets of the last draw."""
    with context():
        kept: dict[str, Texture] = {}
        buffers: dict[str, int] = {}
        for draw in draws:
            _bind(draw, kept, buffers)
            targets = _attach(draw, kept)
            _set_rasterizer(draw)
            _set_output_merger(draw)
            _draw(draw)
            gl("MemoryBarrier", "all_barrier_bits")
            gl("PopAttrib")
            targets = [_resolved(it, draw, at, kept) for at, it in enumerate(targets)]
        pictures = [np.zeros((SIDE, SIDE, 4), "f4") for _ in targets]
        for target, pixels in zip(targets, pictures, strict=True):
            gl("GetTextureImage", target.name, 0, "rgba", "float", pixels.nbytes, pixels)
    return [it[::-1] for it in pictures] if _is_opengl(draws[-1]) else pictures


def _is_opengl(draw: Table) -> bool:
    return draw.get("conventions") == "opengl"


def _bind(draw: Table, kept: dict[str, Texture], buffers: dict[str, int]) -> None:
    sources = {stage: draw[stage] for stage in ("vertex", "fragment")}
    for theirs, ours in BUILT_INS.items():
        sources["vertex"] = sources["vertex"].replace(theirs, ours)
    gl("UseProgram", link(sources))
    for entry in draw.get("args", []):
        if "data" in entry:
            data = entry["data"]
            buffers[entry["name"]] = buffer("shader_storage_buffer", data, data.nbytes)
        name = buffers[entry.get("name") or entry["buffer"]]
        gl("BindBufferBase", "shader_storage_buffer", entry["binding"], name)
    for unit, entry in enumerate(draw.get("textures", [])):
        gl("ActiveTexture", enum("texture0") + unit)
        texture = kept[entry["buffer"]] if "buffer" in entry else textures.create(entry)
        kept[entry.get("name", "")] = texture
        textures.bind(texture, entry, unit, "".join(sources.values()))
    # Targets are made on a unit that no shader reads.
    gl("ActiveTexture", "texture31")
    gl("PushAttrib", enum("all_attrib_bits") & ~enum("texture_bit"))


def _surface(internal: str, name: str, samples: int, layers: int = 1) -> Texture:
    target = "texture_2d" + "_multisample" * (samples > 1) + "_array" * (layers > 1)
    size = [SIDE, SIDE, layers][: 2 + (layers > 1)]
    texture = Texture(generate("Textures"), target, name)
    gl("BindTexture", target, texture.name)
    if samples > 1:
        gl(f"TexStorage{len(size)}DMultisample", target, samples, internal, *size, 1)
    else:
        gl(f"TexStorage{len(size)}D", target, 1, internal, *size)
    return texture


def _attach(draw: Table, kept: dict[str, Texture]) -> list[Texture]:
    gl("BindFramebuffer", "framebuffer", generate("Framebuffers"))
    gl("Enable", "framebuffer_srgb")
    gl("Disable", "dither")
    gl("ClampColor", "clamp_fragment_color", False)
    samples, entries = draw.get("samples", 1), draw.get("targets", [{}])
    points = [enum("color_attachment0") + at for at in range(len(entries))]
    gl("DrawBuffers", len(points), np.array(points, "u4"))
    targets = []
    for at, entry in enumerate(entries):
        name = entry.get("format", "rgba32float")
        is_new = "buffer" not in entry
        if is_new:
            target = _surface(FORMATS[name].internal, name, samples, entry.get("layers", 1))
        else:
            target = kept[entry["buffer"]]
        if "layer" in entry:
            gl("FramebufferTextureLayer", "framebuffer", points[at], target.name, 0, entry["layer"])
        else:
            gl("FramebufferTexture", "framebuffer", points[at], target.name, 0)
        if is_new:
            prefix = FORMATS[name].prefix
            color = np.array(entry.get("clear", [0] * 4), f"{prefix or 'f'}4")
            gl(f"ClearBuffer{prefix.replace('u', 'ui') or 'f'}v", "color", at, color)
        targets.append(target)
    depth, stencil = draw.get("depth", {}), draw.get("stencil", {})
    if depth or stencil:
        both = _surface("depth32f_stencil8", "depth32float", samples)
        gl("FramebufferTexture", "framebuffer", "depth_stencil_attachment", both.name, 0)
        far = 0 if depth.get("compare", "").startswith("greater") else 1
        gl("ClearBufferfv", "depth", 0, np.array([depth.get("clear", far)], "f4"))
        gl("ClearBufferiv", "stencil", 0, np.array([stencil.get("clear", 0)], "i4"))
        kept[depth.get("name", "")] = both
        kept[stencil.get("name", "")] = Texture(both.name, both.target, "stencil8")
    return targets


def _resolved(target: Texture, draw: Table, at: int, kept: dict[str, Texture]) -> Texture:
    entry = draw.get("targets", [{}])[at]
    if "multisample" in target.target and entry.get("resolve", True):
        target = _surface(FORMATS[target.format].internal, target.format, 1)
        gl("ReadBuffer", enum("color_attachment0") + at)
        gl("BindFramebuffer", "draw_framebuffer", generate("Framebuffers"))
        gl("FramebufferTexture", "draw_framebuffer", "color_attachment0", target.name, 0)
        gl("BlitFramebuffer", *[0, 0, SIDE, SIDE] * 2, "color_buffer_bit", "nearest")
    kept[entry.get("name", "")] = target
    return target


def _set_rasterizer(draw: Table) -> None:
    is_opengl = _is_opengl(draw)
    gl("ClipControl", "lower_left", "negative_one_to_one" if is_opengl else "zero_to_one")
    gl("ProvokingVertex", f"{'last' if is_opengl else 'first'}_vertex_convention")
    gl("PointParameteri", "point_sprite_coord_origin", "upper_left" if is_opengl else "lower_left")
    gl("FrontFace", "ccw" if (draw.get("front_face", "ccw") == "ccw") == is_opengl else "cw")
    gl("Viewport", *draw.get("viewport", [0, 0, SIDE, SIDE]))
    gl("DepthRangef", *map(float, draw.get("depth_range", [0, 1])))
    gl("Scissor", *draw.get("scissor", [0, 0, SIDE, SIDE]))
    gl("SampleMaski", 0, draw.get("sample_mask", 15))
    gl("CullFace", draw.get("cull", "back"))
    distances = re.search(r"float gl_ClipDistance\[(\d)\]", draw["vertex"])
    switches = {
        "cull_face": "cull" in draw,
        "sample_alpha_to_coverage": "alpha_to_coverage" in draw,
        "program_point_size": "gl_PointSize" in draw["vertex"],
        "primitive_restart_fixed_index": True,
        "texture_cube_map_seamless": True,
        "point_sprite": True,
        "scissor_test": True,
        "sample_mask": True,
        **{f"clip_distance{at}": True for at in range(int(distances[1]) if distances else 0)},
    }
    for name, is_on in switches.items():
        gl("Enable" if is_on else "Disable", name)


def _factor(name: str) -> str:
    name = re.sub(r"(src1?|dst|constant)$", r"\1-color", name)
    return name.replace("saturated", "saturate")


def _set_output_merger(draw: Table) -> None:
    if depth := draw.get("depth"):
        gl("Enable", "depth_test")
        gl("DepthFunc", comparison(depth["compare"]))
        gl("DepthMask", depth.get("write", True))
        gl("Enable", "polygon_offset_fill")
        biases = (float(depth.get(it, 0)) for it in ("slope_bias", "bias", "bias_clamp"))
        gl("PolygonOffsetClamp", *biases)
    if front := draw.get("stencil"):
        gl("Enable", "stencil_test")
        for face, it in {"front": front, "back": front | front.get("back", {})}.items():
            test = comparison(it.get("compare", "always"))
            gl("StencilFuncSeparate", face, test, it.get("reference", 0), it.get("read_mask", 255))
            gl("StencilMaskSeparate", face, it.get("write_mask", 255))
            names = (it.get(key, "keep") for key in ("fail", "depth_fail", "pass"))
            gl("StencilOpSeparate", face, *(STENCIL_OPERATIONS.get(name, name) for name in names))
    gl("BlendColor", *map(float, draw.get("blend_constant", [0] * 4)))
    for at, entry in enumerate(draw.get("targets", [])):
        gl("ColorMaski", at, *(it in entry.get("write_mask", "rgba") for it in "rgba"))
        if color := entry.get("blend"):
            parts = color, color.get("alpha", color)
            names = (it["operation"] for it in parts)
            gl("Enablei", "blend", at)
            gl(
                "BlendEquationSeparatei",
                at,
                *(it if it[0] == "m" else f"func_{it}" for it in names),
            )
            factors = (_factor(it[key]) for it in parts for key in ("src", "dst"))
            gl("BlendFuncSeparatei", at, *factors)


def _point_at(entry: Table, location: int) -> None:
    data = entry["data"]
    buffer("array_buffer", data, data.nbytes)
    name = entry.get("format") or f"float32x{entry['width']}"
    parts = re.fullmatch(r"([a-z]+)(\d+)(?:x(\d))?(.*)", name)
    assert parts
    number, width, kind = parts[1], int(parts[3] or 1), GL_TYPES[data.dtype.str[1:]]
    size = width * data.itemsize
    if parts[2] == "10":
        width, kind = 4, f"{kind}_2_10_10_10_rev"
    columns = entry.get("columns", 1)
    for column in range(columns):
        at = location + column
        layout = entry.get("stride", size * columns), entry.get("offset", 0) + column * size
        if number.endswith("int"):
            gl("VertexAttribIPointer", at, width, kind, *layout)
        else:
            order = "bgra" if parts[4] == "-bgra" else width
            gl("VertexAttribPointer", at, order, kind, number.endswith("norm"), *layout)
        gl("VertexAttribDivisor", at, entry.get("step") == "instance")
        gl("EnableVertexAttribArray", at)


def _draw(draw: Table) -> None:
    gl("BindVertexArray", generate("VertexArrays"))
    location = 0
    for entry in draw.get("attributes", []):
        location = entry.get("location", location)
        _point_at(entry, location)
        location += entry.get("columns", 1)
    topology = draw.get("topology", "triangle-list")
    mode, first, count = MODES.get(topology, topology), draw.get("first", 0), draw.get("count", 3)
    instances, first_instance = draw.get("instances", 1), draw.get("first_instance", 0)
    if "indices" in draw:
        data = draw["indices"]["data"]
        buffer("element_array_buffer", data, data.nbytes)
        indices = count, GL_TYPES[data.dtype.str[1:]], first * data.itemsize
        bases = draw.get("base_vertex", 0), first_instance
        gl("DrawElementsInstancedBaseVertexBaseInstance", mode, *indices, instances, *bases)
    else:
        gl("DrawArraysInstancedBaseInstance", mode, first, count, instances, first_instance)
