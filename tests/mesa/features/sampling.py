"""Cases for textures and samplers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from . import formats
from .case import COVER, EXACT, FILTERED, SIDE, Case, Table, cover, random, texture, vertex
from .formats import FORMATS
from .textures import BORDERS, WRAPS

COMPARISONS = [
    "never",
    "less",
    "equal",
    "less-equal",
    "greater",
    "not-equal",
    "greater-equal",
    "always",
]


@dataclass
class Shape:
    dimension: str
    glsl: str
    size: list[int]
    # How many coordinates it filters along.
    axes: int

    @property
    def is_cube(self) -> bool:
        return "cube" in self.dimension

    @property
    def is_array(self) -> bool:
        return "array" in self.dimension

    def coordinates(self, source: str = "(noise(0) * 4.0 - 2.0)") -> str:
        """Some lie outside the texture, and some layers outside the array."""
        own = f"{source}.{'xyz'[: self.axes]}"
        return f"vec{self.axes + 1}({own}, noise(1).x * 5.0 - 1.0)" if self.is_array else own

    def compared(self) -> str:
        """Clear of a cube's corners, where llvmpipe takes the mean after it has compared."""
        flattened = (
            "((noise(0) * 4.0 - 2.0) * (1.0 - vec4(equal(P.xxxx % 3, ivec4(0, 1, 2, 3))) * 0.99))"
        )
        return self.coordinates(flattened) if self.is_cube else self.coordinates()

    def texel(self, size: str) -> str:
        """The integer coordinates of some texel."""
        count = 3 if self.is_cube else self.axes + self.is_array
        return f"dice(2, 240).{'xyz'[:count]} % {size}"

    def vector(self, values: str) -> str:
        return f"{values}.{'xyz'[: self.axes]}"


SHAPES = [
    Shape("1d", "1D", [16], 1),
    Shape("2d", "2D", [16, 8], 2),
    Shape("3d", "3D", [8, 16, 4], 3),
    Shape("cube", "Cube", [8, 8, 6], 3),
    Shape("1d-array", "1DArray", [16, 1, 3], 1),
    Shape("2d-array", "2DArray", [16, 8, 3], 2),
    Shape("cube-array", "CubeArray", [8, 8, 12], 3),
]
PLANE = SHAPES[1]
LOD = "(noise(3).x * 5.0 - 1.0)"
OFFSET = "ivec3(-8, 7, 3)"


def _case(name: str, glsl: str, entry: Table, *colors: str, tolerance: float = FILTERED) -> Case:
    declaration = f"layout(binding = 0) uniform {FORMATS[entry['format']].prefix}sampler{glsl} t;"
    return Case(name, [cover(declaration, *colors, textures=[entry])], tolerance)


def _of_shape(shape: Shape, name: str, *colors: str, **keys: object) -> Case:
    form = "depth32float" if "compare" in keys else "rgba8unorm"
    entry = texture(form, shape.dimension, shape.size, 4) | {"mip": "linear"} | keys
    glsl = shape.glsl + "Shadow" * ("compare" in keys)
    return _case(f"{shape.dimension}/{name}", glsl, entry, *colors)


def shapes() -> Iterator[Case]:
    for shape in SHAPES:
        at, offset = shape.coordinates(), shape.vector(OFFSET)
        yield _of_shape(shape, "lod", f"textureLod(t, {at}, {LOD})")
        yield _of_shape(
            shape, "nearest", f"textureLod(t, {at}, {LOD})", filter="nearest", mip="nearest"
        )
        width = 2 + shape.is_array if shape.is_cube else shape.axes + shape.is_array
        # llvmpipe takes a size's level from one pixel for all.
        sizes = (f"vec4(textureSize(t, {it}){', 0' * (4 - width)})" for it in (0, 1, 3))
        yield _of_shape(shape, "queries", *sizes, "vec4(textureQueryLevels(t))")
        if shape.is_cube:
            continue
        texel = shape.texel("textureSize(t, 2)")
        inner = f"ivec{width}(1)" if width > 1 else "1"
        fetches = (
            f"texelFetch(t, {texel}, dice(0, 3).x)",
            f"texelFetchOffset(t, {inner}, 0, {shape.vector('ivec3(5, -1, 2)')})",
        )
        yield _of_shape(shape, "fetch", *fetches)
        yield _of_shape(shape, "offset", f"textureLodOffset(t, {at}, {LOD}, {offset})")
        wraps = ["border", "mirror", "clamp"]
        yield _of_shape(
            shape, "wraps", f"textureLod(t, {at}, {LOD})", wrap=wraps, border="opaque-white"
        )


def levels_of_detail() -> Iterator[Case]:
    """llvmpipe's logarithm is exact only at powers of two, so each footprint is one."""
    for shape in SHAPES:
        if shape.is_cube:
            # On the faces across z, and with z constant, the projection is linear.
            ramp = "vec3((gl_FragCoord.xy - 8.0) * vec2(0.125, 0.0625), (P.y & 2) - 1)"
            across, down = "vec3(0.5, 0, 0)", "vec3(0, 0.25, 0)"
            at, bias = shape.coordinates(ramp), "2.25"
        else:
            scale = f"vec3({', '.join(map(str, [*shape.size, 1, 1][:3]))})"
            ramp = f"(gl_FragCoord.xyy * vec3(2, 1, 1) / {scale} + 0.013)"
            across = shape.vector(f"(vec3(1, 1, 0) * float(1 << dice(4, 4).x) / {scale})")
            down = shape.vector(f"(vec3(0, 0, 1) * float(1 << dice(4, 4).y) / {scale})")
            at, bias = shape.coordinates(ramp), "0.75"
        yield _of_shape(shape, "implicit", f"texture(t, {at})", f"texture(t, {at}, {bias})")
        yield _of_shape(shape, "gradients", f"textureGrad(t, {at}, {across}, {down})")
        yield _of_shape(shape, "query-lod", f"textureQueryLod(t, {shape.vector(ramp)}).xyxy")
        if not shape.is_cube:
            offset = shape.vector(OFFSET)
            colors = (
                f"textureOffset(t, {at}, {offset}, 0.5)",
                f"textureGradOffset(t, {at}, {across}, {down}, {offset})",
            )
            yield _of_shape(shape, "implicit-offset", *colors)
    projected = "vec3(gl_FragCoord.xy * vec2(0.25, 0.125), 2)"
    yield _of_shape(
        PLANE, "projected", f"textureProj(t, {projected})", f"textureProjLod(t, {projected}, {LOD})"
    )


def samplers() -> Iterator[Case]:
    sample = f"textureLod(t, {PLANE.coordinates()}, {LOD})"
    # Within half a texel of the mirror llvmpipe blends the border in, against EXT_texture_mirror_clamp.
    at = PLANE.coordinates()
    apart = f"textureLod(t, {at} + sign({at}) / 4.0, 0.0)"
    color = [0.25, 0.5, 0.75, 0.125]
    for wrap in WRAPS:
        for kind in ("nearest", "linear"):
            entry = texture("rgba8unorm", "2d", [5, 3], wrap=wrap, filter=kind, border=color)
            yield _case(
                f"wrap/{wrap}/{kind}",
                "2D",
                entry,
                apart if "mirror-" in wrap and "border" in wrap else sample,
            )
    for name in ("rgba8unorm", "rg16float", "rgba8uint", "r32sint", "rgba8unorm-srgb"):
        for border in (*BORDERS, [3, 5, 7, 9] if FORMATS[name].prefix else color):
            entry = texture(name, "2d", [8, 8], wrap="border", border=border)
            label = border if isinstance(border, str) else "custom"
            yield _case(f"border/{name}/{label}", "2D", entry, sample)
    for name in ("rgba8unorm", "rgba8snorm", "rgba8sint"):
        entry = texture(name, "2d", [8, 8], wrap="border", border=[300, -300, 0, 1])
        yield _case(f"border/{name}/beyond", "2D", entry, sample)
    variants: dict[str, Table] = {
        "magnify-nearest": {"filter": ["nearest", "linear"]},
        "minify-nearest": {"filter": ["linear", "nearest"]},
        "mip-nearest": {"mip": "nearest"},
        "lod-range": {"min_lod": 0.5, "max_lod": 2.25},
        "bias": {"bias": -0.75},
        "swizzle": {"swizzle": "b1r0"},
        "made-levels": {"data": random("u1", 16 * 8 * 4)},
    }
    for name, keys in variants.items():
        yield _of_shape(PLANE, name, sample, **keys)
    yield _case(
        "2d/odd-levels", "2D", texture("rgba16float", "2d", [13, 7], 4, mip="linear"), sample
    )
    draw = cover("layout(location = 0) flat in vec4 v;", "v")
    draw["vertex"] = vertex(
        "layout(binding = 0) uniform sampler2D t; layout(location = 0) flat out vec4 v;",
        f"{COVER} v = textureLod(t, vec2(0.3, 0.6), 1.5) + texture(t, vec2(0.7));",
    )
    yield Case(
        "2d/vertex-stage",
        [draw | {"textures": [texture("rgba8unorm", "2d", [8, 8], 4, mip="linear")]}],
    )


def gathers() -> Iterator[Case]:
    for shape in (it for it in SHAPES if it.glsl[:2] in ("2D", "Cu")):
        at = shape.coordinates()
        yield _of_shape(shape, "gather", *(f"textureGather(t, {at}, {it})" for it in range(4)))
        yield _of_shape(
            shape,
            "gather-compare",
            f"textureGather(t, {shape.compared()}, noise(5).x)",
            compare="less",
        )
        if not shape.is_cube:
            four = "ivec2[](ivec2(-3, 1), ivec2(7, 0), ivec2(2, -8), ivec2(0))"
            colors = (
                f"textureGatherOffset(t, {at}, ivec2(-8, 7), 1)",
                f"textureGatherOffset(t, {at}, dice(6, 16).xy - 8, 2)",
                f"textureGatherOffsets(t, {at}, {four}, 3)",
            )
            yield _of_shape(shape, "gather-offsets", *colors)
    channels = tuple(f"textureGather(t, {PLANE.coordinates()}, {it})" for it in (0, 1, 3))
    yield _of_shape(PLANE, "gather-swizzle", *channels, swizzle="b1r0")
    for name in ("rgba8uint", "rg16sint", "r32uint", "rg32float", "bgra8unorm"):
        yield _case(f"gather/{name}", "2D", texture(name, "2d", [8, 8]), *channels)
    for shape in (it for it in SHAPES if it.dimension in ("2d-array", "cube")):
        entry = texture("rgba8uint", shape.dimension, shape.size)
        gather = f"textureGather(t, {shape.compared()})"
        yield _case(f"{shape.dimension}/gather-integers", shape.glsl, entry, gather)


def comparisons() -> Iterator[Case]:
    for shape in (it for it in SHAPES if it.dimension != "3d"):
        at, count = shape.compared(), shape.axes + shape.is_array + 1
        packed = {2: f"vec3({at}, 0, noise(5).x)", 5: f"{at}, noise(5).x"}
        arguments = packed.get(count, f"vec{count}({at}, noise(5).x)")
        yield _of_shape(
            shape, "compare", f"vec4(texture(t, {arguments}))", compare="less", max_lod=0
        )
    at = f"vec3({PLANE.coordinates()}, noise(5).x * 1.5 - 0.25)"
    colors = (
        f"vec4(textureLod(t, {at}, {LOD}))",
        f"vec4(textureLodOffset(t, {at}, 1.0, ivec2(3, -2)))",
    )
    rows = f"vec3({SHAPES[4].coordinates()}, noise(5).x)"
    yield _of_shape(SHAPES[4], "compare-lod", f"vec4(textureLod(t, {rows}, {LOD}))", compare="less")
    for function in COMPARISONS:
        yield _of_shape(PLANE, f"compare/{function}", *colors, compare=function)
    entry = texture(
        "depth16unorm", "2d", [8, 8], compare="less-equal", wrap="border", border="opaque-white"
    )
    yield _case("2d/compare/unorm-border", "2DShadow", entry, *colors)


def texel_formats() -> Iterator[Case]:
    for name, form in FORMATS.items():
        # OpenGL has no buffers of signed fractions.
        is_plain = name in formats.PLAIN and "snorm" not in name
        if name in formats.ONLY_BUFFERS or (is_plain and name.startswith(("rgba", "r16"))):
            entry = texture(name, "buffer", [SIDE * SIDE])
            colors = "texelFetch(t, P.x + 16 * P.y)", "vec4(textureSize(t))"
            yield _case(f"buffer/{name}", "Buffer", entry, *colors, tolerance=EXACT)
        if name in formats.ONLY_BUFFERS:
            continue
        # llvmpipe truncates a block's blends to bytes, and approximates sRGB's curve.
        is_exact = "srgb" not in name and (form.transfer or name.startswith(("bc6", "bc7")))
        entry = texture(name, "2d", [SIDE, SIDE], 2, mip="nearest")
        colors = "texelFetch(t, P, 0)", f"textureLod(t, {PLANE.coordinates()}, 1.0)"
        entry["filter"] = "nearest"
        yield _case(
            f"format/{name}", "2D", entry, *colors, tolerance=EXACT if is_exact else 3 / 255
        )
    for name in (
        "rgba8snorm",
        "rgba8unorm-srgb",
        "rg11b10ufloat",
        "rgb9e5ufloat",
        "bc7-rgba-unorm",
    ):
        entry = texture(name, "2d-array", [12, 8, 3], 4, mip="linear")
        yield _case(
            f"filtered/{name}", "2DArray", entry, f"textureLod(t, {SHAPES[5].coordinates()}, {LOD})"
        )


def cases() -> Iterator[Case]:
    for group in (shapes, levels_of_detail, samplers, gathers, comparisons, texel_formats):
        yield from group()
