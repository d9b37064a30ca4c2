"""Draws `knot` and `march` with Mesa's llvmpipe, and compares the pictures with Wavestep's.

Usage: compare.py WAVESTEP. It needs moderngl, NumPy, Pillow, EGL and Mesa's drivers.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

# llvmpipe otherwise trades the specification's filtering for speed.
os.environ["GALLIVM_PERF"] = "no_rho_approx,no_aos_sampling"
os.environ["GALLIUM_DRIVER"] = "llvmpipe"
os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"

import moderngl
import numpy as np
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"
CHIPS = ["tahiti", "bonaire", "r600", "rv770", "cypress", "cayman"]
PUSH_BINDING = 15
TOLERANCE = 2 / 255
LEAST_SHARE = 0.995


def for_opengl(path):
    """Vulkan's GLSL in OpenGL's dialect. Rows lie in memory the same way up."""
    text = re.sub(r"set = 0, ", "", path.read_text())
    text = text.replace("push_constant", f"std140, binding = {PUSH_BINDING}")
    text = text.replace("gl_VertexIndex", "gl_VertexID")
    if path.suffix == ".vert":
        text = text.replace("void main()", "void vulkan_main()")
        text += "void main() { vulkan_main(); gl_Position.z += gl_Position.z - gl_Position.w; }"
    return text


def numbers(entry):
    if "file" in entry:
        return np.load(EXAMPLES / entry["file"])
    return np.array(entry["data"], entry["type"][0] + str(int(entry["type"][1:]) // 8))


def prepare(gl: Any, draw: dict[str, Any]) -> Callable[[], Any]:
    """A function that draws, and gives the pixels."""
    stages = [for_opengl(EXAMPLES / draw[stage]) for stage in ("vertex", "fragment")]
    program = gl.program(vertex_shader=stages[0], fragment_shader=stages[1])
    uniforms = dict(enumerate(draw.get("args", [])))
    for binding, entry in enumerate(draw.get("textures", []), len(uniforms)):
        image = Image.open(EXAMPLES / entry["file"]).convert("RGBA")
        texture = gl.texture(image.size, 4, image.tobytes())
        if "mip" in entry:
            texture.build_mipmaps()
        texture.use(binding)
    if "push" in draw:
        uniforms[PUSH_BINDING] = draw["push"]
    for binding, entry in uniforms.items():
        gl.buffer(numbers(entry).tobytes()).bind_to_uniform_block(binding)

    indices = numbers(draw["indices"]).astype("u4") if "indices" in draw else None
    index_buffer = None if indices is None else gl.buffer(indices.tobytes())
    vertices = gl.vertex_array(program, [], index_buffer)
    for location, entry in enumerate(draw.get("attributes", [])):
        data = numbers(entry)
        if entry.get("normalized"):
            data = (data / np.iinfo(data.dtype).max).clip(-1)
        buffer, width = gl.buffer(data.astype("f4").tobytes()), entry["width"]
        vertices.bind(location, "f", buffer, f"{width}f", stride=4 * width)

    size = tuple(draw["size"])
    target = gl.framebuffer(gl.texture(size, 4, dtype="f4"), gl.depth_renderbuffer(size))
    target.use()
    gl.enable_only(("depth" in draw) * gl.DEPTH_TEST | ("cull" in draw) * gl.CULL_FACE)
    gl.front_face = "cw"

    def render():
        target.clear()
        vertices.render(vertices=3 if indices is None else indices.size)
        pixels = np.frombuffer(target.read(components=4, dtype="f4"), "f4")
        return pixels.reshape(size[1], size[0], 4)

    return render


def context() -> Any:
    return moderngl.create_context(standalone=True, backend="egl", require=450)


def main(wavestep):
    gl = context()
    print(gl.info["GL_RENDERER"], gl.info["GL_VERSION"])
    shares = []
    for path in (EXAMPLES / "knot.toml", EXAMPLES / "march.toml"):
        for number, draw in enumerate(tomllib.loads(path.read_text()).get("draw", [])):
            theirs = prepare(gl, draw)()
            for chip in CHIPS:
                with tempfile.TemporaryDirectory() as out:
                    command = [wavestep, "run", path, "--target", chip, "--out", out]
                    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                    ours = np.load(Path(out, str(number), "color0.npy"))
                # The target keeps floats, but Mesa clamps them as it reads them back.
                errors = np.abs(ours.clip(0, 1) - theirs.clip(0, 1)).max(axis=-1)
                shares.append((errors <= TOLERANCE).mean())
                print(f"{path.name} on {chip}: {shares[-1]:.3%} of pixels within 2/255")
    return 0 if shares and min(shares) >= LEAST_SHARE else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
