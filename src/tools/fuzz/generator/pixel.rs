//! The start and end of a pixel shader, and a draw for it.

use super::image::COLOR;
use super::writer::{I32, Variable, Writer};

/// The picture's width and height.
const SIDE: u32 = 8;

/// Two triangles that share a wavefront. The first attribute is interpolated, and the second flat.
const VERTEX_SHADER: &str = "\
define amdgpu_vs void @vertex(i32 %index) {
  %x = extractelement <6 x float> <float -1.0, float 1.0, float -1.0, float 1.0, float 1.0, float -1.0>, i32 %index
  %y = extractelement <6 x float> <float -1.0, float -1.0, float 1.0, float -1.0, float 1.0, float 1.0>, i32 %index
  %key = mul i32 %index, 77773
  %flat = uitofp i32 %key to float
  call void @llvm.amdgcn.exp.f32(i32 12, i32 15, float %x, float %y, float 0.0, float 1.0, i1 true, i1 false)
  call void @llvm.amdgcn.exp.f32(i32 32, i32 15, float %x, float %y, float %y, float %x, i1 false, i1 false)
  call void @llvm.amdgcn.exp.f32(i32 33, i32 15, float %flat, float %flat, float %flat, float %flat, i1 false, i1 false)
  ret void
}";

const HEADER: &str = "define amdgpu_ps void @pixel(i32 inreg %mask, <2 x float> %sample, \
<2 x float> %centre, <2 x float> %centroid, <3 x float> %pull, <2 x float> %linear_sample, \
<2 x float> %linear, <2 x float> %linear_centroid, float %stipple, float %x, float %y)";

pub fn draw(file: &str) -> String {
    format!(
        "[[draw]]\nvertex = \"{file}\"\nfragment = \"{file}\"\nsize = [{SIDE}, {SIDE}]\ncount = 6\n"
    )
}

impl Writer {
    pub fn shaders(&mut self) -> String {
        self.declarations.extend(
            [
                "declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)",
                "declare float @llvm.amdgcn.interp.mov(i32, i32, i32, i32)",
                "declare float @llvm.amdgcn.interp.p1(float, i32, i32, i32)",
                "declare float @llvm.amdgcn.interp.p2(float, float, i32, i32, i32)",
            ]
            .map(String::from),
        );
        let channel = self.rng.u32(..4);
        let flat = self.value(format!(
            "call float @llvm.amdgcn.interp.mov(i32 2, i32 {channel}, i32 1, i32 %mask)"
        ));
        for input in [flat.as_str(), "%x", "%y"] {
            let whole = self.value(format!("fptoui float {input} to i32"));
            let factor = self.rng.u32(..) | 1;
            let value = self.value(format!("mul i32 {whole}, {factor}"));
            self.variables.push(Variable {
                ty: I32,
                is_uniform: false,
                value,
            });
        }
        self.add_variables();
        if !self.textures.is_empty() {
            let [column, row] =
                ["%x", "%y"].map(|it| self.value(format!("fptoui float {it} to i32")));
            let start = self.value(format!("mul i32 {row}, {SIDE}"));
            self.lines
                .push(format!("  %id = add i32 {start}, {column}"));
            self.open_sum();
            self.use_images_in_quads();
        }
        format!(
            "{VERTEX_SHADER}\n\n{HEADER} {{\n{}\n}}\n",
            self.blocks(Self::export)
        )
    }

    /// For the first block and the last, which every pixel runs.
    fn use_images_in_quads(&mut self) {
        // A helper would race with the other triangle's pixel for its texels.
        let has_quads = !self.textures.iter().any(|it| it.is_storage);
        (0..self.rng.u32(1..3)).for_each(|_| self.use_image(has_quads));
    }

    /// Exports a hash of every variable, one interpolated attribute, and the sum of inexact samples.
    fn export(&mut self) {
        if !self.textures.is_empty() {
            self.use_images_in_quads();
            let sum = self.sum();
            let channels = [0, 1, 2, 3]
                .map(|at| self.value(format!("extractelement {COLOR} {sum}, i32 {at}")));
            self.lines.push(format!(
                "  call void @llvm.amdgcn.exp.f32(i32 1, i32 15, float {}, i1 false, i1 false)",
                channels.join(", float ")
            ));
        }
        let mut hash = "0".to_owned();
        for Variable { ty, value, .. } in self.variables.clone() {
            let word = self.convert(value, ty, I32);
            let spread = self.value(format!("mul i32 {hash}, 31"));
            hash = self.value(format!("add i32 {spread}, {word}"));
        }
        let [low, high] = [("and", 0xffff), ("lshr", 16)].map(|(op, operand)| {
            let half = self.value(format!("{op} i32 {hash}, {operand}"));
            self.value(format!("uitofp i32 {half} to float"))
        });
        let [i, j] =
            [0, 1].map(|at| self.value(format!("extractelement <2 x float> %centre, i32 {at}")));
        let attribute = format!("i32 {}, i32 0, i32 %mask", self.rng.u32(..4));
        let first = self.value(format!(
            "call float @llvm.amdgcn.interp.p1(float {i}, {attribute})"
        ));
        let smooth = self.value(format!(
            "call float @llvm.amdgcn.interp.p2(float {first}, float {j}, {attribute})"
        ));
        self.lines.push(format!(
            "  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float {low}, float {high}, float {smooth}, float 1.0, i1 true, i1 true)"
        ));
    }
}
