//! Saves a dispatch or a draw as a launch file, with all the memory that it can reach.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use wavestep_processor::Work;

use crate::data::npy;
use crate::{Chip, ElementType};

/// `folder` must not exist. It appears whole, or not at all.
pub(super) fn save(folder: &Path, chip: Chip, name: &str, work: &Work<'_>) -> io::Result<()> {
    let parent = folder.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    let partial = tempfile::tempdir_in(parent)?;
    let mut text = format!("target = \"{chip}\"\n\n[[submit]]\nname = \"{name}\"\nmemory = [\n");
    for region in work.regions {
        let words = Vec::from_iter(region.words.iter().map(|it| it.load(Relaxed)));
        let address = region.address;
        let contents = if words.iter().all(|&it| it == 0) {
            format!("type = \"u32\", count = {}", words.len())
        } else {
            let file = File::create(partial.path().join(format!("{address:x}.npy")))?;
            npy::write(
                ElementType::U32,
                &[words.len() as u64],
                bytemuck::cast_slice(&words),
                file,
            )?;
            format!("file = \"{address:x}.npy\"")
        };
        let access = if region.writable {
            ""
        } else {
            ", read_only = true"
        };
        _ = writeln!(text, "  {{ address = {address:#x}, {contents}{access} }},");
    }
    text += "]\npackets = \"\"\"\n";
    for line in (work.packets)().chunks(9) {
        text += &Vec::from_iter(line.iter().map(|it| format!("{it:08x}"))).join(" ");
        text += "\n";
    }
    fs::write(partial.path().join("launch.toml"), text + "\"\"\"\n")?;
    fs::rename(partial.path(), folder)
}
