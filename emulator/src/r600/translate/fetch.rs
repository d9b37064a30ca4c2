//! Fetch clauses, and vertex fetches, which are also how a kernel loads.

use smallvec::{SmallVec, smallvec};
use wavestep_isa::r600::{
    BufferIndex, Channel, DataFormat, Fetch, FetchClause, Format, Gpr, Select, VertexFetch,
    VertexOp,
};

use super::formats::Layout;
use super::load::{Load, unbound};
use super::{Translation, Translator, UNDEFINED, Unsupported, illegal_clause};
use crate::exec::lanes::{Lanes, each_lane};
use crate::exec::problem::Problem;
use crate::exec::rows::{Input, Row};
use crate::memory::transfer::{Action, Element, Transfer};
use crate::r600::effect::Effect;
use crate::r600::lower::Meaning;
use crate::r600::node::{Instruction, Site};
use crate::r600::setup::{GLOBAL_RESOURCE, Resource};
use crate::r600::wave::{Mask, Target};
use crate::{FindingKind, GprChannel, texel};

impl Translator<'_> {
    pub(super) fn fetch_clause(&mut self, clause: &FetchClause) -> Translation {
        let chip = self.variant.chip;
        let broken =
            |error| illegal_clause(format!("cannot run: {error}; move or split the clause"));
        clause.check(chip).map_err(broken)?;
        let (start, words) = self.clause_words(clause.address, 2 * usize::from(clause.count))?;
        let mut earlier = Vec::new();
        for (words, offset) in words
            .chunks(Fetch::WORDS)
            .zip((start..).step_by(4 * Fetch::WORDS))
        {
            self.issue();
            self.site = Site::new(Instruction::Unknown, offset);
            let fetch = Fetch::decode(words, chip).map_err(|error| {
                Problem::new(
                    FindingKind::IllegalInstruction,
                    format!("is no fetch: {error}"),
                )
            })?;
            self.begin(&Site::new(Instruction::Fetch(fetch), offset));
            self.piece.issues.push(vec![self.site.clone()]);
            clause.check_holds(&fetch, chip).map_err(broken)?;
            let (index, dst, swizzle) = match &fetch {
                Fetch::Vertex(it) => (Some((it.src, it.src_channel)), it.dst, it.dst_swizzle),
                Fetch::Memory(it) => (
                    it.indexed.then_some((it.src, it.src_channel)),
                    it.dst,
                    it.dst_swizzle,
                ),
                Fetch::Texture(it) => {
                    for channel in it.src_swizzle.iter().filter_map(|select| select.channel()) {
                        self.check_independent((it.src, channel), &earlier);
                    }
                    (None, it.dst, it.dst_swizzle)
                }
                Fetch::Gds(it) => (None, Gpr::new(it.dst), it.dst_swizzle),
            };
            if let Some(index) = index {
                self.check_independent(index, &earlier);
            }
            match &fetch {
                Fetch::Vertex(fetch) if self.in_fetch_shader => self.attribute_fetch(fetch)?,
                Fetch::Vertex(fetch) => self.vertex_fetch(fetch)?,
                Fetch::Memory(read) => self.scratch_fetch(read)?,
                Fetch::Texture(fetch) => self.texture_fetch(fetch)?,
                Fetch::Gds(operation) => self.gds(operation)?,
            }
            earlier.push((dst, swizzle, self.site.clone()));
        }
        Ok(())
    }

    /// A clause's fetches are all under way at once, so none can take its address from another.
    fn check_independent(
        &mut self,
        (gpr, channel): (Gpr, Channel),
        earlier: &[(Gpr, [Select; 4], Site)],
    ) {
        let writes = |(dst, swizzle, _): &&(Gpr, [Select; 4], Site)| {
            *dst == gpr && swizzle[channel.index()] != Select::Mask
        };
        if let Some((.., site)) = earlier.iter().rfind(writes) {
            let register = GprChannel::new(gpr.index, channel);
            let predicate = format!(
                "takes its address from {register}, which {site} may not have written yet; \
                 start a new clause before it"
            );
            let problem = Problem::new(FindingKind::MissingWait, predicate);
            self.report(problem.register(register).earlier(site.offset));
        }
    }

    /// One fetch shader serves many vertex shaders, so it may load an attribute for which this one
    /// has no register. That write is dropped, as one is whose index strays.
    fn attribute_fetch(&mut self, fetch: &VertexFetch) -> Translation {
        if fetch.dst.index >= self.variant.gprs {
            return Ok(());
        }
        let first = self.variant.fetch_shader_resources;
        let buffer = fetch.buffer.saturating_add(first);
        self.vertex_fetch(&VertexFetch { buffer, ..*fetch })
    }

    fn vertex_fetch(&mut self, fetch: &VertexFetch) -> Translation {
        if fetch.op == VertexOp::GetBufferResinfo && !fetch.alt_const {
            return self.buffer_size(fetch);
        } else if fetch.op != VertexOp::Fetch || fetch.alt_const {
            return Err(
                Unsupported("it needs a table of semantics, or another stage's resources").into(),
            );
        } else if fetch.structured != 0 || fetch.to_lds {
            return Err(UNDEFINED.into());
        } else if fetch.use_const_fields {
            return self.formatted_fetch(fetch);
        }
        let layout = Layout::new(fetch.format)?;
        let parts = layout.parts(fetch.dst_swizzle);
        let dwords = parts.iter().map(|(element, _)| element.dwords()).sum();
        let loaded: SmallVec<[Row; 4]> = (0..dwords).map(|_| self.temporary()).collect();
        let index = self.read_gpr(fetch.src, fetch.src_channel)?;
        let signed = layout.is_signed();
        let is_global = self.variant.has_global_resource
            && (usize::from(fetch.buffer), fetch.buffer_index)
                == (GLOBAL_RESOURCE, BufferIndex::None);
        let meaning = (is_global && !fetch.no_stride && parts.len() == 1).then(|| Meaning::Fetch {
            index,
            offset: fetch.offset.into(),
            bytes: parts[0].0.bytes,
            signed,
            results: loaded.clone(),
        });
        let load = Load {
            transfer: Transfer::new(Action::Load { signed }, &[]),
            offset: fetch.offset.into(),
            has_stride: !fetch.no_stride,
            fetch_type: fetch.fetch_type,
            parts,
        };
        let rows = loaded.clone();
        let (buffer, buffer_index) = (fetch.buffer, fetch.buffer_index);
        self.declare_address(&Input::Row(index), Mask::Active);
        self.vectorized(
            #[inline(always)]
            move |wave, context| {
                let number = wave.indexed(buffer, buffer_index);
                let warning = load.run(number, index, wave, context)?;
                for (&row, result) in rows.iter().zip(&mut wave.results) {
                    wave.rows.replace(row, result);
                }
                warning
            },
        );
        meaning.into_iter().for_each(|it| self.means(it));
        self.declare(Effect::Memory {
            data: SmallVec::new(),
            results: loaded.clone(),
        });
        self.deliver(&layout, &loaded, fetch.dst, fetch.dst_swizzle)
    }

    /// With `USE_CONST_FIELDS`, the format and the selects are the resource's.
    fn formatted_fetch(&mut self, fetch: &VertexFetch) -> Translation {
        let index = self.read_gpr(fetch.src, fetch.src_channel)?;
        self.declare_address(&Input::Row(index), Mask::Active);
        let fetch = *fetch;
        self.add(Box::new(move |wave, context| {
            let number = wave.indexed(fetch.buffer, fetch.buffer_index);
            let mut formats = wave.bound.fetch_formats.iter();
            let &(_, texels, select) = (formats.rfind(|it| u32::from(it.0) == number)).ok_or(
                Unsupported("it takes its format from the resource, which has none"),
            )?;
            let load = Load {
                transfer: Transfer::new(Action::Load { signed: false }, &[]),
                offset: fetch.offset.into(),
                has_stride: !fetch.no_stride,
                fetch_type: fetch.fetch_type,
                parts: smallvec![(Element::whole(texels.bytes()), 0)],
            };
            let warning = load.run(number, index, wave, context)?;
            let one = texel::one(texels);
            for lane in each_lane(wave.masks[Mask::Active]) {
                let channels = texel::unpack(texels, wave.results.each_ref().map(|it| it[lane]));
                let channels = texel::select(channels, select, one);
                for (result, select) in wave.results.iter_mut().zip(fetch.dst_swizzle) {
                    result[lane] = match select.channel() {
                        Some(channel) => channels[channel.index()],
                        None => one * u32::from(select == Select::One),
                    };
                }
            }
            warning
        }));
        let in_place = |at: usize| match fetch.dst_swizzle[at] {
            Select::Mask => Select::Mask,
            _ => Select::XYZW[at],
        };
        self.deliver_results(fetch.dst, std::array::from_fn(in_place))
    }

    /// `GET_BUFFER_RESINFO` counts a resource's elements.
    fn buffer_size(&mut self, fetch: &VertexFetch) -> Translation {
        let (buffer, buffer_index) = (fetch.buffer, fetch.buffer_index);
        let count = self.state(move |wave| {
            let number = wave.indexed(buffer, buffer_index);
            let mut counts = wave.bound.element_counts.iter();
            if let Some(&(_, count)) = counts.rfind(|it| u32::from(it.0) == number) {
                return Ok(Lanes::splat(count));
            }
            Ok(Lanes::splat(
                match wave.bound.resources.get(number as usize) {
                    Some(Resource::Buffer(it)) => it.bytes / it.stride.max(1),
                    Some(Resource::Window(it)) => {
                        (it.end - it.start).try_into().unwrap_or(u32::MAX)
                    }
                    _ => return Err(unbound(number)),
                },
            ))
        });
        let count = self.in_row(count);
        let layout = Layout::new(Format::integer(DataFormat::Bits32))?;
        self.deliver(&layout, &[count], fetch.dst, fetch.dst_swizzle)
    }

    /// Converts the `loaded` dwords, and writes the channels of `dst`.
    pub(super) fn deliver(
        &mut self,
        layout: &Layout,
        loaded: &[Row],
        dst: Gpr,
        swizzle: [Select; 4],
    ) -> Translation {
        for (position, (&channel, select)) in Channel::ALL.iter().zip(swizzle).enumerate() {
            let component = select.channel().map(Channel::index);
            let value = match (select, component.filter(|&it| it < layout.components())) {
                (Select::Mask, _) => continue,
                (Select::One | Select::W, None) => self.constants.input(layout.one()),
                (_, None) => self.constants.input(0),
                (_, Some(component)) if layout.is_plain() => Input::Row(loaded[component]),
                (_, Some(component)) => {
                    let (layout, row) = (layout.clone(), self.temporary());
                    let sources: Vec<_> = loaded.iter().copied().map(Input::Row).collect();
                    let decode = move |dwords: &[u32]| layout.decode(dwords)[component];
                    self.combine(&sources, Target::whole(row), Box::new(decode));
                    Input::Row(row)
                }
            };
            let row = match value {
                Input::Row(row) if !swizzle[position + 1..].contains(&select) => row,
                value => {
                    let row = self.temporary();
                    self.copy(value, Target::whole(row));
                    row
                }
            };
            self.write_gpr(row, dst, channel)?;
        }
        Ok(())
    }
}
