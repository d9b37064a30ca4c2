"""Finds a test's samplers and images: alone, in arrays and in structs."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .script import NotConverted, Script

OPAQUE = re.compile(r"[iu]?(sampler|image)(\w+?)(Shadow)?")
QUALIFIERS = r"\b(uniform|(low|medium|high)p|(read|write)only|coherent|volatile|restrict)\b"


@dataclass
class Opaque:
    """One element of a uniform."""

    # With its indices, as a `uniform` command has it.
    path: str
    element: int
    is_image: bool
    # Such as `2DArray`.
    shape: str
    # The unit that it has until a command gives it another.
    unit: int

    @property
    def name(self) -> str:
        return re.sub(r"\[\d+\]", "", self.path)


def _variables(declaration: str) -> Iterator[tuple[str, str, str]]:
    """The type, name and array sizes of each."""
    plain = re.sub(rf"layout\s*\([^)]*\)|{QUALIFIERS}", " ", declaration)
    if parts := re.match(r"\s*(\w+)\s*((?:\[\w*\]\s*)*)(.*)", plain, re.DOTALL):
        for name, sizes in re.findall(r"(\w+)\s*((?:\[[^\]]*\]\s*)*)", parts[3].split("=")[0]):
            yield parts[1], name, sizes + parts[2]


def _leaves(kind: str, name: str, structs: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The type of each sampler or image within a variable, and its name with the arrays' sizes."""
    if OPAQUE.fullmatch(kind):
        yield kind, name
    for member in structs.get(kind, "").split(";"):
        for inner, own, sizes in _variables(member):
            yield from _leaves(inner, f"{name}.{own}{sizes}", structs)


def find(script: Script) -> list[Opaque]:
    text = re.sub(r"^\s*#.*", "", script.text(), flags=re.MULTILINE)
    struct = r"struct\s+(\w+)\s*\{([^}]*)\}"
    structs = dict(re.findall(struct, text))
    found: dict[str, Opaque] = {}
    for declaration in re.split(r"[;{}]", re.sub(struct, r"\1", text)):
        if not re.search(r"\buniform\b", declaration):
            continue
        binding = re.search(r"binding\s*=\s*(\d+)", declaration)
        for outer, name, sizes in _variables(declaration):
            for kind, path in _leaves(outer, name + sizes, structs):
                parts = OPAQUE.fullmatch(kind)
                lengths = re.findall(r"\[([^\]]*)\]", path)
                if not parts or not all(it.strip().isdigit() for it in lengths):
                    raise NotConverted("an array of textures whose length is no plain number")
                pattern = re.sub(r"\[[^\]]*\]", "[{}]", "".join(path.split()))
                ranges = (range(int(it)) for it in lengths)
                for element, indices in enumerate(itertools.product(*ranges)):
                    unit = int(binding[1]) + element if binding else 0
                    own = pattern.format(*indices)
                    found[own] = Opaque(own, element, parts[1] == "image", parts[2], unit)
    return list(found.values())
