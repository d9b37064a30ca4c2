"""Binaries with one instruction changed, and what `wavestep diff` says of each."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import toolchain
from .scoring import WAVESTEP

ROOT = Path(__file__).resolve().parents[3]
VERDICTS = {0: "passed", 1: "failed", 3: "inconclusive"}
# A change can make a loop endless. No right run here issues a tenth of this.
LIMITS = ["--budget", "1000000", "--threads", "1"]
PICTURE = "size = [64, 48]"

# Each opcode becomes the next of its ring, which has the same operands.
RINGS = """
v_add_f32 v_sub_f32; v_subrev_f32 v_mul_f32 v_max_f32 v_min_f32
v_mac_f32 v_mul_f32; v_mad_f32 v_med3_f32; v_fma_f32 v_max3_f32; v_madak_f32 v_madmk_f32
v_rcp_f32 v_rsq_f32 v_sqrt_f32 v_exp_f32 v_log_f32 v_fract_f32 v_floor_f32 v_ceil_f32
v_sin_f32 v_cos_f32; v_trunc_f32 v_rndne_f32; v_cvt_f32_i32 v_cvt_i32_f32
v_cvt_f32_u32 v_cvt_u32_f32; v_ldexp_f32 v_mul_legacy_f32; v_interp_p1_f32 v_interp_p2_f32
v_cmp_lt_f32 v_cmp_gt_f32; v_cmp_le_f32 v_cmp_ge_f32; v_cmp_nlt_f32 v_cmp_ngt_f32
v_cmp_nle_f32 v_cmp_nge_f32; v_cmp_eq_f32 v_cmp_neq_f32
v_add_i32 v_sub_i32; v_addc_u32 v_subb_u32; v_mul_lo_u32 v_mul_hi_u32
v_and_b32 v_or_b32 v_xor_b32; v_lshlrev_b32 v_lshrrev_b32; v_min_i32 v_max_i32
v_cmp_lt_i32 v_cmp_gt_i32; v_cmp_lt_u32 v_cmp_gt_u32; v_cmp_eq_u32 v_cmp_ne_u32
s_add_i32 s_sub_i32; s_add_u32 s_sub_u32; s_and_b32 s_or_b32; s_lshl_b32 s_lshr_b32
ADD MUL_IEEE MAX MIN; MUL MAX_DX10 MIN_DX10; MULADD_IEEE CNDGT; MULADD CNDGE; FMA CNDE
RECIP_IEEE RECIPSQRT_IEEE SQRT_IEEE EXP_IEEE LOG_IEEE; SIN COS; FRACT FLOOR CEIL TRUNC RNDNE
INT_TO_FLT UINT_TO_FLT; SETGT_DX10 SETE_DX10; SETGE_DX10 SETNE_DX10; PRED_SETGT PRED_SETE
ADD_INT SUB_INT; AND_INT OR_INT XOR_INT; LSHL_INT LSHR_INT; MIN_INT MAX_INT
MULLO_INT MULHI_INT; SETGT_INT SETE_INT; SETGT_UINT SETNE_INT; CNDE_INT CNDGT_INT
"""


def _successors() -> dict[str, str]:
    rings = [ring.split() for ring in re.split("[;\n]", RINGS)]
    pairs = [pair for ring in rings for pair in zip(ring, ring[1:] + ring[:1], strict=True)]
    return dict(reversed(pairs))


SUCCESSORS = _successors()


@dataclass(frozen=True)
class Change:
    number: int
    text: str


def changes(assembly: str) -> Iterator[Change]:
    """For each line: another opcode, its last register negated, and a store left out."""
    for number, line in enumerate(assembly.splitlines()):
        words = re.finditer(r"\b(\w+?)(?:_e32|_e64)?\b", line)
        opcode = next((word for word in words if word[1] in SUCCESSORS), None)
        if opcode:
            before, after = line[: opcode.start(1)], line[opcode.end(1) :]
            yield Change(number, before + SUCCESSORS[opcode[1]] + after)
            if re.fullmatch(r"v_(mad|fma)_f32|MUL\w*_IEEE|ADD|MULADD|FMA", opcode[1]):
                negated = re.sub(r"(.*, )([vRT]\d)", r"\1-\2", line)
                yield from [Change(number, negated)] * (negated != line)
        elif re.match(r"\s*(buffer_store|ds_write)", line):
            yield Change(number, "s_nop 0")


def _wavestep(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [WAVESTEP, *map(str, arguments)]
    return subprocess.run(command, check=False, capture_output=True, text=True, timeout=300)


def _output(*arguments: str | Path) -> str:
    done = _wavestep(*arguments)
    if done.returncode:
        raise RuntimeError(f"{done.args}: {done.stderr}")
    return done.stdout


@dataclass
class Subject:
    """One binary under test. In `launch`, which is a launch file's text, it is `{binary}`."""

    name: str
    target: str
    assembly: str
    launch: str
    source: Path | None

    def _commands(self, folder: Path, assembly: str) -> tuple[list[str | Path], list[str | Path]]:
        """The arguments of `run` and of `diff`, for files that it writes to `folder`."""
        binary, launch = folder / "changed.s", folder / "changed.toml"
        binary.write_text(assembly)
        launch.write_text(self.launch.replace("{binary}", str(binary)))
        both: list[str | Path] = [launch, "--target", self.target, *LIMITS]
        if self.source is None:
            return ["run", *both], ["diff", *both]
        diff = ["diff", *both, "--program", self.source, "--object", binary]
        return ["run", *both, "--program", binary], diff

    def _results(self, folder: Path, run: list[str | Path]) -> NDArray[np.float64] | None:
        """All its buffers or its picture, unless the binary is refused or a check objects to it."""
        done = _wavestep(*run, "--out", folder)
        if done.returncode and set(re.findall(r"error\[([\w-]+)", done.stderr)) != {"wrong-value"}:
            return None
        arrays = [np.load(file).ravel() for file in sorted(folder.glob("0/*.npy"))]
        with np.errstate(invalid="ignore"):
            return np.asarray(np.concatenate([it.astype(np.float64) for it in arrays]), np.float64)

    @cached_property
    def right(self) -> NDArray[np.float64]:
        with tempfile.TemporaryDirectory() as scratch:
            run, diff = self._commands(Path(scratch), self.assembly)
            results, verdict = self._results(Path(scratch), run), _wavestep(*diff)
        if results is None or verdict.returncode not in (0, 3):
            raise RuntimeError(f"{self.name} fails unchanged: {verdict.stderr}")
        return results

    def judge(self, change: Change) -> str:
        """The verdict of `diff`, or `unmoved`, or `refused` where no comparison is needed."""
        lines = self.assembly.splitlines()
        lines[change.number] = change.text
        with tempfile.TemporaryDirectory() as scratch:
            run, diff = self._commands(Path(scratch), "\n".join(lines) + "\n")
            results = self._results(Path(scratch), run)
            if results is None:
                return "refused"
            if np.allclose(results, self.right, rtol=0.01, atol=0, equal_nan=True):
                return "unmoved"
            return VERDICTS[_wavestep(*diff).returncode]


def subjects(target: str, lane: str, scratch: Path) -> Iterator[Subject]:
    """The workloads as `lane` compiles them, and for our backend each shader of the draws."""
    for file in sorted((ROOT / "tests/workloads").glob("*.toml")):
        source = toolchain.llvm_ir(file.with_suffix(".cl"), "", target)
        if source is None:
            raise RuntimeError(f"clang cannot compile {file.stem}")
        launch = re.sub(r'file = "', f'file = "{file.parent}/', file.read_text())
        if lane == "backend":
            assembly = _output("compile", source, "-S", "--target", target)
        elif binary := toolchain.llc_object(source, target):
            assembly = _output("disasm", binary, "--target", target)
        else:
            continue
        yield Subject(file.stem, target, assembly, launch, source)
    for name in ("knot", "march") if lane == "backend" else ():
        folder = shutil.copytree(ROOT / "examples" / name, scratch / name)
        text = (ROOT / "examples" / f"{name}.toml").read_text().replace(f'"{name}/', f'"{folder}/')
        text = re.sub(r"size = .*", PICTURE, text)
        for stage, shader in re.findall(r'(vertex|fragment) = "(.*)"', text):
            changed = f'{stage} = {{ program = "{shader}", object = "{{binary}}" }}'
            launch = text.replace(f'{stage} = "{shader}"', changed)
            assembly = _output("compile", shader, "-S", "--target", target)
            yield Subject(Path(shader).name, target, assembly, launch, None)
