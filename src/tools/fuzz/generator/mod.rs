//! Seeded programs with no undefined behaviour, in any shape of control flow.

mod arithmetic;
mod control;
mod image;
mod kernel;
mod memory;
mod pixel;
mod texture;
mod writer;

use writer::Writer;

use crate::Chip;

/// A program, and the part of a launch file that runs it.
pub(super) struct Generated {
    pub program: String,
    pub launch: String,
    pub is_draw: bool,
}

/// One seed in this many is a draw, and every seed on a chip that runs no kernels.
const DRAWS: u64 = 10;

/// A third of the seeds do.
fn uses_images(seed: u64) -> bool {
    seed % 9 >= 6
}

/// `file` is what the launch calls the program. With `for_llc` it has only what LLVM compiles exactly.
pub(super) fn generate(seed: u64, chip: Chip, for_llc: bool, file: &str) -> Generated {
    let mut writer = Writer::new(seed, chip, for_llc);
    let is_draw = !writer.runs_kernels() || !for_llc && seed % DRAWS == DRAWS - 1;
    // llc has no image intrinsics for the R600 family.
    let has_images = uses_images(seed) && !(for_llc && chip.is_r600_family());
    let mut textures = String::new();
    if has_images {
        let may_store = !is_draw || writer.runs_kernels() && writer.one_in(2);
        textures = writer.add_textures(may_store);
    }
    let (program, launch) = if is_draw {
        (writer.shaders(), pixel::draw(file))
    } else {
        (writer.kernel(), kernel::launch(seed, file, has_images))
    };
    Generated {
        program: format!(
            "{program}\n{}\n",
            Vec::from_iter(writer.declarations).join("\n")
        ),
        launch: launch + &textures,
        is_draw,
    }
}
