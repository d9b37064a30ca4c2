"""Small draws of each sampling and pipeline feature, and what draws them with llvmpipe."""
