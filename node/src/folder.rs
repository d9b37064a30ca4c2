//! The files by which a program finds the node: its own `/dev/dri` and `/sys/dev/char`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::board::Board;

const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/node.so"));

const AMD: u32 = 0x1002;

/// Only its owner may enter it. It is removed when dropped.
pub(crate) struct Folder {
    root: TempDir,
    /// The library has a file in memory, since temporary folders often forbid code.
    preload: File,
}

/// A path by which other processes of this user reach a file that has no name.
fn path_of(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

impl Folder {
    pub fn new(board: Board, node: &File) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let root = builder.prefix("wavestep-").permissions(private).tempdir()?;
        let [dri, character, device] = [
            "dev/dri",
            "sys/dev/char/226:128",
            "sys/dev/char/226:128/device",
        ]
        .map(|it| root.path().join(it));
        for folder in [
            &dri,
            &device.join("drm/renderD128"),
            &root.path().join("sys/bus/pci"),
        ] {
            fs::create_dir_all(folder)?;
        }
        symlink(path_of(node), dri.join("renderD128"))?;
        symlink("../../../../bus/pci", device.join("subsystem"))?;
        fs::write(
            character.join("uevent"),
            "MAJOR=226\nMINOR=128\nDEVNAME=dri/renderD128\n",
        )?;
        let (driver, id) = (board.driver().0, board.pci_id);
        let event =
            format!("DRIVER={driver}\nPCI_ID={AMD:04X}:{id:04X}\nPCI_SLOT_NAME=0000:01:00.0\n");
        fs::write(device.join("uevent"), event)?;
        let ids = [
            ("vendor", AMD),
            ("device", id),
            ("subsystem_vendor", AMD),
            ("subsystem_device", 0),
            ("revision", 0),
        ];
        for (name, value) in ids {
            fs::write(device.join(name), format!("{value:#06x}\n"))?;
        }
        let flags = rustix::fs::MemfdFlags::CLOEXEC;
        let mut preload = File::from(rustix::fs::memfd_create("wavestep-preload", flags)?);
        io::Write::write_all(&mut preload, PRELOAD)?;
        Ok(Self { root, preload })
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    pub fn preload(&self) -> PathBuf {
        path_of(&self.preload)
    }

    /// What tells the library of this folder and of the `node`.
    pub fn variable(&self, node: &File) -> io::Result<OsString> {
        let status = node.metadata()?;
        let mut value = OsString::from(format!("{} {} ", status.dev(), status.ino()));
        value.push(self.path());
        Ok(value)
    }
}
