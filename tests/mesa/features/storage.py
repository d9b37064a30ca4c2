"""Cases for storage images and buffers. Each pixel has a texel of its own, or its atomics commute."""

from __future__ import annotations

from collections.abc import Iterator

from . import formats
from .case import FILTERED, SIDE, WRITTEN, Case, cover, random, show, texture
from .formats import FORMATS

# By dimension: GLSL's name, a size, and a pixel's own texel.
PLACES = {
    "1d": ("1D", [256], "P.x + 16 * P.y"),
    "buffer": ("Buffer", [256], "P.x + 16 * P.y"),
    "2d": ("2D", [16, 16], "P"),
    "3d": ("3D", [8, 16, 2], "ivec3(P.x / 2, P.y, P.x % 2)"),
    "cube": ("Cube", [8, 8, 6], "ivec3(P / 2, P.x % 2 * 4 + P.y % 2)"),
    "1d-array": ("1DArray", [16, 1, 16], "P"),
    "2d-array": ("2DArray", [8, 16, 2], "ivec3(P.x / 2, P.y, P.x % 2)"),
    "cube-array": ("CubeArray", [8, 8, 12], "ivec3(P / 2, P.x % 2 * 7 + P.y % 2 * 3)"),
}


def _image(name: str, glsl: str) -> str:
    form = FORMATS[name]
    return f"layout(binding = 0, {form.internal}) uniform {form.prefix}image{glsl} image;"


def stores() -> Iterator[Case]:
    names = [it for it in formats.PLAIN if it.startswith(("rgba", "r32", "rg16"))]
    pairs = [("2d", it) for it in (*names, "rgb10a2unorm", "rgb10a2uint", "rg11b10ufloat")]
    for dimension, name in pairs + [(it, "rgba8unorm") for it in PLACES if it != "2d"]:
        glsl, size, at = PLACES[dimension]
        store = f"imageStore(image, {at}, {WRITTEN[FORMATS[name].prefix]});"
        entry = texture(name, dimension, size, name="image")
        first = cover(
            _image(name, glsl), "vec4(1)", before=f"if (P.x != P.y) {store}", textures=[entry]
        )
        width = {"1d": 1, "buffer": 1, "2d": 2, "cube": 2, "1d-array": 2}.get(dimension, 3)
        colors = f"imageLoad(image, {at})", f"vec4(imageSize(image){', 0' * (4 - width)})"
        again = {"buffer": "image", "dimension": dimension, "format": name}
        second = cover(_image(name, glsl), *colors, textures=[again])
        # llvmpipe truncates to the small floats, which Vulkan allows.
        tolerance = 1 / 32 if name == "rg11b10ufloat" else FILTERED
        yield Case(f"storage/{dimension}/{name}", [first, second], tolerance)


def aliases() -> Iterator[Case]:
    two = "".join(f"layout(binding = {it}, r32ui) uniform uimage2D image{it};" for it in (0, 1))
    store = "if (P.x < P.y) imageStore(image0, P, uvec4(1)); else imageStore(image1, P, uvec4(2));"
    entries = [texture("r32uint", "2d", [SIDE, SIDE], name="image"), {"buffer": "image"}]
    first = cover(two, "vec4(1)", before=store, textures=entries)
    yield Case("storage/aliases", [first, show("image", "u")])


def atomics() -> Iterator[Case]:
    for name in ("r32uint", "r32sint"):
        prefix = FORMATS[name].prefix
        value = f"{prefix}vec4(dice(0, 65536) * 65537).x"
        for operation in ("Add", "Min", "Max", "And", "Or", "Xor", "Exchange", "CompSwap"):
            at = "P" if operation in ("Exchange", "CompSwap") else "P / 2"
            old = f"imageLoad(image, P).x + {prefix}vec4(P.x & 1).x, " * (operation == "CompSwap")
            change = f"imageAtomic{operation}(image, {at}, {old}{value});"
            entry = texture(name, "2d", [SIDE, SIDE], name="image")
            first = cover(_image(name, "2D"), "vec4(1)", before=change, textures=[entry])
            yield Case(f"atomic/{name}/{operation}", [first, show("image", prefix)])
    for dimension, (glsl, size, at) in PLACES.items():
        color = f"uvec4(imageAtomicAdd(image, {at}, 5u), imageAtomicXor(image, {at}, 9u), 0, 0)"
        entry = texture("r32uint", dimension, size)
        yield Case(
            f"atomic/{dimension}/result",
            [cover(_image("r32uint", glsl), color, textures=[entry])],
        )


def blocks() -> Iterator[Case]:
    block = "layout(std430, binding = 0) buffer Block { uint sums[16]; uint own[]; };"
    store = "atomicAdd(sums[P.x], uint(dice(0, 99).x)); own[P.x + 16 * P.y] += uint(P.y);"
    first = cover(
        block,
        "vec4(1)",
        before=store,
        args=[{"binding": 0, "name": "block", "data": random("u4", 272)}],
    )
    color = "uvec4(sums[P.x], own[P.x + 16 * P.y], own.length(), 0)"
    yield Case(
        "storage/block", [first, cover(block, color, args=[{"binding": 0, "buffer": "block"}])]
    )


def cases() -> Iterator[Case]:
    for group in (stores, aliases, atomics, blocks):
        yield from group()
