//! The pipeline, with closures for shaders.

mod fake;
mod inputs;
mod lines_and_points;
mod output;
mod polygon_modes;
mod samples;
mod triangles;
mod vertices;
