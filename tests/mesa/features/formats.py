"""Each format of texels, by its name in launch files and in OpenGL."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    internal: str
    # NumPy's type of the elements of a buffer that holds it.
    element: str
    # How many of those make a texel, or a block of 4 by 4.
    count: int
    # OpenGL's format and type of the data. Blocks have none.
    transfer: tuple[str, str] | None = None

    @property
    def prefix(self) -> str:
        """What GLSL puts before `sampler` and `vec4` for it."""
        is_unsigned = self.internal.endswith("ui") or "stencil" in self.internal
        return "u" if is_unsigned else "i" if self.internal.endswith("i") else ""


GL_TYPES = {
    "u1": "unsigned_byte", "i1": "byte", "u2": "unsigned_short", "i2": "short",
    "u4": "unsigned_int", "i4": "int", "f2": "half_float", "f4": "float",
}  # fmt: skip
# OpenGL's suffix, NumPy's letter, and the widths of a channel.
NUMBERS = {
    "unorm": ("", "u", (8, 16)),
    "snorm": ("_snorm", "i", (8, 16)),
    "uint": ("ui", "u", (8, 16, 32)),
    "sint": ("i", "i", (8, 16, 32)),
    "float": ("f", "f", (16, 32)),
}


def _plain(channels: str, bits: int, number: str) -> Format:
    suffix, letter, _ = NUMBERS[number]
    element = f"{letter}{bits // 8}"
    layout = ("red" if channels == "r" else channels) + "_integer" * number.endswith("int")
    return Format(f"{channels}{bits}{suffix}", element, len(channels), (layout, GL_TYPES[element]))


PLAIN = {
    f"{channels}{bits}{number}": _plain(channels, bits, number)
    for number, (_, _, widths) in NUMBERS.items()
    for bits in widths
    for channels in ("r", "rg", "rgba")
}
PACKED = {
    "rgba8unorm-srgb": Format("srgb8_alpha8", "u1", 4, ("rgba", "unsigned_byte")),
    "bgra8unorm": Format("rgba8", "u1", 4, ("bgra", "unsigned_byte")),
    "bgra8unorm-srgb": Format("srgb8_alpha8", "u1", 4, ("bgra", "unsigned_byte")),
    "b5g6r5unorm": Format("rgb565", "u2", 1, ("rgb", "unsigned_short_5_6_5")),
    "bgr5a1unorm": Format("rgb5_a1", "u2", 1, ("bgra", "unsigned_short_1_5_5_5_rev")),
    "bgra4unorm": Format("rgba4", "u2", 1, ("bgra", "unsigned_short_4_4_4_4_rev")),
    "rgb10a2unorm": Format("rgb10_a2", "u4", 1, ("rgba", "unsigned_int_2_10_10_10_rev")),
    "rgb10a2uint": Format("rgb10_a2ui", "u4", 1, ("rgba_integer", "unsigned_int_2_10_10_10_rev")),
    "rg11b10ufloat": Format("r11f_g11f_b10f", "u4", 1, ("rgb", "unsigned_int_10f_11f_11f_rev")),
}
ONLY_SAMPLED = {
    "rgb9e5ufloat": Format("rgb9_e5", "u4", 1, ("rgb", "unsigned_int_5_9_9_9_rev")),
    "depth16unorm": Format("depth_component16", "u2", 1, ("depth_component", "unsigned_short")),
    "depth32float": Format("depth_component32f", "f4", 1, ("depth_component", "float")),
    "stencil8": Format("stencil_index8", "u1", 1, ("stencil_index", "unsigned_byte")),
}
BLOCKS = {
    name: Format(f"compressed_{internal}", "u1", 8 if name[2] in "14" else 16)
    for name, internal in {
        "bc1-rgba-unorm": "rgba_s3tc_dxt1_ext",
        "bc1-rgba-unorm-srgb": "srgb_alpha_s3tc_dxt1_ext",
        "bc2-rgba-unorm": "rgba_s3tc_dxt3_ext",
        "bc2-rgba-unorm-srgb": "srgb_alpha_s3tc_dxt3_ext",
        "bc3-rgba-unorm": "rgba_s3tc_dxt5_ext",
        "bc3-rgba-unorm-srgb": "srgb_alpha_s3tc_dxt5_ext",
        "bc4-r-unorm": "red_rgtc1",
        "bc4-r-snorm": "signed_red_rgtc1",
        "bc5-rg-unorm": "rg_rgtc2",
        "bc5-rg-snorm": "signed_rg_rgtc2",
        "bc6h-rgb-ufloat": "rgb_bptc_unsigned_float",
        "bc6h-rgb-float": "rgb_bptc_signed_float",
        "bc7-rgba-unorm": "rgba_bptc_unorm",
        "bc7-rgba-unorm-srgb": "srgb_alpha_bptc_unorm",
    }.items()
}
ONLY_BUFFERS = {f"rgb32{it}": _plain("rgb", 32, it) for it in ("float", "uint", "sint")}
FORMATS = PLAIN | PACKED | ONLY_SAMPLED | BLOCKS | ONLY_BUFFERS


def level_sizes(size: list[int], dimension: str, levels: int) -> list[list[int]]:
    """The width, the height and the slices of each level."""
    width, height, slices = [*size, 1, 1][:3]
    return [
        [max(width >> it, 1), max(height >> it, 1), max(slices >> it * (dimension == "3d"), 1)]
        for it in range(levels)
    ]


def elements(form: Format, size: list[int]) -> int:
    """How many a level of this size has."""
    side = 1 if form.transfer else 4
    return -(-size[0] // side) * -(-size[1] // side) * size[2] * form.count
