//! NumPy's `.npy` files. `npyz` handles the header; the data is mapped or copied in bulk.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::storage::Storage;
use super::{Buffer, ElementType, MAX_BUFFER_BYTES};
use crate::Error;

/// NumPy's own reader stops at 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 16 << 10;

/// A file whose header has been read and checked.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    path: PathBuf,
    pub ty: ElementType,
    pub count: usize,
    data_offset: u64,
    big_endian: bool,
    pub shape: Vec<usize>,
    /// Whether the first index varies fastest in the file.
    is_fortran: bool,
}

impl Array {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::read_header(path).map_err(|error| Error::unreadable(path, error))
    }

    fn read_header(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for a writer, and its data could not be mapped.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut file = File::open(path)?;
        let mut start = Vec::new();
        (&mut file).take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
        check_plain_header(&start)?;
        let mut cursor = io::Cursor::new(start);
        let header = NpyHeader::from_reader(&mut cursor)?;
        let data_offset = cursor.stream_position()?;

        let dtype = header.dtype();
        let no_such_type = || {
            let name = dtype.descr();
            io::Error::other(format!("its type {name} is not an integer or float type"))
        };
        let DType::Plain(plain) = &dtype else {
            return Err(no_such_type());
        };
        let matches = |ty: &ElementType| {
            plain.type_char().to_str().starts_with(ty.letter())
                && plain.size_field() == ty.size() as u64
        };
        let ty = ElementType::ALL.into_iter().find(matches);
        let ty = ty.ok_or_else(no_such_type)?;

        let bytes = header.len().saturating_mul(ty.size() as u64);
        if bytes > MAX_BUFFER_BYTES as u64 {
            let limit = MAX_BUFFER_BYTES >> 30;
            return Err(io::Error::other(format!(
                "its {bytes} bytes of data exceed the limit of {limit} GiB"
            )));
        }
        let present = file.metadata()?.len().saturating_sub(data_offset);
        if present < bytes {
            return Err(io::Error::other(format!(
                "it is cut short, with {present} of {bytes} bytes of data"
            )));
        }
        let shape = header.shape().iter().map(|&extent| extent as usize);
        Ok(Self {
            path: path.to_owned(),
            ty,
            count: header.len() as usize,
            data_offset,
            big_endian: plain.endianness() == Endianness::Big,
            shape: shape.collect(),
            is_fortran: header.order() == Order::Fortran,
        })
    }

    /// The elements in row-major order, as NumPy's `ravel` gives them.
    pub fn load(&self) -> Result<Buffer, Error> {
        let size = self.ty.size();
        let mut storage = File::open(&self.path)
            .and_then(|file| Storage::of_file(&file, self.data_offset, self.count * size))
            .map_err(|error| Error::unreadable(&self.path, error))?;
        if self.big_endian {
            storage.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        if !self.is_fortran {
            return Ok(Buffer::new(self.ty, storage));
        }
        let mut buffer = Buffer::zeroed(self.ty, self.count)?;
        for (index, element) in buffer.bytes_mut().chunks_exact_mut(size).enumerate() {
            // The row-major index gives up its last axis first, which is the file's slowest.
            let (_, from) = self
                .shape
                .iter()
                .rfold((index, 0), |(rest, from), &extent| {
                    (rest / extent, from * extent + rest % extent)
                });
            element.copy_from_slice(&storage[from * size..][..size]);
        }
        Ok(buffer)
    }
}

/// `npyz` trusts a header's length, nesting and shape, so refuse what no plain array has.
fn check_plain_header(start: &[u8]) -> io::Result<()> {
    let text = match start.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ref rest @ ..]) => rest.get(..u16::from_le_bytes([a, b]).into()),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => {
            rest.get(..u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => return Err(io::Error::other("it is not a .npy file")),
    };
    let text = text.ok_or_else(|| io::Error::other("its header is cut short or too long"))?;
    let text = String::from_utf8_lossy(text);
    if text.matches(['{', '(', '[']).count() > 2 {
        return Err(io::Error::other("it holds records, not plain numbers"));
    }
    let shape = text.split(['(', ')']).nth(1).unwrap_or("");
    let extents = shape.split(',').filter_map(|word| word.trim().parse().ok());
    match extents
        .into_iter()
        .try_fold(1u64, |all, extent: u64| all.checked_mul(extent.max(1)))
    {
        Some(_) => Ok(()),
        None => Err(io::Error::other("its shape is impossibly large")),
    }
}

pub(crate) fn write(
    ty: ElementType,
    shape: &[u64],
    bytes: &[u8],
    mut writer: impl io::Write,
) -> io::Result<()> {
    let order = if ty.size() == 1 { '|' } else { '<' };
    let plain = format!("{order}{}{}", ty.letter(), ty.size()).parse();
    WriteOptions::new_header_only()
        .dtype(DType::Plain(plain.map_err(io::Error::other)?))
        .shape(shape)
        .writer(&mut writer)
        .write_header_only()?;
    writer.write_all(bytes)
}
