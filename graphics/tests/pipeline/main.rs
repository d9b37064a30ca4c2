//! The pipeline, with closures for shaders.

mod fake;
mod inputs;
mod lines_and_points;
mod output;
mod triangles;
mod vertices;
