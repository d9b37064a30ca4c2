//! Samples, gathers and queries of the level of detail: from a lane's operands to its channels.

use wavestep_ir::image::{Dim, ImageOp, ImageOperands, Lod, Sampling};

use super::Registers;
use crate::bounds::interval::Interval;
use crate::image::codec::Codec;
use crate::image::filter::{Request, Unit};
use crate::image::lod::Gradients;
use crate::image::{Color, Colors, cube};
use crate::program::Operand;
use crate::register::{Datum, Mask, Register, lanes, signed};
use crate::report::Stop;
use crate::stage::{Number, Packing};

const ZERO: Interval = Interval::point(0.0);

/// One call, for lanes that share their descriptors.
pub(super) struct Call<'a> {
    pub unit: Unit<'a>,
    pub op: ImageOp,
    pub operands: ImageOperands<'a, Operand>,
    pub registers: &'a Registers<'a>,
    /// All the lanes that make the call, whatever their descriptors.
    pub active: Mask,
    pub is_bounding: bool,
}

/// What gradients give, which is often the same for a whole quad.
#[derive(Clone, Copy)]
struct Footprint {
    lod: f64,
    /// With [`Unit::spread`]. It is `None` where no bound is wanted, or a gradient has none.
    range: Option<(Interval, Option<[f64; 3]>)>,
}

/// What is alike in all the lanes of a call.
#[derive(Clone, Copy)]
struct Plan {
    needs_lod: bool,
    /// Without bounds, a range serves only to show that a result is exact.
    wants_range: bool,
    /// The channel of a texel that a gather takes.
    gathered: Option<usize>,
}

/// A lane's likely channels before any are selected, and all that they may be.
struct Answer {
    color: Color,
    range: Option<Colors>,
}

impl Call<'_> {
    fn sampling(&self) -> Sampling {
        match self.op {
            ImageOp::Sample(sampling) => sampling,
            _ => Sampling::new(Lod::Implicit),
        }
    }

    #[inline]
    fn number(&self, operand: Operand, lane: usize) -> f64 {
        f32::from_bits(self.registers.get(operand).bits.at(lane) as u32).into()
    }

    /// All that an operand may be, unless it has no bound.
    #[inline]
    fn range(&self, operand: Operand, lane: usize) -> Option<Interval> {
        let register = self.registers.get(operand);
        let marks = register.marks;
        let unknown = marks.open | marks.any_nan | marks.poison | marks.unusual | !self.active;
        let ends = (register.ends()).map(|it| f32::from_bits(it.at(lane) as u32).into());
        Interval::spanning(ends).filter(|_| unknown >> lane & 1 == 0)
    }

    /// A cube's coordinates start at 1.
    fn origin(&self) -> f64 {
        (self.unit.dim == Dim::Cube).into()
    }

    fn place(&self, lane: usize) -> [f64; 3] {
        let mut place = [0.0; 3];
        for (own, &operand) in place[..self.unit.axes]
            .iter_mut()
            .zip(self.operands.coordinates)
        {
            *own = self.number(operand, lane) - self.origin();
        }
        place
    }

    fn place_range(&self, lane: usize) -> Option<[Interval; 3]> {
        let mut place = [ZERO; 3];
        for (own, &operand) in place[..self.unit.axes]
            .iter_mut()
            .zip(self.operands.coordinates)
        {
            *own = self.range(operand, lane)?.map(|it| it - self.origin())?;
        }
        Some(place)
    }

    fn slice(&self, lane: usize) -> u32 {
        let layer = self.operands.coordinates.get(self.unit.axes);
        layer.map_or(0, |&it| self.unit.slice(self.number(it, lane)))
    }

    fn certain_slice(&self, lane: usize) -> Option<u32> {
        let layer = self.operands.coordinates.get(self.unit.axes);
        let is_certain = |&it| {
            self.range(it, lane)
                .is_some_and(|it| self.unit.is_one_slice(it))
        };
        layer.is_none_or(is_certain).then(|| self.slice(lane))
    }

    /// The gradients of `lane`: its operands, or the steps across and down its quad, on its own face of a cube.
    fn gradients(&self, lane: usize) -> Gradients<f64> {
        let (given, axes) = (self.operands.gradients, self.unit.axes);
        let mut gradients = [[0.0; 3]; 2];
        for (index, &operand) in given.iter().enumerate() {
            gradients[index / axes][index % axes] = self.number(operand, lane);
        }
        if !given.is_empty() {
            return gradients;
        }
        let [start, ends @ ..] = [0, 1, 2].map(|pixel| {
            let other = lane & !3 | pixel;
            let mut place = self.place(other);
            if self.unit.dim == Dim::Cube {
                let [from, to] = [other, lane].map(|it| self.slice(it) as usize % 6);
                [place[0], place[1]] = cube::project([place[0], place[1]], from, to).0;
            }
            place
        });
        ends.map(|end| [0, 1, 2].map(|axis| end[axis] - start[axis]))
    }

    fn gradients_range(&self, lane: usize) -> Option<Gradients<Interval>> {
        let (given, axes) = (self.operands.gradients, self.unit.axes);
        let mut gradients = [[ZERO; 3]; 2];
        for (index, &operand) in given.iter().enumerate() {
            gradients[index / axes][index % axes] = self.range(operand, lane)?;
        }
        if !given.is_empty() {
            return Some(gradients);
        }
        let [start, ends @ ..] = [0, 1, 2].map(|pixel| {
            let other = lane & !3 | pixel;
            let mut place = self.place_range(other)?;
            if self.unit.dim == Dim::Cube {
                let [from, to] = [other, lane].map(|it| Some(self.certain_slice(it)? as usize % 6));
                [place[0], place[1]] = cube::project_range([place[0], place[1]], from?, to?)?;
                // The projection rounds.
                let error = f64::from(from != to) * 4.0 * f64::from(f32::EPSILON);
                place = place.map(|it| it.widened(error * (1.0 + it.magnitude())));
            }
            Some(place)
        });
        for (step, end) in gradients.iter_mut().zip(ends) {
            for ((step, start), end) in step[..axes].iter_mut().zip(start?).zip(end?) {
                *step = Interval::spanning([end.low - start.high, end.high - start.low])?;
            }
        }
        Some(gradients)
    }

    fn footprint(&self, lane: usize, wants_range: bool) -> Footprint {
        let gradients = wants_range.then(|| self.gradients_range(lane)).flatten();
        Footprint {
            lod: self.unit.base_lod(self.gradients(lane)),
            range: gradients.map(|it| (self.unit.base_lod_range(it), self.unit.spread(it))),
        }
    }

    /// The operand that is the level of detail, and the one that is its least value.
    fn level_operands(&self) -> [Option<Operand>; 2] {
        let level = self.operands.level.first().copied();
        let clamps = self.sampling().clamps;
        [level.filter(|_| !clamps), level.filter(|_| clamps)]
    }

    /// The level of detail before it is clamped, and after.
    fn lod(&self, lane: usize, footprint: Option<Footprint>) -> [f64; 2] {
        let number = |operand: Option<Operand>| operand.map(|it| self.number(it, lane));
        let [given, least] = self.level_operands();
        let (given, least) = (number(given), number(least));
        let base = footprint.map(|it| it.lod).or(given).unwrap_or(0.0);
        let bias = number(self.operands.bias.first().copied());
        let lod = self.unit.biased(base, bias.unwrap_or(0.0));
        [lod, self.unit.clamped(lod, least.unwrap_or(f64::MIN))]
    }

    fn lod_range(&self, lane: usize, footprint: Option<Footprint>) -> [Interval; 2] {
        let range = |operand: Option<Operand>| {
            operand.map(|it| self.range(it, lane).unwrap_or(Interval::ALL))
        };
        let [given, least] = self.level_operands().map(range);
        let base = footprint.map(|it| it.range.map_or(Interval::ALL, |it| it.0));
        let bias = range(self.operands.bias.first().copied());
        let lod = (self.unit).biased_range(base.or(given).unwrap_or(ZERO), bias.unwrap_or(ZERO));
        let least = least.unwrap_or(Interval::point(f64::MIN));
        [lod, self.unit.clamped_range(lod, least)]
    }

    fn request(&self, lane: usize, lod: f64) -> Request<f64> {
        let mut offsets = self.operands.offset.first().map_or([0.0; 3], |&it| {
            let word = self.registers.get(it).bits.at(lane);
            [0, 8, 16].map(|start| signed((word >> start).into(), 6) as f64)
        });
        if self.sampling().gathers && self.unit.texels.codec.is_integer() {
            offsets = offsets.map(|it| it + 0.5);
        }
        Request {
            place: self.place(lane),
            slice: self.slice(lane),
            offsets,
            reference: (self.operands.reference.first()).map(|&it| self.number(it, lane)),
            lod,
        }
    }

    fn request_range(
        &self,
        lane: usize,
        likely: &Request<f64>,
        lod: Interval,
    ) -> Option<Request<Interval>> {
        let is_open = |&it: &Operand| self.registers.get(it).marks.any() >> lane & 1 != 0;
        if self.operands.offset.iter().any(is_open) {
            return None;
        }
        let reference = match self.operands.reference.first() {
            Some(&it) => Some(self.unit.reference_range(self.range(it, lane)?)),
            None => None,
        };
        Some(Request {
            place: self.place_range(lane)?,
            slice: self.certain_slice(lane)?,
            offsets: likely.offsets,
            reference,
            lod,
        })
    }

    /// The lanes in which an operand that counts is undef or poison.
    fn undefined(&self, reads_quad: bool) -> Mask {
        let of = |operands: &[Operand]| {
            let marks = operands.iter().map(|&it| self.registers.get(it).marks);
            marks.fold(0, |all, it| all | it.poison | it.unusual) & self.active
        };
        let shared = match self.operands.gradients {
            _ if !reads_quad => 0,
            [] if self.unit.dim == Dim::Cube => {
                of(self.operands.coordinates) & 0x7777_7777_7777_7777
            }
            [] => of(&self.operands.coordinates[..self.unit.axes]) & 0x7777_7777_7777_7777,
            gradients => of(gradients) & 0x1111_1111_1111_1111,
        };
        of(self.operands.address) | wavestep_job::whole_quads(shared)
    }

    fn query(&self, lane: usize, footprint: Option<Footprint>) -> Answer {
        let [biased, clamped] = self.lod(lane, footprint);
        let [biased_range, clamped_range] = self.lod_range(lane, footprint);
        let level_range = self.unit.queried_range(clamped_range);
        Answer {
            color: [self.unit.level(clamped), biased, 0.0, 0.0],
            range: Some([level_range, biased_range, Interval::ALL, Interval::ALL]),
        }
    }

    /// All that a lane may get, where `likely` is what it asks for.
    fn filter_range(
        &self,
        lane: usize,
        likely: &Request<f64>,
        footprint: Option<Footprint>,
        plan: Plan,
    ) -> Option<Colors> {
        let mut lod = ZERO;
        if plan.needs_lod {
            lod = self.lod_range(lane, footprint)[1];
        }
        let mut request = self.request_range(lane, likely, lod)?;
        if let Some(channel) = plan.gathered {
            // Vulkan gathers from the first level, whatever the sampler's bias and range.
            if self.sampling().lod == Lod::Zero {
                request.lod = lod.hull(ZERO);
            }
            return self.unit.gather_range(&request, channel);
        }
        let spread = match footprint {
            Some(footprint) if self.unit.sampler.anisotropy > 1 => footprint.range?.1,
            _ => None,
        };
        self.unit.sample_range(request, spread)
    }

    fn filter(&self, lane: usize, footprint: Option<Footprint>, plan: Plan) -> Answer {
        let mut lod = 0.0;
        if plan.needs_lod {
            lod = self.lod(lane, footprint)[1];
        }
        let request = self.request(lane, lod);
        let color = match plan.gathered {
            Some(channel) => self.unit.gather(&request, channel),
            None => self.unit.sample(&request),
        };
        let range = if plan.wants_range {
            self.filter_range(lane, &request, footprint, plan)
        } else {
            None
        };
        Answer { color, range }
    }

    /// Sets the lanes of `mask` in the four channels, where they have no mark yet.
    pub fn run(&self, mask: Mask, out: &mut [Register]) -> Result<(), Stop> {
        let (unit, sampling) = (&self.unit, self.sampling());
        if sampling.compares && unit.texels.codec.is_integer() {
            return Err(Stop::unsupported("a comparison with a texture of integers"));
        }
        let is_query = self.op == ImageOp::QueryLod;
        let (mut codec, mut select, mut gathered) = (unit.texels.codec, unit.texture.select, None);
        if is_query {
            codec = Codec::new(Packing::Channels(&[32]), Number::Float);
            select = [0, 1, 2, 3];
        } else if sampling.gathers {
            let channels = self.registers.get(self.operands.mask[0]).bits.at(0);
            let chosen = select[channels.trailing_zeros() as usize];
            gathered = (chosen < 4).then_some(chosen.into());
            select = gathered.map_or([chosen; 4], |_| [0, 1, 2, 3]);
        }
        let may_be_exact = is_query || sampling.gathers || unit.sampler.blends_texels != [true; 2];
        let plan = Plan {
            needs_lod: is_query || unit.needs_lod(),
            wants_range: self.is_bounding || may_be_exact,
            gathered,
        };
        let has_gradients = plan.needs_lod && !matches!(sampling.lod, Lod::Level | Lod::Zero);
        let is_shared = sampling.lod != Lod::Gradients;
        let undefined = self.undefined(has_gradients && is_shared);
        let has_own_face = unit.dim == Dim::Cube && self.operands.gradients.is_empty();
        let mut last = None;
        for lane in lanes(mask) {
            let source = if is_shared && !has_own_face {
                lane & !3
            } else {
                lane
            };
            last.take_if(|&mut (known, _)| known != source);
            let footprint = has_gradients.then(|| {
                let new = || (source, self.footprint(source, plan.wants_range));
                last.get_or_insert_with(new).1
            });
            let Answer { color, range } = if is_query {
                self.query(lane, footprint)
            } else {
                self.filter(lane, footprint, plan)
            };
            for (out, &select) in out.iter_mut().zip(&select) {
                match (usize::from(select), &range) {
                    (4, _) => out.set(lane, Datum::exact(0)),
                    (5, _) => out.set(lane, Datum::exact(codec.one().into())),
                    (at, None) => out.set_open(lane, codec.word(color[at])),
                    (at, Some(range)) => {
                        let datum = codec.datum(codec.word(color[at]), Some(range[at]));
                        out.set(lane, datum.bounded_if(self.is_bounding));
                    }
                }
            }
        }
        for channel in out {
            channel.marks.poison |= undefined & mask;
        }
        Ok(())
    }
}
