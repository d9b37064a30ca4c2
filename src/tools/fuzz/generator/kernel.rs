//! The start and end of a kernel, and a launch for it.

use super::image::COLOR;
use super::memory::{AREA_BYTES, WRITABLE};
use super::writer::{BOOL, I32, Variable, Writer};

/// One work-group of two wavefronts, the second of them partial.
pub const ITEMS: usize = 70;

/// What each work-item may write of the output.
const OUTPUT_BYTES: usize = 1536;

const HEADER: &str = "define amdgpu_kernel void @random(ptr addrspace(1) %output, \
ptr addrspace(1) %work, ptr addrspace(1) %input, i32 %number";

pub fn launch(seed: u64, file: &str, has_images: bool) -> String {
    let sums = format!("  {{ type = \"f32\", count = {} }},\n", 4 * ITEMS);
    let sums = if has_images { &sums } else { "" };
    let [output, work] = [OUTPUT_BYTES, AREA_BYTES].map(|bytes| ITEMS * bytes / 4);
    format!(
        r#"program = "{file}"

[[launch]]
global = [{ITEMS}]
local = [{ITEMS}]
args = [
  {{ type = "u32", count = {output} }},
  {{ type = "u32", count = {work} }},
  {{ type = "u32", count = 2048, random = {{ seed = {} }} }},
  {{ type = "u32", value = {} }},
{sums}]
"#,
        seed as u32,
        seed % 7,
    )
}

impl Writer {
    pub fn kernel(&mut self) -> String {
        let first = self.pick(&[0, 1, 3]);
        for (index, area) in WRITABLE.into_iter().enumerate() {
            if index == first || self.one_in(4) {
                self.areas.push(area);
            }
        }
        let id = self.call(I32, "amdgcn.workitem.id.x", &[]);
        self.lines.push(format!("  %id = add i32 {id}, 0"));
        self.open_areas();
        let mut sums = "";
        if !self.textures.is_empty() {
            self.open_sum();
            sums = ", ptr addrspace(1) %sums";
        }
        self.variables = [("%number", true), ("%id", false)]
            .map(|(value, is_uniform)| Variable {
                ty: I32,
                is_uniform,
                value: value.into(),
            })
            .into();
        self.add_variables();
        self.add_exchange();
        let blocks = self.blocks(Self::store_results);
        let flushes = self.pick(&[
            "",
            r#" "denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
        ]);
        let flushes = if self.for_llc { "" } else { flushes };
        format!(
            "{}\n\n{HEADER}{sums}){flushes} {{\n{blocks}\n}}\n",
            self.globals()
        )
    }

    fn add_exchange(&mut self) {
        let word = self.exchange().map(|value| Variable {
            ty: I32,
            is_uniform: false,
            value,
        });
        self.variables.extend(word);
    }

    /// Writes out every variable and area, and what all lanes make of one condition.
    fn store_results(&mut self) {
        if !self.textures.is_empty() {
            self.use_image(false);
            self.is_uniform = false;
            let sum = self.sum();
            let own = self.value(format!(
                "getelementptr {COLOR}, ptr addrspace(1) %sums, i32 %id"
            ));
            self.lines
                .push(format!("  store {COLOR} {sum}, ptr addrspace(1) {own}"));
        }
        self.add_exchange();
        if !self.chip.is_r600_family() {
            let (condition, wide) = (self.condition(1), I32.ints(64));
            let ballot = self.call(wide, "amdgcn.ballot.i64", &[(BOOL, &condition)]);
            self.variables.push(Variable {
                ty: wide,
                is_uniform: true,
                value: ballot,
            });
        }
        let mut next = self.value(format!(
            "getelementptr [{OUTPUT_BYTES} x i8], ptr addrspace(1) %output, i32 %id"
        ));
        let mut advance = |writer: &mut Self, bytes: u32| {
            let after = writer.value(format!(
                "getelementptr i8, ptr addrspace(1) {next}, i32 {}",
                bytes.next_multiple_of(4)
            ));
            std::mem::replace(&mut next, after)
        };
        for Variable { ty, value, .. } in self.variables.clone() {
            let mut bits = self.bits_of(value, ty);
            let whole = ty.ints(ty.bits.next_multiple_of(8));
            if whole.bits != ty.bits {
                bits = self.value(format!("zext {ty} {bits} to {whole}"));
            }
            let pointer = advance(self, whole.bytes());
            self.lines.push(format!(
                "  store {whole} {bits}, ptr addrspace(1) {pointer}, align 4"
            ));
        }
        for (area, space, bytes) in self.areas.clone() {
            let pointer = advance(self, bytes);
            self.transfer(
                "memcpy",
                (1, pointer),
                (space, area.into()),
                4,
                &bytes.to_string(),
            );
        }
    }
}
