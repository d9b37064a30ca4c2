"""Runs the ten workloads on the first OpenCL platform, against the results that PoCL has given."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))

from lib import launchfile, opencl, workloads


def main() -> int:
    folder = workloads.suite()
    if sys.argv[1:] == ["--prepare"]:
        return 0
    wrong = 0
    for file in sorted(folder.glob("*.toml")):
        spec = launchfile.load(file)
        [launch] = spec["launch"]
        program = opencl.Program(folder / spec["program"])
        buffers, _ = program.run(launch, folder)
        why = launchfile.mismatch(launch["args"][0], folder, buffers[0])
        print(f"{file.stem} on {program.context.devices[0].name}: {why or 'right'}", flush=True)
        wrong += why is not None
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
