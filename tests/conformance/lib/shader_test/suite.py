"""Finds piglit's tests, writes each one's files, and runs them."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .. import CACHE, piglit
from . import draws, replay, script
from .script import NotConverted
from .state import Table, job

FOLDER = CACHE / "shader-tests"
SECONDS_FOR_A_FILE = 600
LINE_END = "a line that ends where two pixels' diamonds meet"
# Tests whose results OpenGL does not define, by a part of their path.
UNDEFINED = {
    "/array_bounds/": "an index that is out of range on purpose",
    "clipping/vs-clip-distance-primitives": LINE_END,
    "clipping/vs-clip-vertex-primitives": LINE_END,
    # It needs `int(degrees(3.1415926535))` to be 180, and the true value is 179.99999999485.
    "glsl-const-builtin-degrees": "more precision than GLSL promises",
}


@dataclass
class Test:
    # Its path within piglit, without the extension.
    name: str
    shaders: dict[str, str]
    tables: list[Table]
    has_doubles: bool

    @property
    def folder(self) -> Path:
        return FOLDER / self.name

    def text(self, suffix: str = "") -> str:
        """Its launch file. `suffix` follows the name of each shader."""
        program = json.dumps(f"{self.folder}/test.comp{suffix}")
        text = f"program = {program}\n" if "comp" in self.shaders else ""
        for table in self.tables:
            keys = {"name": self.name, **table}
            if "global" in keys:
                text += job("launch", keys)
                continue
            name, end = ("copy", "") if keys.pop("is_copy", False) else ("test", suffix)
            stages = {it: f"{self.folder}/{name}.{it[:4]}{end}" for it in ("vertex", "fragment")}
            text += job("draw", stages | keys)
        return text

    def write(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for extension, text in self.shaders.items():
            (self.folder / f"test.{extension}").write_text(text)
        if any("is_copy" in it for it in self.tables):
            for stage, text in replay.COPY.items():
                (self.folder / f"copy.{stage[:4]}").write_text(text)
        (self.folder / "test.toml").write_text(self.text())


def sources() -> dict[str, Path]:
    """By name."""
    root = piglit.unpack()
    paths = sorted(root.rglob("*.shader_test"))
    return {str(it.relative_to(root).with_suffix("")): it for it in paths}


def _tables(read: script.Script) -> list[Table]:
    try:
        return draws.draws(read)
    except NotConverted:
        return replay.Replay(read).run()


def convert(name: str, path: Path) -> Test | str:
    """The test with its files written, or the reason why there is none."""
    for part, why in UNDEFINED.items():
        if part in name:
            return why
    try:
        read = script.read(path.read_text(errors="replace"))
        script.check_features(read)
        tables = _tables(read)
    except NotConverted as reason:
        return str(reason)
    if not tables:
        return "no probe"
    test = Test(
        name,
        read.shaders,
        tables,
        read.mentions(r"\bdouble\b|\bd(vec|mat)\d|\d[lL][fF]\b|Double2x32"),
    )
    test.write()
    return test


def run(command: list[str], text: str, file: Path) -> dict[str, tuple[str, str]]:
    """The status and the first message of each test in a launch file that does not pass."""
    file.write_text(text)
    done = subprocess.run(
        ["prlimit", f"--as={8 << 30}", *command, str(file), "--json", "--threads", "1"],
        capture_output=True,
        text=True,
        timeout=SECONDS_FOR_A_FILE,
        check=False,
    )
    report = json.loads(done.stdout or "{}")
    if "launches" not in report or "error" in report:
        why = (
            report.get("error", {}).get("message") or f"exit {done.returncode}: {done.stderr[:200]}"
        )
        return {"": (report.get("status", "crashed"), why)}
    bad = [it for it in report["launches"] if it["status"] != "passed"]
    bad.sort(key=lambda it: it["status"] == "failed")
    return {it["name"]: (it["status"], it["findings"][0]["message"]) for it in bad}
