"""Cases for the fixed-function steps around a draw's shaders."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from . import formats
from .case import EXACT, SIDE, WRITTEN, Case, Table, cover, fragment, random, show, vertex
from .sampling import COMPARISONS

FACTORS = [
    f"{inverse}{source}{alpha}"
    for source in ("src", "dst", "constant")
    for alpha in ("", "-alpha")
    for inverse in ("", "one-minus-")
] + ["zero", "one", "src-alpha-saturated"]
STENCIL_OPERATIONS = ["keep", "zero", "replace", "invert"] + [
    f"{way}crement-{end}" for way in ("in", "de") for end in ("clamp", "wrap")
]
OVER = {"operation": "add", "src": "src-alpha", "dst": "one-minus-src-alpha"}
VERTICES = 24
# One step: llvmpipe truncates to these, which Vulkan allows.
TARGET_TOLERANCES = {"b5g6r5unorm": 1 / 30, "bgr5a1unorm": 1 / 30, "rg11b10ufloat": 1 / 32}


def _positions(has_perspective: bool, on_corners: bool) -> Table:
    """Corners lie on the rasterizers' grids, so that both round them alike."""
    x, y, z, w = random("f4", 4 * VERTICES).reshape(4, -1)
    steps = SIDE if on_corners else 16 * SIDE
    x, y = (np.round(it * steps) / steps * 2 - 1 for it in (x, y))
    w = 2 ** np.floor(w * 3) if has_perspective else np.ones_like(w)
    return {"width": 4, "data": np.stack([x * w, y * w, z * w, w], 1).astype("f4").ravel()}


def scene(
    *colors: str,
    qualifier: str = "",
    outputs: str = "",
    after: str = "",
    inputs: str = "",
    before: str = "",
    has_perspective: bool = True,
    **keys: object,
) -> Table:
    """Random primitives with a random colour `v` at each vertex. `after` ends the vertex shader."""
    on_corners = str(keys.get("topology")).startswith("line")
    declarations = "layout(location = 0) in vec4 position; layout(location = 1) in vec4 tint;"
    declarations += f"layout(location = 0) {qualifier} out vec4 v; {outputs}"
    inputs += f"layout(location = 0) {qualifier} in vec4 v;"
    tints = {"width": 4, "data": random("f4", 4 * VERTICES, "tints")}
    return {
        "vertex": vertex(declarations, f"gl_Position = position; v = tint; {after}"),
        "fragment": fragment(inputs, *(colors or ["v"]), before=before),
        "attributes": [_positions(has_perspective, on_corners), tints],
        "count": VERTICES,
        "targets": [{}] * max(len(colors), 1),
    } | keys


def _both_conventions(name: str, draw: Table) -> Iterator[Case]:
    yield Case(name, [draw])
    yield Case(f"{name}/opengl", [draw | {"conventions": "opengl"}])


def primitives() -> Iterator[Case]:
    for topology in ("triangle-list", "triangle-strip", "triangle-fan", "line-list", "line-strip"):
        name = f"topology/{topology}"
        yield Case(name, [scene(topology=topology)])
        flat = scene(
            "v", "vec4(gl_FrontFacing, gl_PrimitiveID, 0, 1)", qualifier="flat", topology=topology
        )
        yield from _both_conventions(f"{name}/flat", flat)
        if "list" not in topology:
            for element in ("u2", "u4"):
                data = np.array([3, 1, 4, 5, -1, 9, 2, 6, 8, 7, -1, 0, -1, 11, 12, 13]).astype(
                    element
                )
                draw = scene(topology=topology, indices={"data": data}, count=16, base_vertex=2)
                yield Case(f"{name}/restart-{element}", [draw])
    nudge = "gl_Position.xy += gl_Position.w / 512.0;"
    yield Case("points", [scene(topology="point-list", after=f"{nudge} gl_PointSize = 1.0;")])
    sized = f"{nudge} gl_PointSize = float(1 + gl_VertexIndex % 5);"
    yield from _both_conventions(
        "points/size", scene("v", "gl_PointCoord.xyxy", topology="point-list", after=sized)
    )
    yield Case("noperspective", [scene(qualifier="noperspective")])
    yield from _both_conventions("frag-coord", scene("gl_FragCoord", depth_range=[0.25, 0.75]))
    yield from _both_conventions(
        "clip/volume",
        scene(after="gl_Position.xyz *= vec3(2, 2, 3); gl_Position.z -= 1.5 * position.w;"),
    )
    yield from _both_conventions("viewport", scene(viewport=[2, 5, 8, 16]))
    yield from _both_conventions("scissor", scene(scissor=[3, 2, 9, 7]))
    for face in ("front", "back"):
        yield from _both_conventions(f"cull/{face}", scene(cull=face))
    yield Case(
        "cull/clockwise", [scene("vec4(v.rgb, gl_FrontFacing)", cull="back", front_face="cw")]
    )
    for clips, culls in ((1, 0), (6, 0), (0, 2), (3, 3)):
        arrays = {"gl_ClipDistance": clips, "gl_CullDistance": culls}
        outputs = "".join(f"out float {name}[{count}];" for name, count in arrays.items() if count)
        after = "".join(
            f"gl_ClipDistance[{at}] = tint[{at % 4}] - 0.{at + 2} / {clips}.0;"
            for at in range(clips)
        )
        after += "".join(f"gl_CullDistance[{at}] = tint[{at}] - 0.6;" for at in range(culls))
        read = "vec4(gl_ClipDistance[0])" if clips else "vec4(gl_CullDistance[1])"
        draw = scene("v", read, outputs=outputs, after=after, inputs=outputs.replace("out ", "in "))
        yield Case(f"distances/{clips}-clip-{culls}-cull", [draw])


def vertices() -> Iterator[Case]:
    numbers = "v = vec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertexARB, gl_BaseInstanceARB);"
    shift = "gl_Position.x += float(gl_InstanceIndex - 3) * position.w / 4.0;"
    indices = {"data": random("u2", 18) % np.uint16(16) + np.uint16(4)}
    variants: dict[str, Table] = {
        "plain": {},
        "first": {"first_instance": 2},
        "base-vertex": {"first_instance": 1, "indices": indices, "first": 3, "base_vertex": 4},
        "negative-base": {"indices": indices, "base_vertex": -3},
    }
    for name, keys in variants.items():
        draw = scene(qualifier="flat", after=numbers + shift, instances=3, count=9) | keys
        yield Case(f"instances/{name}", [draw], EXACT)
        draw = scene(after=shift, instances=3, count=9) | keys
        draw["attributes"][1]["step"] = "instance"
        yield Case(f"instances/{name}/attribute", [draw])
    yield Case(
        "first-vertex", [scene(qualifier="flat", after="v.x = gl_VertexIndex;", first=5, count=12)]
    )
    kinds = {"unorm": "u", "snorm": "i", "uscaled": "u", "sscaled": "i", "uint": "u", "sint": "i"}
    layouts = {
        f"{kind}{bits}x{width}": f"{letter}{bits // 8}"
        for kind, letter in kinds.items()
        for bits, width in ((8, 2), (8, 4), (16, 2), (16, 4))
    }
    layouts |= {
        f"{kind}10-10-10-2": f"{kinds[kind]}4" for kind in ("unorm", "snorm", "uscaled", "sscaled")
    }
    layouts |= {"float16x2": "f2", "float16x4": "f2", "float32": "f4", "float32x3": "f4"}
    layouts |= {"uint32x3": "u4", "sint32": "i4", "unorm8": "u1", "unorm8x4-bgra": "u1"}
    for name, element in layouts.items():
        draw = scene(qualifier="flat")
        if "int" in name:
            text = draw["vertex"].replace("vec4 tint", f"{element[0]}vec4 tint")
            draw["vertex"] = text.replace("v = tint", "v = vec4(uvec4(tint) % 31u)")
        draw["attributes"][1] = {"format": name, "data": random(element, 4 * VERTICES)}
        yield Case(f"attribute/{name}", [draw], EXACT)
    draw = scene()
    draw["attributes"][1] = {
        "width": 3,
        "offset": 8,
        "stride": 28,
        "data": random("f4", 7 * VERTICES),
    }
    yield Case("attribute/interleaved", [draw])
    for columns, rows, step in ((4, 4, "instance"), (2, 3, "vertex")):
        matrix = f"layout(location = 5) in mat{columns}x{rows} m;"
        after = f"v.{'xyzw'[:rows]} = m * tint.{'xyzw'[:columns]}; {shift}"
        draw = scene(outputs=matrix, after=after, instances=2)
        data = random("f4", columns * rows * VERTICES)
        draw["attributes"].append(
            {"location": 5, "columns": columns, "width": rows, "step": step, "data": data}
        )
        yield Case(f"attribute/mat{columns}x{rows}", [draw])


def targets() -> Iterator[Case]:
    yield Case("targets/eight", [scene(*(f"v * {at}.0" for at in range(1, 9)))])
    for name, form in (formats.PLAIN | formats.PACKED).items():
        if name.startswith(("rg8", "rg32", "r16")):
            continue
        draw = scene(targets=[{"format": name, "name": "kept", "clear": [1, 0, 1, 1]}])
        inputs = "layout(location = 0) in vec4 v;"
        draw["fragment"] = fragment(inputs, WRITTEN[form.prefix], prefix=form.prefix)
        # llvmpipe approximates sRGB's curve.
        tolerance = TARGET_TOLERANCES.get(name, 3 / 255 if "srgb" in name else 1 / 255)
        yield Case(f"target/{name}", [draw, show("kept", form.prefix)], tolerance)
    clear = [0.2, 0.4, 0.6, 0.8]
    masks = [{"write_mask": it, "clear": clear} for it in ("rb", "a", "")]
    yield Case("write-mask", [scene("v", "v", "v", targets=masks)])
    blends = {
        it: {"operation": "add", "src": it, "dst": FACTORS[at - 5 if at != 4 else 0]}
        for at, it in enumerate(FACTORS)
    }
    blends |= {it: OVER | {"operation": it} for it in ("subtract", "reverse-subtract")}
    blends |= {it: {"operation": it, "src": "one", "dst": "one"} for it in ("min", "max")}
    for name, blend in blends.items():
        entries = [
            {"blend": blend, "clear": clear},
            {"blend": OVER | {"alpha": blend}, "clear": clear},
        ]
        yield Case(
            f"blend/{name}",
            [scene("v", "v.wzyx", targets=entries, blend_constant=[0.9, 0.1, 0.3, 0.6])],
        )
    dual = scene(
        inputs="layout(location = 0, index = 1) out vec4 second;",
        before="second = v.wzyx;",
        targets=[{"blend": OVER | {"src": "src1", "dst": "one-minus-src1-alpha"}, "clear": clear}],
    )
    yield Case("blend/dual-source", [dual])
    for name in ("rgba8unorm", "rgba8unorm-srgb", "rgba16float"):
        first = scene(targets=[{"format": name, "name": "kept"}])
        second = cover("", "noise(0) * 1.5 - 0.25", targets=[{"buffer": "kept", "blend": OVER}])
        yield Case(f"blend/onto-{name}", [first, second, show("kept")], 3 / 255)


def depth_and_stencil() -> Iterator[Case]:
    steps = "gl_FragDepth = float(dice(gl_PrimitiveID, 5).x) / 4.0;"
    for compare in COMPARISONS:
        depth = {"compare": compare, "clear": 0.5}
        yield Case(
            f"depth/{compare}",
            [
                cover("", "vec4(0.5)", targets=[{"name": "kept"}]),
                scene(before=steps, depth=depth, targets=[{"buffer": "kept"}]),
            ],
        )
        stencil = {"compare": compare, "reference": 0x12, "read_mask": 0x0F, "clear": 0x21}
        stencil |= {"pass": "increment-clamp", "fail": "increment-wrap"}
        yield Case(
            f"stencil/{compare}",
            [
                cover("", "vec4(0.5)", targets=[{"name": "kept"}]),
                scene(stencil=stencil, targets=[{"buffer": "kept"}]),
            ],
        )
    less = {"compare": "less"}
    yield from _both_conventions("depth/test", scene(depth=less))
    yield Case("depth/read-only", [scene(depth=less | {"write": False, "clear": 0.5})])
    yield Case("depth/discard", [scene(before="if (v.x < 0.4) discard;", depth=less)])
    early = "layout(early_fragment_tests) in;"
    yield Case("depth/early", [scene(inputs=early, before="if (v.x < 0.4) discard;", depth=less)])
    kept: dict[str, tuple[str, Table]] = {
        "kept": ("", {}),
        "export": ("gl_FragDepth = v.x * 1.5 - 0.25;", {}),
        "bias": ("", {"bias": 20000, "slope_bias": 0.25}),
        "bias-clamp": ("", {"slope_bias": 2, "bias_clamp": 0.01}),
    }
    for name, (before, keys) in kept.items():
        draw = scene(before=before, depth=less | {"name": "kept"} | keys)
        yield Case(f"depth/{name}", [draw, show("kept")], EXACT)
    for at, operation in enumerate(STENCIL_OPERATIONS):
        other = STENCIL_OPERATIONS[at - 3]
        stencil = {"name": "kept", "reference": 77, "clear": 254 if "in" in operation[:2] else 1}
        stencil |= {"pass": operation, "depth_fail": other}
        yield Case(f"stencil/{operation}", [scene(depth=less, stencil=stencil), show("kept", "u")])
    stencil = {
        "name": "kept",
        "pass": "invert",
        "write_mask": 0x3C,
        "back": {"pass": "decrement-wrap"},
    }
    yield Case("stencil/two-sided", [scene(stencil=stencil), show("kept", "u")])


def multisampling() -> Iterator[Case]:
    """W is constant: llvmpipe divides by the centre's wherever it interpolates."""
    variants: dict[str, Table] = {
        "resolve": scene(),
        "depth": scene(depth={"compare": "less"}),
        "blend": scene(targets=[{"blend": OVER}]),
        "mask": scene(sample_mask=0b0110),
        "mask-in": scene("vec4(gl_SampleMaskIn[0])"),
        "mask-out": scene(before="gl_SampleMask[0] = dice(0, 16).x;"),
        "alpha-to-coverage": scene("vec4(v.rgb, P.x & 1)", alpha_to_coverage=True),
        "sample-id": scene(
            "vec4(gl_SampleID, gl_SamplePosition, gl_SampleMaskIn[0]) * v.x", qualifier="flat"
        ),
        "centroid": scene(qualifier="centroid", has_perspective=False),
        "sample": scene(qualifier="sample", has_perspective=False),
        "sample-noperspective": scene(qualifier="sample noperspective", has_perspective=False),
        "sample-position": scene(
            "vec4(fract(gl_FragCoord.xy), gl_FragCoord.z, gl_SampleID)", has_perspective=False
        ),
    }
    pulls = {
        "at-centroid": "interpolateAtCentroid(v)",
        "at-sample": "interpolateAtSample(v, P.x & 3)",
        "at-offset": "interpolateAtOffset(v, vec2(dice(0, 16).xy - 8) / 16.0)",
    }
    for name, pull in pulls.items():
        variants[name] = scene(pull, has_perspective=False)
        # For one sample, its own place is as good a centroid as any.
        if name != "at-centroid":
            variants[f"{name}/per-sample"] = scene(
                f"{pull} + float(gl_SampleID)", has_perspective=False
            )
    declaration = "layout(binding = 0) uniform sampler2DMS t;"
    fetches = [f"texelFetch(t, P, {at})" for at in range(4)]
    each = cover(
        declaration,
        *fetches,
        "vec4(textureSize(t), textureSamples(t), 0)",
        textures=[{"buffer": "kept"}],
    )
    yield Case("4x/resolve", [variants.pop("resolve") | {"samples": 4}])
    for name, draw in variants.items():
        entry = draw["targets"][0] | {"name": "kept", "resolve": False}
        yield Case(f"4x/{name}", [draw | {"samples": 4, "targets": [entry]}, each])
    yield Case("at-offset", [scene(pulls["at-offset"], has_perspective=False)])


def layers() -> Iterator[Case]:
    for samples, glsl in ((1, "2DArray"), (4, "2DMSArray")):
        kept = {"name": "kept", "layers": 2, "layer": 1, "resolve": False}
        again = {"buffer": "kept", "layer": 0, "resolve": False}
        first = scene(samples=samples, targets=[kept])
        second = cover("", "noise(0)", samples=samples, targets=[again])
        fetches = (f"texelFetch(t, ivec3(P, {it}), P.x % {samples})" for it in (0, 1))
        declaration = f"layout(binding = 0) uniform sampler{glsl} t;"
        third = cover(declaration, *fetches, textures=[{"buffer": "kept"}])
        yield Case(f"target/layers/{samples}x", [first, second, third])


def derivatives() -> Iterator[Case]:
    """A coarse one may come from either row or column, so those of its quad are alike."""
    fine = "dFdxFine(noise(0))", "dFdyFine(noise(0))", "fwidthFine(noise(0))"
    yield from _both_conventions("derivatives/fine", cover("", *fine))
    value = "(gl_FragCoord.xyxy * gl_FragCoord.xyxy * vec4(1, 2, -3, 4))"
    for kind in ("Coarse", ""):
        colors = (f"{it}{kind}({value})" for it in ("dFdx", "dFdy", "fwidth"))
        yield Case(f"derivatives/{kind.lower() or 'plain'}", [cover("", *colors)], EXACT)
    yield Case("derivatives/helpers", [scene("dFdxFine(v)", "dFdyFine(v)", has_perspective=False)])


def cases() -> Iterator[Case]:
    for group in (
        primitives,
        vertices,
        targets,
        depth_and_stencil,
        multisampling,
        layers,
        derivatives,
    ):
        yield from group()
