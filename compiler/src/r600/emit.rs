//! Turns the laid-out lines into real instructions, and encodes them.

use wavestep_ir::{CallingConvention, Location};
use wavestep_isa::Chip;
use wavestep_isa::object::RelocationKind;
use wavestep_isa::r600::{
    self as isa, AluClause, Cf, Channel, Control, ControlOp, Export, ExportOp, Fetch, FetchClause,
    Format, Gpr, Kcache, KcacheMode, MemoryRead, MemoryReadOp, MemoryWrite, MemoryWriteOp,
    Placement, ProgramBuilder, Rat, RatOp, RatPath, Select, TextureFetch, VertexFetch, VertexOp,
};

use super::allocate::Allocated;
use super::colour::Colouring;
use super::control::Line;
use super::group::{Dest, Group, KCACHE_SET, Literals, channel};
use super::machine::{Cell, Def, Inst, Op, Operand, Resource, Source, Temp, Texture, Window};
use crate::error::{CompileError, Result};
use crate::object::{Binary, Reference, Symbol};
use crate::{CodeOrigin, Marks, ResultPlace};

pub fn emit(
    lines: &[Line],
    allocated: &Allocated,
    convention: CallingConvention,
    chip: Chip,
) -> Result<Binary> {
    let is_wait = |line: &Line| matches!(line, Line::Control(ControlOp::WaitAck, ..));
    let mut emitter = Emitter {
        chip,
        colouring: &allocated.colouring,
        has_waits: lines.iter().any(is_wait),
        has_helpers: convention == CallingConvention::Pixel,
        literals: Vec::new(),
    };
    let mut builder = ProgramBuilder::new(chip);
    let labels: Vec<_> = (0..=lines.len()).map(|_| builder.label()).collect();
    for (line, &label) in lines.iter().zip(&labels) {
        builder.place(label);
        match *line {
            Line::Alu(op, groups) => {
                let clause = AluClause {
                    kcache: locks(groups, &allocated.kernel.windows),
                    ..AluClause::new(op)
                };
                let groups = groups.iter().map(|group| emitter.group(group));
                builder.alu(clause, groups.collect::<Result<_>>()?)
            }
            Line::Fetch(insts) => {
                let mut fetches = Vec::new();
                for inst in insts {
                    fetches.extend(emitter.setters(inst));
                    fetches.push(emitter.fetch(inst)?);
                }
                builder.fetch(FetchClause::new(insts[0].op.fetch_clause(chip)), fetches)
            }
            Line::Write(inst) => builder.push(emitter.write(inst)?),
            Line::Control(op, pop_count, target) => {
                let control = Control {
                    pop_count,
                    ..Control::new(op)
                };
                match target {
                    Some(target) => builder.branch(control, labels[target]),
                    None => builder.push(control),
                }
            }
        };
    }
    builder.place(labels[lines.len()]);
    builder.push(Control::end(chip));
    let program = builder.finish().map_err(CompileError::internal)?;
    let mut binary = emitter.annotate(lines, &program.placements);
    binary.words = program.words;
    Ok(binary)
}

/// The kcache sets that reach the arguments or uniforms which `groups` read.
fn locks(groups: &[Group], windows: &[Window]) -> [Kcache; 4] {
    let mut locks = [Kcache::default(); 4];
    for source in groups
        .iter()
        .flat_map(Group::slots)
        .flat_map(|slot| &slot.sources)
    {
        if let Operand::Argument(word) = source.operand {
            let set = usize::from(word / 4 / KCACHE_SET);
            locks[set] = Kcache::new(windows[set].buffer, windows[set].line, KcacheMode::Two);
        }
    }
    locks
}

struct Emitter<'a> {
    chip: Chip,
    colouring: &'a Colouring,
    /// Writes ask for an acknowledgement only if something waits for one.
    has_waits: bool,
    /// Whether an active lane may have no pixel.
    has_helpers: bool,
    /// Those of each group so far.
    literals: Vec<Literals>,
}

impl Emitter<'_> {
    fn cell(&self, temp: Temp) -> Cell {
        self.colouring.cells[temp].expect("every temporary that is touched is coloured")
    }

    fn register(&self, source: Source) -> Option<(u8, Channel)> {
        let cell = self.cell(source.temp()?);
        Some((cell.row as u8, channel(cell.channel)))
    }

    fn group(&mut self, group: &Group) -> Result<isa::Group> {
        let realized = group.realize(self.chip, |temp| self.cell(temp));
        let (real, literals) =
            realized.ok_or_else(|| CompileError::internal("a group cannot be read"))?;
        self.literals.push(literals);
        Ok(real)
    }

    /// The register that holds `sources`, and where each is in it.
    fn gathered(&self, sources: &[Source], missing: Select) -> (u8, [Select; 4]) {
        let (mut gpr, mut swizzle) = (0, [missing; 4]);
        for (select, &source) in swizzle.iter_mut().zip(sources) {
            if let Some((own, channel)) = self.register(source) {
                (gpr, *select) = (own, Select::XYZW[channel.index()]);
            }
        }
        (gpr, swizzle)
    }

    fn texture(
        &self,
        texture: Texture,
        sources: &[Source],
        dst: u8,
        dst_swizzle: [Select; 4],
    ) -> Fetch {
        let (src, src_swizzle) = self.gathered(sources, Select::Zero);
        Fetch::Texture(TextureFetch {
            dst_swizzle,
            src_swizzle,
            modifier: texture.modifier,
            offsets: texture.offsets,
            resource: texture.resource,
            sampler: texture.sampler,
            normalized: texture.normalized,
            ..TextureFetch::new(texture.op, dst, src)
        })
    }

    /// The fetches that set the gradients or the offsets of `inst`.
    fn setters(&self, inst: &Inst) -> Vec<Fetch> {
        let Op::Texture(texture) = inst.op else {
            return Vec::new();
        };
        let set = |(&op, sources)| {
            let setter = Texture {
                op,
                modifier: 0,
                ..texture
            };
            self.texture(setter, sources, 0, [Select::Mask; 4])
        };
        let registers = inst.sources.chunks(4).skip(1);
        texture.setters().iter().zip(registers).map(set).collect()
    }

    fn fetch(&self, inst: &Inst) -> Result<Fetch> {
        let (mut dst, mut dst_swizzle) = (0, [Select::Mask; 4]);
        for (def, select) in inst.defs.iter().zip(Select::XYZW) {
            if let Some(cell) = def.map(|def| self.cell(def.temp)) {
                (dst, dst_swizzle[usize::from(cell.channel)]) = (cell.row as u8, select);
            }
        }
        let index = self.register(inst.sources[0]);
        match (inst.op, index) {
            (Op::Texture(texture), _) => Ok(self.texture(texture, &inst.sources, dst, dst_swizzle)),
            (Op::ReadScratch(rows), _) => Ok(Fetch::Memory(MemoryRead {
                dst_swizzle,
                array_size: (rows.last - rows.first) as u16,
                ..MemoryRead::new(MemoryReadOp::Scratch, rows.first as u16, dst, index)
            })),
            (
                Op::Fetch {
                    resource,
                    bytes,
                    offset,
                },
                Some((src, src_channel)),
            ) if let Some(mut load) = VertexFetch::load(bytes, self.chip) => {
                let buffer = match resource {
                    Resource::Buffers => 1,
                    Resource::Tables => 2,
                    Resource::Arguments => 3,
                    Resource::Returns => 160,
                    Resource::Slot(slot) => slot,
                    Resource::Texels(slot) => {
                        load.use_const_fields = true;
                        load.format = Format::default();
                        slot
                    }
                    Resource::Length(slot) => {
                        load.op = VertexOp::GetBufferResinfo;
                        slot
                    }
                };
                let (dst, src) = (Gpr::new(dst), Gpr::new(src));
                Ok(Fetch::Vertex(VertexFetch {
                    dst,
                    dst_swizzle,
                    src,
                    src_channel,
                    buffer,
                    offset,
                    ..load
                }))
            }
            _ => Err(CompileError::internal(format_args!("`{inst}` is no fetch"))),
        }
    }

    fn write(&self, inst: &Inst) -> Result<Cf> {
        let data = inst.sources[1..5]
            .iter()
            .filter_map(|&source| self.register(source));
        let (gpr, mask) = data.fold((0, 0), |(_, mask), (gpr, at)| (gpr, mask | 1 << at.index()));
        let index = self.register(inst.sources[0]).map(|index| index.0);
        let mut write: Cf = match (inst.op, index) {
            (
                Op::Export {
                    kind,
                    base,
                    is_last,
                },
                _,
            ) => {
                let op = if is_last {
                    ExportOp::ExportDone
                } else {
                    ExportOp::Export
                };
                let (gpr, swizzle) = self.gathered(&inst.sources[1..], Select::Mask);
                return Ok(Export {
                    swizzle,
                    ..Export::new(op, kind, base, gpr)
                }
                .into());
            }
            (Op::WriteScratch(rows), _) => {
                let mut write =
                    MemoryWrite::new(MemoryWriteOp::Scratch, rows.first as u16, gpr, mask, index);
                write.access.array_size = (rows.last - rows.first) as u16;
                write.access.acknowledge = self.has_waits;
                write.into()
            }
            (Op::Rat { op, id }, Some(index)) => {
                let mut write = match op {
                    RatOp::StoreRaw | RatOp::StoreDword => {
                        Rat::new(RatPath::Cacheless, op, gpr, mask, index)
                    }
                    _ => Rat::new(RatPath::Cached, op, gpr, 0xf, index),
                };
                write.id = id;
                write.flags.valid_pixel_mode = self.has_helpers;
                write.access.acknowledge = self.has_waits;
                write.into()
            }
            _ => return Err(CompileError::internal(format_args!("`{inst}` is no write"))),
        };
        write.flags_mut().mark = self.has_waits && self.chip.r600().runs_kernels;
        Ok(write)
    }

    /// The relocations, and the table from addresses to the IR.
    fn annotate(&self, lines: &[Line], placements: &[Placement]) -> Binary {
        let (mut binary, mut literals) = (Binary::default(), self.literals.iter());
        let mut note = |pc: u32, location: Option<Location>, results: Vec<_>, marks| {
            if location.is_some() || !results.is_empty() || marks != Marks::default() {
                binary.origins.push(CodeOrigin {
                    pc: pc.into(),
                    location,
                    results,
                    marks,
                });
            }
        };
        let in_register = |def: &Def| {
            let (gpr, channel) = self.register(def.temp.into())?;
            Some((ResultPlace::Gpr { gpr, channel }, def.origin?))
        };
        for (line, placement) in lines.iter().zip(placements) {
            match *line {
                Line::Alu(_, groups) => {
                    for (group, &start) in groups.iter().zip(&placement.clause) {
                        let mut addresses = (start..).step_by(8);
                        for (slot, pc) in group.slots().zip(&mut addresses) {
                            let result = match slot.dest {
                                Dest::Temp(def) => in_register(&def),
                                Dest::Forwarded(def) => {
                                    def.origin.map(|it| (ResultPlace::Forwarded, it))
                                }
                                _ => None,
                            };
                            note(pc, slot.location, Vec::from_iter(result), slot.marks);
                        }
                        let offsets = (addresses.next().unwrap_or(start)..).step_by(4);
                        for (literal, offset) in literals.next().into_iter().flatten().zip(offsets)
                        {
                            if let Operand::Address(global) = *literal {
                                let (symbol, kind) =
                                    (Symbol::Global(global), RelocationKind::Abs32);
                                binary.references.push((
                                    offset.into(),
                                    Reference {
                                        symbol,
                                        kind,
                                        addend: 0,
                                    },
                                ));
                            }
                        }
                    }
                }
                Line::Fetch(insts) => {
                    let mut addresses = placement.clause.iter();
                    for inst in insts {
                        let pc = addresses
                            .nth(inst.op.fetches() - 1)
                            .copied()
                            .unwrap_or_default();
                        note(
                            pc,
                            inst.location,
                            inst.defs.iter().flatten().filter_map(in_register).collect(),
                            inst.marks,
                        );
                    }
                }
                Line::Write(inst) => note(placement.offset, inst.location, Vec::new(), inst.marks),
                Line::Control(..) => {}
            }
        }
        binary.origins.sort_by_key(|origin| origin.pc);
        binary
    }
}
