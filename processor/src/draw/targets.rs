//! Brings a draw's targets into the pipeline's frame, a tile at a time, and stores what has changed.

use bytemuck::{Zeroable, try_zeroed_vec};
use wavestep_graphics::{Frame, State, TILE};

use super::Setup;
use crate::host::{Done, unsupported};
use crate::memory::AddressSpace;
use crate::surface::Layer;

/// A plane of the frame.
#[derive(Clone, Copy)]
enum Plane {
    Color(usize),
    Depth,
    Stencil,
}

/// One layer of each surface that a draw uses.
pub(super) struct Targets<'a> {
    planes: Vec<(Plane, Layer<'a>)>,
    size: [u32; 2],
    samples: u32,
    /// The corners of the tiles that are in the frame.
    tiles: Vec<[u32; 2]>,
    /// What each plane of each of those held, sample by sample.
    loaded: Vec<[u32; 4]>,
}

impl Plane {
    fn get(self, frame: &Frame, at: usize) -> [u32; 4] {
        match self {
            Self::Color(number) => frame.targets[number].as_ref().map_or([0; 4], |it| it[at]),
            Self::Depth => [frame.depths[at].to_bits(), 0, 0, 0],
            Self::Stencil => [frame.stencils[at].into(), 0, 0, 0],
        }
    }

    fn set(self, frame: &mut Frame, at: usize, value: [u32; 4]) {
        match self {
            Self::Color(number) => frame.targets[number]
                .iter_mut()
                .for_each(|it| it[at] = value),
            Self::Depth => frame.depths[at] = f32::from_bits(value[0]),
            Self::Stencil => frame.stencils[at] = value[0] as u8,
        }
    }
}

impl<'a> Targets<'a> {
    pub fn new(
        memory: &'a AddressSpace<'a>,
        setup: &Setup<'_>,
        state: &State,
        layer: u32,
    ) -> Done<Self> {
        let colors = (setup.targets.into_iter().enumerate()).map(|(number, surface)| {
            (
                Plane::Color(number),
                surface.filter(|_| state.targets[number].write_mask != 0),
            )
        });
        let tests = [
            (Plane::Depth, setup.depth.filter(|_| state.depth.is_some())),
            (
                Plane::Stencil,
                setup.stencil.filter(|_| state.stencil.is_some()),
            ),
        ];
        let used = colors
            .chain(tests)
            .filter_map(|(plane, surface)| Some((plane, surface?)));
        let planes =
            used.map(|(plane, surface)| Ok((plane, surface.layer(memory, layer, state.size[1])?)));
        Ok(Self {
            planes: planes.collect::<Done<_>>()?,
            size: state.size,
            samples: state.samples,
            tiles: Vec::new(),
            loaded: Vec::new(),
        })
    }

    /// Reuses an `old` frame, whose tiles are loaded before they are read. New planes are zeros, which
    /// cost the host nothing until they are touched.
    pub fn frame(&self, old: Frame) -> Done<Frame> {
        fn grow<T: Zeroable>(plane: &mut Vec<T>, length: usize) -> Done {
            if plane.len() < length {
                let Ok(new) = try_zeroed_vec(length) else {
                    return unsupported(format!(
                        "a target of {length} samples, for lack of memory"
                    ));
                };
                *plane = new;
            }
            Ok(())
        }
        let length = self.size[0] as usize * self.size[1] as usize * self.samples as usize;
        let mut frame = Frame {
            culled: 0,
            passed: 0,
            ..old
        };
        for (plane, _) in &self.planes {
            match *plane {
                Plane::Color(number) => grow(frame.targets[number].get_or_insert_default(), length),
                Plane::Depth => grow(&mut frame.depths, length),
                Plane::Stencil => grow(&mut frame.stencils, length),
            }?;
        }
        Ok(frame)
    }

    /// Each pixel and sample of a tile, with its place in a plane.
    fn places(
        &self,
        [left, top]: [u32; 2],
    ) -> impl Iterator<Item = ([u32; 2], u32, usize)> + use<> {
        let [width, height] = self.size;
        let rows = (0..self.samples)
            .flat_map(move |sample| (top..height.min(top + TILE)).map(move |y| (sample, y)));
        rows.flat_map(move |(sample, y)| {
            let start = (sample * height + y) as usize * width as usize;
            (left..width.min(left + TILE)).map(move |x| ([x, y], sample, start + x as usize))
        })
    }

    pub fn load(&mut self, frame: &mut Frame, corner: [u32; 2]) {
        self.tiles.push(corner);
        for (plane, layer) in &self.planes {
            for (pixel, sample, at) in self.places(corner) {
                plane.set(frame, at, layer.load(pixel, sample));
                self.loaded.push(plane.get(frame, at));
            }
        }
    }

    pub fn store(&self, frame: &Frame) {
        let mut loaded = self.loaded.iter();
        for &corner in &self.tiles {
            for (plane, layer) in &self.planes {
                for ((pixel, sample, at), old) in self.places(corner).zip(&mut loaded) {
                    let value = plane.get(frame, at);
                    if value != *old {
                        layer.store(pixel, sample, value);
                    }
                }
            }
        }
    }
}
