"""Runs a launch on the first OpenCL platform, which should be PoCL."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
import pyopencl as cl

from . import launchfile
from .launchfile import Table


class Program:
    def __init__(self, source: Path, options: str = "") -> None:
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        flags = f"-w -I {source.parent} {options}"
        self.program = cl.Program(self.context, source.read_text()).build(flags, cache_dir=False)

    def run(self, launch: Table, folder: Path) -> tuple[dict[int, np.ndarray], float]:
        """Every buffer after the launch, by argument index, and the kernel's seconds."""
        args, buffers = [], {}
        for index, arg in enumerate(launch["args"]):
            if "local" in arg:
                args.append(cl.LocalMemory(arg["local"]))
            elif "value" in arg:
                values = arg["value"] if isinstance(arg["value"], list) else [arg["value"]]
                args.append(launchfile.numbers(values + [0] * (len(values) == 3), arg["type"]))
            else:
                buffers[index] = launchfile.initial(arg, folder).copy()
                args.append(
                    cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=buffers[index])
                )
        kernel = cl.Kernel(self.program, launch["kernel"])
        kernel.set_args(*args)
        start = time.perf_counter()
        cl.enqueue_nd_range_kernel(
            self.queue, kernel, launch["global"], launch["local"], launch.get("offset")
        )
        self.queue.finish()
        seconds = time.perf_counter() - start
        for index, host in buffers.items():
            cl.enqueue_copy(self.queue, host, args[index])
        return buffers, seconds
