"""Runs `diff` on small draws of each feature, and compares every pixel with llvmpipe's.

It needs NumPy, EGL, Mesa's drivers and OpenGL's headers.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from features import llvmpipe, pipeline, sampling, storage
from features.case import SIDE, Case, Pixels, Table

CHIPS = ["tahiti", "cypress"]
# Cases share a process, since glslang takes longer to start than to compile.
CASES_IN_A_FILE = 25
SECONDS_FOR_A_FILE = 300

# A status, and why.
Outcome = tuple[str, str]


def toml(value: object) -> str:
    match value:
        case dict():
            if "data" in value:
                element = value["data"].dtype
                value = {"type": f"{element.kind}{8 * element.itemsize}"} | value
            return "{" + ", ".join(f"{key} = {toml(it)}" for key, it in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(toml, value)) + "]"
        case np.ndarray():
            return json.dumps(value.tolist())
        case _:
            return json.dumps(value)


def write(cases: list[Case], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for case in cases:
        for draw in case.draws:
            stages = {it: draw[it] for it in ("vertex", "fragment")}
            files = {it: f"{zlib.crc32(text.encode()):x}.{it[:4]}" for it, text in stages.items()}
            for stage, name in files.items():
                (folder / name).write_text(draw[stage])
            keys = {"name": case.name, "size": [SIDE, SIDE]} | draw | files
            lines += ["[[draw]]", *(f"{key} = {toml(value)}" for key, value in keys.items())]
    path = folder / "cases.toml"
    path.write_text("\n".join(lines) + "\n")
    return path


def difference(ours: Pixels, theirs: Pixels, tolerance: float) -> str | None:
    is_near = np.abs(ours - theirs) <= tolerance * np.maximum(np.abs(theirs), 1)
    wrong = np.argwhere(~is_near.all(axis=-1))
    if not len(wrong):
        return None
    y, x = wrong[0]
    return f"{len(wrong)} pixels; ({x}, {y}) is {ours[y, x]}, and llvmpipe's {theirs[y, x]}"


def judge(case: Case, theirs: list[Pixels], launches: list[Table], out: Path) -> Outcome:
    own = [it for it in launches if it["name"] == case.name]
    for launch in own:
        if launch["status"] != "passed":
            return launch["status"], "".join(it["message"] for it in launch["findings"][:1])
    if len(own) != len(case.draws):
        return "skipped", "the report lacks a draw"
    for at, picture in enumerate(theirs):
        ours = np.load(out / str(own[-1]["index"]) / f"color{at}.npy")
        if why := difference(ours, picture, case.tolerance):
            return "differs", f"target {at}: {why}"
    return "agrees", ""


def run(wavestep: str, root: Path, cases: list[Case]) -> list[tuple[Outcome, ...]]:
    """Each case's outcome on each chip."""
    folder = root / cases[0].name.replace("/", "_")
    path = write(cases, folder)
    theirs = [llvmpipe.render(it.draws) for it in cases]
    outcomes = []
    for chip in CHIPS:
        out = folder / chip
        command = [wavestep, "diff", str(path), "--target", chip, "--out", str(out), "--json"]
        done = subprocess.run(
            [*command, "--threads", "1"],
            capture_output=True,
            timeout=SECONDS_FOR_A_FILE,
            check=False,
        )
        report = json.loads(done.stdout or "{}")
        if "launches" not in report or "error" in report:
            raise RuntimeError(f"{cases[0].name} and on: {report.get('error') or done.stderr!r}")
        pairs = zip(cases, theirs, strict=True)
        outcomes.append([judge(*it, report["launches"], out) for it in pairs])
    return list(zip(*outcomes, strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavestep")
    parser.add_argument("--only", default="", help="a regular expression for cases' names")
    parser.add_argument("--keep", type=Path, help="a folder for the launch files and pictures")
    options = parser.parse_args()
    every = [*sampling.cases(), *storage.cases(), *pipeline.cases()]
    cases = [it for it in every if re.search(options.only, it.name)]
    counts = {chip: Counter[str]() for chip in CHIPS}
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.Pool() as pool:
        files = [cases[at : at + CASES_IN_A_FILE] for at in range(0, len(cases), CASES_IN_A_FILE)]
        run_file = partial(run, options.wavestep, options.keep or Path(scratch))
        results = chain.from_iterable(pool.imap(run_file, files))
        for case, outcomes in zip(cases, results, strict=True):
            for chip, (status, why) in zip(CHIPS, outcomes, strict=True):
                # tahiti has every feature, and a refusal on another chip must name that chip.
                is_lacking = status == "unsupported" and chip != "tahiti" and chip in why
                counts[chip]["refused" if is_lacking else status] += 1
                if status != "agrees":
                    print(f"{case.name} on {chip}: {status}: {why}", flush=True)
    for chip, count in counts.items():
        print(f"{chip}, of {len(cases)} cases:", ", ".join(f"{n} {it}" for it, n in count.items()))
    return 0 if cases and all(set(it) <= {"agrees", "refused"} for it in counts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
