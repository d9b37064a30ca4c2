"""Turns piglit's `shader_test` files into launch files, with piglit's own probes as `expect`."""
