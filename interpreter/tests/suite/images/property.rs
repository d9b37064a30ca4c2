//! Where a sample's operands have bounds, its own must hold the likely value for all within them.

use fastrand::Rng;
use wavestep_ir::image::ImageOp;

use super::*;

/// `llvm.sin` of zero is within this of it.
const SINE_ERROR: f32 = 1.0 / 2048.0;

fn pick<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

fn bench(random: &mut Rng, dim: Dim, compares: bool) -> Bench {
    use AddressMode::*;
    use Number::*;
    use Packing::{Blocks, Channels, SharedExponent};
    let formats = [
        (RGBA8, Uint),
        (Channels(&[16]), Sint),
        (RGBA8, Unorm),
        (RGBA8, Snorm),
        (RGBA8, Srgb),
        (Channels(&[16]), Unorm),
        (Channels(&[16, 16]), Float),
        (Channels(&[11, 11, 10]), Float),
        (SharedExponent, Float),
        FLOAT,
        (
            Blocks(pick(random, &[1, 2, 3, 7])),
            pick(random, &[Unorm, Srgb]),
        ),
        (Blocks(random.u8(4..7)), pick(random, &[Unorm, Snorm])),
    ];
    let format = pick(random, &formats[2 * usize::from(compares)..]);
    let mut size = [1, 1, if dim.is_layered() { 12 } else { 1 }];
    size[..dim.axes()].fill_with(|| random.u32(1..10));
    if dim == Dim::Cube {
        size[1] = size[0];
    }
    let bytes = std::iter::repeat_with(|| random.u8(..))
        .take(8192)
        .collect();
    let modes = [
        Repeat,
        Mirror,
        Clamp,
        Border,
        HalfBorder,
        MirrorClamp,
        MirrorBorder,
        MirrorHalfBorder,
    ];
    let sampler = Sampler {
        blends_texels: [random.bool(), random.bool()],
        blends_levels: pick(random, &[None, Some(false), Some(true)]),
        address_modes: [(); 3].map(|()| pick(random, &modes)),
        lod_range: [pick(random, &[0.0, 0.3]), pick(random, &[1.7, 15.0])],
        bias: pick(random, &[0.0, -0.4, 0.5]),
        compare: [(); 3].map(|()| random.bool()),
        anisotropy: pick(random, &[1, 1, 1, 4]),
        ..NEAREST
    };
    Bench::new(
        texture(dim, size, random.u32(1..4), format, Some(bytes)),
        sampler,
    )
}

/// The least and the greatest value of each operand of the address. An offset has none.
fn ranges(random: &mut Rng, call: ImageCall) -> Vec<Option<[f32; 2]>> {
    let indices = Vec::from_iter(0..32);
    let operands = (0..32)
        .find_map(|count| call.operands(&indices[..count]))
        .unwrap();
    let range = |index: &usize| match operands.coordinates.iter().position(|it| it == index) {
        Some(axis) if axis == call.dim.axes() => Some([0.0, 12.0]),
        Some(_) if call.dim == Dim::Cube => Some([1.0, 2.0]),
        Some(_) => Some(pick(random, &[[-1.5, 2.5], [0.9, 1.1], [-0.1, 0.1]])),
        None if operands.offset.contains(index) => None,
        None if operands.gradients.contains(index) => Some([-0.4, 0.4]),
        None => Some([-0.5, 2.0]),
    };
    operands.address.iter().map(range).collect()
}

#[test]
fn likely_values_lie_within_their_bounds() {
    let random = &mut Rng::with_seed(1);
    let (mut bounded, mut all) = (0, 0);
    let calls = Vec::from_iter(ImageCall::all().filter(|it| it.is_sampled()));
    for &call in calls.iter().cycle().take(900) {
        let sampling = match call.op {
            ImageOp::Sample(sampling) => Some(sampling),
            _ => None,
        };
        let bench = bench(random, call.dim, sampling.is_some_and(|it| it.compares));
        let mask = if sampling.is_some_and(|it| it.gathers) {
            1 << random.u32(..4)
        } else {
            15
        };
        let radius = pick(random, &[0.0, 1.0 / 1024.0, 1.0 / 32.0]);
        let mut body = format!(
            "%sine = call float @llvm.sin.f32(float 0.0)  %error = fmul float %sine, {:?}\n",
            radius / SINE_ERROR
        );
        let (mut centres, mut picked) = (vec![Vec::new(); 16], vec![Vec::new(); 16]);
        let mut address = Vec::new();
        for (at, range) in ranges(random, call).into_iter().enumerate() {
            let is_layer = range == Some([0.0, 12.0]);
            address.push(match range {
                None => format!("i32 %i{at}"),
                Some(_) if is_layer => format!("float %f{at}"),
                Some(_) => {
                    body += &format!("%a{at} = fadd float %f{at}, %error\n");
                    format!("float %a{at}")
                }
            });
            for (centres, picked) in centres.iter_mut().zip(&mut picked) {
                let pair = range.map_or([random.u32(..) & 0x0103_0301; 2], |[low, high]| {
                    // Sixteenths often lie on a boundary.
                    let steps = if is_layer {
                        1.0
                    } else {
                        pick(random, &[16.0, 4096.0])
                    };
                    let centre = ((low + (high - low) * random.f32()) * steps).round() / steps;
                    let share = if is_layer {
                        0.0
                    } else {
                        pick(random, &[-1.0, -0.3, 0.0, 0.6, 1.0])
                    };
                    [centre, centre + share * radius].map(f32::to_bits)
                });
                centres.push(pair[0]);
                picked.push(pair[1]);
            }
        }
        body += &reading(call, mask, &address);
        let [wide, narrow] = [centres, picked].map(|rows| bench.run(&body, &rows));
        for (lane, channel) in (0..16).flat_map(|lane| (0..4).map(move |channel| (lane, channel))) {
            let (claim, value) = (wide.datum(lane, channel), narrow.datum(lane, channel).bits);
            let holds = (claim.bound).map_or(claim.open || claim.bits == value, |it| {
                it.contains(value as u64, 32)
            });
            assert!(
                holds,
                "{}, lane {lane}: {value:x} is outside {claim:x?}, {:?}",
                call.name(),
                bench.sampler
            );
            bounded += usize::from(!claim.open);
            all += 1;
        }
    }
    assert!(
        bounded > all * 3 / 4,
        "only {bounded} of {all} have a bound"
    );
}
