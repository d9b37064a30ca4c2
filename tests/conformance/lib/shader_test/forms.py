"""A test's shaders as glslang's SPIR-V for Vulkan, and after `spirv-opt -O`.

glslang's relaxed rules gather loose uniforms into a block, whose members keep their names.
"""

from __future__ import annotations

import re
import subprocess

from .suite import Test

SUFFIXES = (".spv", ".opt.spv")
# What Vulkan's GLSL has no built-in for, and the declaration that stands in for it.
STAND_INS = {
    "gl_Vertex": "in vec4",
    "gl_FragColor": "out vec4",
    "gl_ModelViewProjectionMatrix": "uniform mat4",
}


def _for_vulkan(text: str, stage: str) -> str:
    text = re.sub(r"\bvarying\b", "out" if stage == "vert" else "in", text)
    text = re.sub(r"\battribute\b", "in", text)
    extensions = "".join(re.findall(r"^#extension.*\n", text, flags=re.MULTILINE))
    text = re.sub(r"^#(version|extension).*$", "", text, flags=re.MULTILINE)
    declared = "".join(
        f"{kind} {name};" for name, kind in STAND_INS.items() if re.search(rf"{name}\b", text)
    )
    return _renamed(f"#version 450\n{extensions}{declared}\n{text}")


def _renamed(text: str) -> str:
    return re.sub(rf"\b({'|'.join(STAND_INS)})\b", r"old_\1", text)


def build(test: Test) -> bool:
    """Says whether glslang takes the test's shaders."""
    # Only OpenGL has zeros for a block that nothing fills.
    has_values = any(it.get("uniforms") for it in test.tables)
    if any("uniform" in it for it in test.shaders.values()) and not has_values:
        return False
    sources = [f"vulkan.{stage}" for stage in test.shaders]
    for name, (stage, text) in zip(sources, test.shaders.items(), strict=True):
        (test.folder / name).write_text(_for_vulkan(text, stage))
    glslang = ["glslangValidator", "-V", "-R", "-l", "--aml", "--amb", "--spirv-val", *sources]
    done = subprocess.run(glslang, cwd=test.folder, capture_output=True, check=False)
    # Vulkan's uniforms have no initializers.
    if done.returncode or b"Ignoring initializer" in done.stdout:
        return False
    for stage in test.shaders:
        plain, optimized = (test.folder / f"test.{stage}{it}" for it in SUFFIXES)
        (test.folder / f"{stage}.spv").rename(plain)
        subprocess.run(
            ["spirv-opt", "-O", "--preserve-bindings", plain, "-o", optimized], check=True
        )
    return True


def text(test: Test, suffix: str) -> str:
    return _renamed(test.text(suffix)) if suffix else test.text()
