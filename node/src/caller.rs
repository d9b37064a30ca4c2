//! The program's side of one ioctl: its argument, its memory and its files.

use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use bytemuck::{Pod, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use rustix::io::Errno;

/// The most that one array of an ioctl may take.
const MAX_BYTES: usize = 1 << 24;

/// What `preload/node.c` can be asked to do.
enum Ask {
    Done,
    Read,
    Write,
    Open,
    Identify,
}

/// Why an ioctl fails.
pub(crate) enum Refusal {
    /// The kernel would refuse it too, and the program can cope.
    Errno(Errno),
    /// The kernel would do it. This names what we do not.
    Unsupported(String),
}

pub(crate) type Answer<T = ()> = Result<T, Refusal>;

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Errno(Errno::from_io_error(&error).unwrap_or(Errno::FAULT))
    }
}

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Answer<T> {
    Err(Refusal::Unsupported(what.into()))
}

/// Declares structs of the kernel's interface.
macro_rules! records {
    ($($(#[$meta:meta])* struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        struct $name { $($field: $type),* }
    )*};
}
pub(crate) use records;

pub(crate) struct Caller {
    stream: UnixStream,
    /// Which opening of the node it is.
    pub client: u64,
    request: u64,
    argument: u64,
}

impl Caller {
    pub fn new(mut stream: UnixStream) -> io::Result<Self> {
        let mut call = [0u64; 3];
        stream.read_exact(bytes_of_mut(&mut call))?;
        let [client, request, argument] = call;
        Ok(Self {
            stream,
            client,
            request,
            argument,
        })
    }

    /// The command line of its process, which tells apart the tests that one runner starts.
    pub fn program(&self) -> String {
        let peer = rustix::net::sockopt::socket_peercred(&self.stream).ok();
        let line = peer.and_then(|it| std::fs::read(format!("/proc/{}/cmdline", it.pid)).ok());
        let line =
            String::from_utf8_lossy(&line.unwrap_or_default()).replace(char::is_control, " ");
        line.trim_end().to_owned()
    }

    /// The ioctl's number among those of DRM.
    pub fn number(&self) -> u8 {
        self.request as u8
    }

    /// The size of its argument, which depends on the headers that the program was built with.
    fn argument_bytes(&self) -> usize {
        (self.request >> 16 & 0x3fff) as usize
    }

    fn ask(&mut self, ask: Ask, value: u64, size: usize, payload: &[u8]) -> io::Result<()> {
        let head = [ask as u64, value, size as u64];
        self.stream.write_all(&[bytes_of(&head), payload].concat())
    }

    fn read_into(&mut self, address: u64, bytes: &mut [u8]) -> Answer {
        self.ask(Ask::Read, address, bytes.len(), &[])?;
        Ok(self.stream.read_exact(bytes)?)
    }

    fn receive_number(&mut self) -> Answer<u64> {
        let mut number = 0i64;
        self.stream.read_exact(bytes_of_mut(&mut number))?;
        Ok(number.try_into().map_err(|_| Errno::BADF)?)
    }

    /// Fields that the program's struct lacks are zeros.
    pub fn argument<T: Pod>(&mut self) -> Answer<T> {
        let mut value = T::zeroed();
        let size = self.argument_bytes().min(size_of::<T>());
        self.read_into(self.argument, &mut bytes_of_mut(&mut value)[..size])?;
        Ok(value)
    }

    /// Overwrites the start of the argument.
    pub fn reply<T: Pod>(&mut self, value: T) -> Answer {
        let size = self.argument_bytes().min(size_of::<T>());
        self.write(self.argument, &bytes_of(&value)[..size])
    }

    pub fn read<T: Pod>(&mut self, address: u64, count: u32) -> Answer<Vec<T>> {
        if size_of::<T>() * count as usize > MAX_BYTES {
            return Err(Errno::NOMEM.into());
        }
        let mut values = vec![T::zeroed(); count as usize];
        self.read_into(address, cast_slice_mut(&mut values))?;
        Ok(values)
    }

    pub fn write<T: Pod>(&mut self, address: u64, values: &[T]) -> Answer {
        Ok(self.ask(Ask::Write, address, size_of_val(values), cast_slice(values))?)
    }

    /// Opens a file in the program, and returns the descriptor there.
    pub fn open(&mut self, path: &Path) -> Answer<u32> {
        let name = path.as_os_str().as_bytes();
        self.ask(Ask::Open, 0, name.len(), name)?;
        Ok(self.receive_number()? as u32)
    }

    /// The inode of one of the program's descriptors.
    pub fn identify(&mut self, descriptor: u32) -> Answer<u64> {
        self.ask(Ask::Identify, descriptor.into(), 0, &[])?;
        self.receive_number()
    }

    pub fn finish(&mut self, errno: Option<Errno>) -> io::Result<()> {
        self.ask(
            Ask::Done,
            errno.map_or(0, Errno::raw_os_error) as u64,
            0,
            &[],
        )
    }
}
