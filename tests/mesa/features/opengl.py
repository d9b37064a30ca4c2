"""OpenGL through ctypes, in a context of llvmpipe's that has no window."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

# llvmpipe otherwise trades the specification's filtering for speed, and optimizes tiny draws.
os.environ["GALLIVM_PERF"] = "no_rho_approx,no_aos_sampling,no_quad_lod,nopt"
os.environ["LP_NUM_THREADS"] = "0"
os.environ["GALLIUM_DRIVER"] = "llvmpipe"
os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"

HEADERS = [Path("/usr/include/GL", name) for name in ("gl.h", "glext.h")]
EGL_PLATFORM_SURFACELESS = 0x31DD
EGL_OPENGL_API = 0x30A2


@cache
def _enums() -> dict[str, int]:
    text = "".join(path.read_text() for path in HEADERS)
    pairs = re.findall(r"#define GL_(\w+)\s+(0x[0-9A-Fa-f]+|\d+)\b", text)
    return {name: int(value, 0) for name, value in pairs}


def enum(name: str) -> int:
    """`less_equal` and `less-equal` are both GL_LESS_EQUAL."""
    return _enums()[name.upper().replace("-", "_")]


@cache
def _egl() -> ctypes.CDLL:
    egl = ctypes.CDLL("libEGL.so.1")
    for function in (egl.eglGetProcAddress, egl.eglGetPlatformDisplay, egl.eglCreateContext):
        function.restype = ctypes.c_void_p
    return egl


def _argument(value: object) -> object:
    match value:
        case str():
            return ctypes.c_uint(enum(value))
        case float():
            return ctypes.c_float(value)
        case int():
            return ctypes.c_ssize_t(value)
        case np.ndarray():
            return ctypes.c_void_p(value.ctypes.data)
        case _:
            return value


def _call(name: str, *arguments: object) -> int:
    address = _egl().eglGetProcAddress(f"gl{name}".encode())
    return int(ctypes.CFUNCTYPE(ctypes.c_int)(address)(*map(_argument, arguments)))


def gl(name: str, *arguments: object) -> int:
    """Calls `gl<name>`. A string stands for an enum, and an array for its address."""
    result = _call(name, *arguments)
    if error := _call("GetError"):
        raise RuntimeError(f"gl{name}{arguments} gives error {error:#x}")
    return result


def generate(kind: str) -> int:
    """A name for one of the `Textures`, `Buffers` and so on."""
    name = np.zeros(1, "u4")
    gl(f"Gen{kind}", 1, name)
    return int(name[0])


def link(sources: dict[str, str]) -> int:
    """A program of these stages."""
    program = gl("CreateProgram")
    log = ctypes.create_string_buffer(4096)
    for stage, text in sources.items():
        shader = gl("CreateShader", f"{stage}_shader")
        gl("ShaderSource", shader, 1, (ctypes.c_char_p * 1)(text.encode()), None)
        gl("CompileShader", shader)
        gl("GetShaderInfoLog", shader, len(log), None, log)
        if b"error" in log.value:
            raise RuntimeError(log.value.decode())
        gl("AttachShader", program, shader)
    gl("LinkProgram", program)
    return program


@contextmanager
def context() -> Iterator[None]:
    """One of the compatibility profile, which still has GL_CLAMP."""
    egl = _egl()
    display = ctypes.c_void_p(egl.eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS, None, None))
    if not (egl.eglInitialize(display, None, None) and egl.eglBindAPI(EGL_OPENGL_API)):
        raise RuntimeError("EGL has no OpenGL")
    handle = ctypes.c_void_p(egl.eglCreateContext(display, None, None, None))
    egl.eglMakeCurrent(display, None, None, handle)
    try:
        yield
    finally:
        egl.eglMakeCurrent(display, None, None, None)
        egl.eglDestroyContext(display, handle)
