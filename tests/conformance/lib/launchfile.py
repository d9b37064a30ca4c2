"""Launch files (docs/launch-files.md): write them, read them, and judge a buffer against one."""

from __future__ import annotations

import json
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

Table = dict[str, Any]

DTYPES = {
    "i8": "<i1", "u8": "<u1", "i16": "<i2", "u16": "<u2", "i32": "<i4", "u32": "<u4",
    "i64": "<i8", "u64": "<u8", "f16": "<f2", "f32": "<f4", "f64": "<f8",
}  # fmt: skip
ANY = "_"


def load(path: Path) -> Table:
    return tomllib.loads(path.read_text())


def save(path: Path, program: str, launches: list[Table], options: str = "") -> None:
    lines = [f"program = {_toml(program)}"]
    if options:
        lines.append(f"options = {_toml(options)}")
    for launch in launches:
        lines += ["", "[[launch]]"]
        lines += [f"{key} = {_toml(value)}" for key, value in launch.items() if key != "args"]
        lines += ["args = [", *(f"  {_toml(arg)}," for arg in launch["args"]), "]"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, int) and value >= 2**63:
        return f'"{value:#x}"'
    if np.isnan(value) and np.signbit(value):
        return "-nan"
    return repr(value)


def numbers(items: list[Any], kind: str) -> np.ndarray:
    plain = [
        0 if item == ANY else int(item, 0) if isinstance(item, str) else item for item in items
    ]
    with np.errstate(over="ignore"):
        return np.array(plain, dtype=DTYPES[kind])


def initial(arg: Table, folder: Path) -> np.ndarray:
    """What a buffer argument holds before the launch."""
    if "file" in arg:
        return np.load(folder / arg["file"]).ravel()
    data = numbers(arg.get("data", [0]), arg["type"])
    return np.resize(data, arg.get("count", len(data)))


def mismatch(arg: Table, folder: Path, got: np.ndarray) -> str | None:
    """The first element of `got` that `arg` does not allow, or None."""
    got = got.ravel()
    count = len(initial(arg, folder))
    if "expect_file" in arg:
        want = np.load(folder / arg["expect_file"]).ravel()
        free = np.zeros(count, bool)
    else:
        want = np.resize(numbers(arg["expect"], arg["type"]), count)
        free = np.resize([item == ANY for item in arg["expect"]], count)
    if got.dtype != want.dtype or len(got) != count:
        return f"got {len(got)} of {got.dtype}, want {count} of {want.dtype}"
    good = free | (got == want)
    if want.dtype.kind == "f":
        with np.errstate(all="ignore"):
            step = np.abs(np.spacing(want)).astype(np.float64)
            room = np.maximum(arg.get("ulp", 0) * step, arg.get("tolerance", 0))
            good |= np.abs(got.astype(np.float64) - want) <= room
        good |= np.isnan(got) & np.isnan(want)
    if good.all():
        return None
    index = int(np.argmin(good))
    return f"[{index}] is {got[index]}, want {want[index]} ({int((~good).sum())} of {count} differ)"


def checked(launch: Table) -> list[tuple[int, Table]]:
    return [
        (n, arg) for n, arg in enumerate(launch["args"]) if "expect" in arg or "expect_file" in arg
    ]
