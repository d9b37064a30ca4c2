//! An image and a sampler, and a run of one quad that has them bound.

use wavestep_emulator::{
    Attachments, Dispatch, GprChannel, InitialRegisters, Outcome, RandomAccessTarget, ShaderState,
    State,
};
use wavestep_isa::Chip;
use wavestep_isa::r600::Channel;
use wavestep_isa::si::{BufferDescriptor, Resources};
use wavestep_isa::texture::{Border, Filter, Image, NamedFormat, Sampler, Shape, Wrap};
use wavestep_job::{Job, Region};

use crate::bench::{CODE, assemble, device_with, outcome};
use crate::case::bits;
use crate::mode::Mode;

pub const IMAGE: u64 = 0x2000_0000;
const RESULTS: u64 = 0x3000_0000;
/// The number of the R600 family's texture, sampler and RAT, and of the border's colour.
const SLOT: u8 = 2;

pub struct Scene {
    pub image: Image,
    pub sampler: Sampler,
    /// Texels of `r32float` and `r32uint` are 1000 × level + 100 × slice + 10 × y + x.
    pub memory: Vec<u32>,
    border: [u32; 4],
    is_writable: bool,
    only_r600: Option<bool>,
    /// How many lanes' results are kept.
    lanes: usize,
}

/// Numbers of registers, with their lanes. The R600 family's count four to a GPR.
pub type Registers = Vec<(usize, Vec<u32>)>;

/// Code, and the registers that it starts with.
///
/// On gfx6 the image is in `s[0:7]` and the sampler in `s[8:11]`. Results go to `s[12:15]` at `v31`,
/// or stay in `T3`. `T7.X` is the index of a dword that the R600 family may store to.
pub struct Program {
    pub code: String,
    pub registers: Registers,
    pub items: u32,
}

pub struct Run {
    pub outcome: Outcome,
    pub results: Vec<[u32; 4]>,
    pub memory: Vec<u32>,
}

/// Follows `mem+8=1,2`, if `word` is such.
pub fn place_in(memory: &mut [u32], word: &str) -> bool {
    let Some((offset, values)) = word.strip_prefix("mem+").and_then(|it| it.split_once('=')) else {
        return false;
    };
    let first = offset.parse::<usize>().unwrap() / 4;
    for (dword, value) in memory[first..].iter_mut().zip(values.split(',')) {
        *dword = bits(value, false) as u32;
    }
    true
}

fn ramp(image: &Image, name: &str) -> Vec<u32> {
    let mut memory = vec![0; (image.level(image.levels[1]).end - IMAGE) as usize / 4];
    for (number, level) in (0..=image.levels[1]).zip(image.chain()) {
        let [width, height, depth] = level.size;
        for index in 0..width * height * depth * image.samples {
            let [x, y, slice] = [
                index % width,
                index / width % height,
                index / width / height,
            ];
            let value = 1000 * number + 100 * slice + 10 * y + x;
            let row = level.pitches[0] * u64::from(y) + level.pitches[1] * u64::from(slice);
            let at = (level.address - IMAGE + row) as usize / 4 + x as usize;
            match name {
                "r32float" => memory[at] = (value as f32).to_bits(),
                "r32uint" => memory[at] = value,
                _ => {}
            }
        }
    }
    memory
}

impl Scene {
    /// By default the sampler clamps and takes the nearest texel and level. Its border is 9, 8, 7, 6.
    pub fn parse(text: &str) -> Self {
        let words: Vec<_> = text.split_whitespace().collect();
        let format = NamedFormat::named(words[0]).expect(text);
        let shapes = "1d 2d 3d cube 1darray 2darray 2dmsaa 2darraymsaa".split(' ');
        let shape = shapes
            .zip(Shape::ALL)
            .find(|it| it.0 == words[1])
            .expect(text)
            .1;
        let size: Vec<_> = words[2].split('x').map(|it| it.parse().unwrap()).collect();
        let options = words[3..]
            .iter()
            .map(|it| it.split_once('=').unwrap_or((it, "")));
        let count = |name| {
            options
                .clone()
                .find(|it| it.0 == name)
                .map_or(1, |it| it.1.parse().unwrap())
        };
        let size = size.try_into().unwrap();
        let mut image = Image::new(
            IMAGE,
            shape,
            size,
            format.texels,
            count("levels"),
            count("samples"),
        );
        image.select = format.select;
        let mut scene = Self {
            image,
            sampler: Sampler::new(Wrap::Clamp, Filter::Nearest, Some(Filter::Nearest)),
            memory: ramp(&image, format.name),
            border: [9.0, 8.0, 7.0, 6.0].map(f32::to_bits),
            is_writable: true,
            only_r600: None,
            lanes: 4,
        };
        scene.sampler.border = Border::Register(SLOT.into());
        for (word, (name, value)) in words[3..].iter().zip(options) {
            if !place_in(&mut scene.memory, word) {
                scene.set(name, value);
            }
        }
        scene
    }

    fn set(&mut self, name: &str, value: &str) {
        let number = |at| value.split(',').nth(at).unwrap().parse::<f32>().unwrap();
        let sampler = &mut self.sampler;
        match (name, value) {
            ("levels" | "samples", _) => {}
            ("base", _) => self.image.levels[0] = number(0) as u32,
            ("layers", _) => self.image.layers = [0, 1].map(|at| number(at) as u32),
            ("readonly", _) => self.is_writable = false,
            ("only", _) => self.only_r600 = Some(value == "r600"),
            ("lanes", _) => self.lanes = number(0) as usize,
            ("linear", _) => sampler.filters = [Filter::Linear; 2],
            ("trilinear", _) => sampler.mip_filter = Some(Filter::Linear),
            ("seams", _) => sampler.seamless = false,
            ("bias", _) => sampler.bias = number(0),
            ("lod", _) => sampler.levels = [0, 1].map(number),
            ("anisotropy", _) => sampler.anisotropy = number(0) as u32,
            ("compare", _) => sampler.compare = ['<', '=', '>'].map(|it| value.contains(it)),
            ("border", "transparent") => sampler.border = Border::TransparentBlack,
            ("border", "black") => sampler.border = Border::OpaqueBlack,
            ("border", "white") => sampler.border = Border::OpaqueWhite,
            ("border", _) => {
                let words = value.split(',').map(|it| bits(it, false) as u32);
                self.border = Vec::from_iter(words).try_into().unwrap();
            }
            ("wrap", _) => {
                let all = [
                    Wrap::Repeat,
                    Wrap::Mirror,
                    Wrap::Clamp,
                    Wrap::MirrorClamp,
                    Wrap::HalfBorder,
                    Wrap::MirrorHalfBorder,
                    Wrap::Border,
                    Wrap::MirrorBorder,
                ];
                let is_named = |it: &Wrap| format!("{it:?}").eq_ignore_ascii_case(value);
                sampler.wrap = [all.into_iter().find(is_named).expect(value); 3];
            }
            _ => panic!("there is no option `{name}`"),
        }
    }

    pub fn exists_on(&self, chip: Chip) -> bool {
        self.image.check(chip).is_ok()
            && self.only_r600.is_none_or(|it| it == chip.is_r600_family())
    }

    fn state(&self, program: &Program, chip: Chip) -> State {
        let (image, sampler) = (self.image.to_words(chip), self.sampler.to_words(chip));
        let given = program.registers.iter().cloned();
        if chip.is_r600_family() {
            let mut state = ShaderState::default();
            let name = |at: usize| GprChannel::new((at / 4) as u8, Channel::from_index(at));
            let places = (
                28,
                (0..64).map(|lane| RESULTS as u32 / 4 + 4 * lane).collect(),
            );
            state.registers = given
                .chain([places])
                .map(|(at, lanes)| (name(at), lanes))
                .collect();
            state.images.push((SLOT, image));
            state.samplers.push((SLOT, sampler));
            state.targets.push((SLOT, RandomAccessTarget::Image(image)));
            return State::R600(state.into());
        }
        let mut registers = InitialRegisters::new(Resources {
            vgprs: 32,
            sgprs: 32,
            ..Resources::default()
        });
        let results = BufferDescriptor::raw(RESULTS, 64).to_words();
        registers.sgprs = (0..)
            .zip([&image[..], &sampler, &results].concat())
            .collect();
        registers.vgprs = vec![(31, (0..64).map(|lane| 16 * lane).collect())];
        registers
            .vgprs
            .extend(given.map(|(at, lanes)| (at as u32, lanes)));
        State::Si(registers)
    }

    pub fn run(&self, program: &Program, chip: Chip, mode: Mode) -> Run {
        self.run_with(program, chip, mode, |_| {})
    }

    /// `change` is given the R600 family's state.
    pub fn run_with(
        &self,
        program: &Program,
        chip: Chip,
        mode: Mode,
        change: impl Fn(&mut ShaderState),
    ) -> Run {
        let mut state = self.state(program, chip);
        let mut end = "s_endpgm";
        let mut dump = [[0; 256]; 4];
        if let State::R600(state) = &mut state {
            end = "CF_END";
            // R600 and R700 cannot store, so `T3` is read back.
            let rows = (0..4).map(|at| {
                (
                    GprChannel::new(3, Channel::from_index(at)),
                    RESULTS + 4096 + 1024 * at as u64,
                )
            });
            state.outputs = rows.collect();
            change(state);
        }
        let mut device = device_with(&assemble(&format!("{}; {end}", program.code), chip), chip);
        mode.apply(&mut device.options);
        device.options.checks.races = mode == Mode::Stepped;
        let (mut memory, mut stored) = (self.memory.clone(), [[0; 4]; 256]);
        let image = Region {
            writable: self.is_writable,
            ..Region::new("the image", IMAGE, &mut memory)
        };
        let lent = Attachments {
            regions: &[
                image,
                Region::new("the results", RESULTS, stored.as_flattened_mut()),
                Region::new("the dump", RESULTS + 4096, dump.as_flattened_mut()),
            ],
            ..Attachments::default()
        };
        let size = [program.items, 1, 1];
        let mut dispatch = Dispatch::new(Job::new(size, size), CODE, state);
        dispatch.border_colors = vec![[0; 4]; SLOT.into()];
        (dispatch.border_colors).push(self.border);
        let outcome = outcome(&mut device, &dispatch, lent, mode == Mode::Stepped);
        let result = |lane: usize| {
            if chip.is_r600_family() {
                dump.each_ref().map(|row| row[lane])
            } else {
                stored[lane]
            }
        };
        Run {
            outcome,
            results: (0..self.lanes.min(program.items as usize))
                .map(result)
                .collect(),
            memory,
        }
    }
}
