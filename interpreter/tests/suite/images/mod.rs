//! Images and formatted buffers, with values worked out by hand from Vulkan's specification.

mod formats;
mod property;
mod sampling;
mod stages;
mod storage;

use std::sync::Arc;

use wavestep_interpreter::stage::{AddressMode, Level, Number, Packing, Sampler, Texture};
use wavestep_interpreter::{Bounding, Datum, Dispatch, Options, Outcome, Report};
use wavestep_ir::image::{Dim, ImageCall};
use wavestep_job::{Job, Region, WaveInputs, Workers};

use crate::support::{BUFFER, read};

/// Where a storage image or a formatted buffer lies.
const STORAGE: u64 = 0x5000_0000;
/// The descriptor of the first texture. That of the next starts with 1.
const IMAGE: &str = "<8 x i32> zeroinitializer";
const FLOAT: (Packing, Number) = (Packing::Channels(&[32]), Number::Float);
const RGBA8: Packing = Packing::Channels(&[8; 4]);

const NEAREST: Sampler = Sampler {
    blends_texels: [false; 2],
    blends_levels: None,
    address_modes: [AddressMode::Clamp; 3],
    lod_range: [0.0, 15.0],
    bias: 0.0,
    compare: [true, false, false],
    border: [[0x42c8_0000, 0, 0, 0], [7, 0, 0, 0]],
    anisotropy: 1,
};
const LINEAR: Sampler = Sampler {
    blends_texels: [true; 2],
    ..NEAREST
};

/// Tightly packed levels. With no bytes it is a storage image.
fn texture(
    dim: Dim,
    size: [u32; 3],
    levels: u32,
    (packing, number): (Packing, Number),
    bytes: Option<Vec<u8>>,
) -> Texture {
    let (side, texel) = match packing {
        Packing::Channels(widths) => (1, widths.iter().sum::<u32>() / 8),
        Packing::SharedExponent => (1, 4),
        Packing::Blocks(1 | 4) => (4, 8),
        Packing::Blocks(_) => (4, 16),
    };
    let samples = if dim.is_multisampled() { 4 } else { 1 };
    let mut end = if bytes.is_some() { 0 } else { STORAGE };
    let level = |level: u32| {
        let mut size = size;
        size[..dim.axes()]
            .iter_mut()
            .for_each(|it| *it = (*it >> level).max(1));
        let row = u64::from(size[0].div_ceil(side) * texel);
        let pitches = [row, row * u64::from(size[1].div_ceil(side))];
        let start = end;
        end += pitches[1] * u64::from(size[2] * samples);
        Level {
            size,
            start,
            pitches,
        }
    };
    Texture {
        dim,
        levels: (0..levels).map(level).collect(),
        samples,
        packing,
        number,
        select: [0, 1, 2, 3],
        bytes,
    }
}

/// One channel of floats that count from 0, through all its levels.
fn counting(dim: Dim, size: [u32; 3], levels: u32) -> Texture {
    let bytes = (0..256u16).flat_map(|it| f32::from(it).to_le_bytes());
    texture(dim, size, levels, FLOAT, Some(bytes.collect()))
}

struct Bench {
    textures: Vec<Arc<Texture>>,
    sampler: Sampler,
    storage: Vec<u32>,
    options: Options,
    /// For a draw.
    inputs: Option<WaveInputs>,
}

struct Done {
    report: Report,
    words: Vec<u32>,
    storage: Vec<u32>,
}

impl Bench {
    fn new(texture: Texture, sampler: Sampler) -> Self {
        let mut options = Options::default();
        options.bounding = Bounding::Intervals;
        Self {
            textures: vec![Arc::new(texture)],
            sampler,
            storage: vec![0; 8],
            options,
            inputs: None,
        }
    }

    fn launch(&self, text: &str, lanes: usize, mut words: Vec<u32>) -> Done {
        let module = read(text);
        let size = [lanes as u32, 1, 1];
        let stage = self.inputs.clone().map(|it| Job::of_stage([it].into()));
        let job = stage.unwrap_or(Job::new(size, size));
        let mut dispatch = Dispatch::new(module.kernels().next().unwrap().0, job);
        let keys = (0..).map(|it| [it, 0, 0, 0, 0, 0, 0, 0]);
        dispatch.textures.images = keys.zip(self.textures.iter().cloned()).collect();
        dispatch.textures.samplers = vec![([0; 4], self.sampler)];
        let mut storage = self.storage.clone();
        let regions = [
            Region::new("the buffer", BUFFER, &mut words),
            Region::new("the image", STORAGE, &mut storage),
        ];
        let workers = &mut Workers::default();
        let report =
            wavestep_interpreter::run(&module, &dispatch, &regions, &self.options, workers);
        Done {
            report: report.unwrap(),
            words,
            storage,
        }
    }

    /// Runs `body` for a lane for each row. It has the row's words as `%iK` and `%fK`, and any `%r` is kept.
    fn run(&self, body: &str, rows: &[Vec<u32>]) -> Done {
        let mut text = format!(
            "define amdgpu_kernel void @test() {{ entry: %id = call i32 @llvm.amdgcn.workitem.id.x()
             %buffer = inttoptr i64 {BUFFER} to ptr addrspace(1)
             %own = getelementptr [16 x i32], ptr addrspace(1) %buffer, i32 %id\n"
        );
        for at in 0..rows[0].len() {
            text += &format!(
                "%p{at} = getelementptr i32, ptr addrspace(1) %own, i32 {at}
                 %i{at} = load i32, ptr addrspace(1) %p{at}  %f{at} = bitcast i32 %i{at} to float\n"
            );
        }
        text += body;
        if body.contains("%r = ") {
            text += "\nstore <4 x float> %r, ptr addrspace(1) %own";
        }
        let padded = |row: &Vec<u32>| {
            row.iter()
                .copied()
                .chain([0; 16])
                .take(16)
                .collect::<Vec<_>>()
        };
        self.launch(
            &(text + "\nret void }"),
            rows.len(),
            rows.iter().flat_map(padded).collect(),
        )
    }

    /// Calls an intrinsic whose address is each row. An offset is given as its number.
    fn call_with(&self, name: &str, mask: u32, rows: &[&[f32]]) -> Done {
        let call = ImageCall::named(&format!("llvm.amdgcn.image.{name}")).unwrap();
        let is_integer = |at: usize| !call.is_sampled() || at == 0 && name.contains(".o.");
        let word = |(at, &it): (usize, &f32)| {
            if is_integer(at) {
                it as i32 as u32
            } else {
                it.to_bits()
            }
        };
        let rows = Vec::from_iter(
            rows.iter()
                .map(|row| Vec::from_iter(row.iter().enumerate().map(word))),
        );
        let operand = |at| format!("{}{at}", if is_integer(at) { "i32 %i" } else { "float %f" });
        let address = Vec::from_iter((0..rows[0].len()).map(operand));
        self.run(&reading(call, mask, &address), &rows)
    }

    fn call(&self, name: &str, rows: &[&[f32]]) -> Done {
        self.call_with(name, 15, rows)
    }
}

fn reading(call: ImageCall, mask: u32, address: &[String]) -> String {
    let sampler = if call.is_sampled() {
        "<4 x i32> zeroinitializer, i1 false,"
    } else {
        ""
    };
    let (name, address) = (call.name(), address.join(", "));
    format!("%r = call <4 x float> @{name}(i32 {mask}, {address}, {IMAGE}, {sampler} i32 0, i32 0)")
}

impl Done {
    #[track_caller]
    fn datum(&self, lane: usize, channel: usize) -> Datum {
        assert_eq!(self.report.outcome, Outcome::Finished);
        let at = 16 * lane + channel;
        self.report.contents[0].scalar(4 * at, &self.words[at].to_le_bytes())
    }

    /// The likely channels of a lane.
    #[track_caller]
    fn color(&self, lane: usize) -> [f32; 4] {
        [0, 1, 2, 3]
            .map(|at| self.datum(lane, at).bits as u32)
            .map(f32::from_bits)
    }

    /// The first channel of each lane.
    #[track_caller]
    fn reds(&self) -> Vec<f32> {
        Vec::from_iter((0..self.words.len() / 16).map(|lane| self.color(lane)[0]))
    }

    /// The same, where all must be exact.
    #[track_caller]
    fn exact_reds(&self) -> Vec<f32> {
        for lane in 0..self.words.len() / 16 {
            let datum = self.datum(lane, 0);
            assert_eq!(datum, Datum::exact(datum.bits), "in lane {lane}");
        }
        self.reds()
    }

    #[track_caller]
    fn bound(&self, lane: usize) -> [f32; 2] {
        let bound = self.datum(lane, 0).bound.expect("it has a bound");
        bound.ends.map(|it| f32::from_bits(it as u32))
    }

    /// A scalar of the storage image.
    #[track_caller]
    fn stored(&self, bytes: std::ops::Range<usize>) -> Datum {
        assert_eq!(self.report.outcome, Outcome::Finished);
        let all: &[u8] = bytemuck::cast_slice(&self.storage);
        self.report.contents[1].scalar(bytes.start, &all[bytes])
    }

    /// How it stopped, and why.
    #[track_caller]
    fn stop(&self) -> String {
        match &self.report.outcome {
            Outcome::UndefinedBehavior(fault) => format!("undefined: {}", fault.message),
            Outcome::Unsupported(fault) => fault.message.clone(),
            other => panic!("the launch ended with {other:?}"),
        }
    }
}
