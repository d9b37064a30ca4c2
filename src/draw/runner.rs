//! Runs wavefronts of one stage on one engine.

use std::collections::VecDeque;
use std::sync::Arc;

use wavestep_emulator::trace::Detail;
use wavestep_emulator::{self as emulator, Entry};
use wavestep_ir::interpreter;
use wavestep_ir::interpreter::stage::{Export, Stage, WaveInputs, WaveOutputs};
use wavestep_ir::shader::{InputLayout, pixel, table};
use wavestep_ir::{Abi, Op};
use wavestep_isa::object;
use wavestep_isa::r600::{AluOp, Opcode, PixelInputs};
use wavestep_isa::si;

use super::bindings::{Bindings, SCRATCH_POINTER};
use super::inputs::{self, Input};
use super::shader::Shader;
use crate::engine::{Execution, interpret};
use crate::explain::{Subject, exports_differ};
use crate::launch::Registers;
use crate::timing::Stopwatch;
use crate::trace::{Recording, Trace};
use crate::{Error, LaunchReport, Options};

/// The cause of a difference is sought in this many batches, whose inputs must all be kept.
const EXPLAINED_BATCHES: usize = 32;

pub(super) struct Runner<'r, 'd> {
    /// Vertex, then fragment.
    pub shaders: &'r [Shader<'d>; 2],
    pub bindings: &'r mut Bindings<'d>,
    pub options: &'r Options,
    pub emulates: bool,
    /// Where the draw is run again to find the cause of a difference: the interpreter's inputs for
    /// each batch, which its pass leaves for the emulator's.
    pub batches: Option<&'r mut VecDeque<Vec<WaveInputs>>>,
    pub stopwatch: Option<&'r Stopwatch>,
    pub report: &'r mut LaunchReport,
}

impl Runner<'_, '_> {
    /// Refuses a shader that needs what the draw, or the `given` inputs before it, do not provide.
    pub fn check(&self, shader: &Shader<'_>, given: usize) -> Result<(), Error> {
        let Some(interface) = shader
            .source
            .as_ref()
            .and_then(|(ir, id)| ir.interface(*id))
        else {
            return Ok(());
        };
        let giver = if shader.is_pixel {
            "the vertex shader does not write"
        } else {
            "`attributes` does not have"
        };
        let outcome = match interface
            .inputs
            .iter()
            .find(|&&location| location as usize >= given)
        {
            Some(location) => Err(Error::invalid(format!(
                "the {} reads location {location}, which {giver}",
                shader.name()
            ))),
            None => self.bindings.check(interface),
        };
        outcome.map_err(|error| error.at(shader.spec.program.1.clone()))
    }

    /// What the first registers hold. The vertex shader has exported this many `parameters`.
    pub fn inputs(&self, shader: &Shader<'_>, parameters: usize) -> Vec<Input> {
        let (chip, info) = (
            self.bindings.chip,
            shader.machine.as_ref().and_then(|it| it.1.as_ref()),
        );
        let source = shader.source.as_ref().filter(|_| !self.emulates);
        let is_r600 = source.map_or(chip.is_r600_family(), |it| it.0.module.abi == Abi::R600);
        if !shader.is_pixel {
            return inputs::of_vertex(
                usize::from(is_r600 && !self.emulates) * self.bindings.draw.attributes.len(),
            );
        } else if is_r600 {
            let recorded = info
                .and_then(|it| it.resources.r600())
                .map(|it| it.inputs)
                .filter(|it| it.recorded);
            let all = PixelInputs {
                count: parameters as u8,
                ..PixelInputs::default()
            };
            return inputs::of_r600_pixel(
                (!AluOp::InterpXy.exists_on(chip)).then(|| recorded.unwrap_or(all)),
            );
        }
        let layout =
            source.and_then(|(ir, id)| InputLayout::of(&ir.module, &ir.module.functions[*id]));
        inputs::of_si_pixel(match (layout, info.and_then(|it| it.shader)) {
            (Some(layout), _) => layout.pixel_registers(),
            (_, Some(si::Shader::Pixel { enabled, allocated })) => [enabled, allocated],
            _ => [shader.spec.inputs.unwrap_or(1 << pixel::PERSPECTIVE); 2],
        })
    }

    /// Whether the interpreter must run the uncovered pixels of a quad.
    pub fn needs_quads(&self, shader: &Shader<'_>) -> bool {
        let functions = shader
            .source
            .iter()
            .flat_map(|it| it.0.module.functions.values());
        let mut insts = functions.flat_map(|it| it.values.values());
        insts.any(|inst| matches!(inst.op, Op::Intrinsic(intrinsic) if intrinsic.reads_quad()))
    }

    /// The table's address, in the first `inreg` argument, and whatever `registers` adds.
    fn user_sgprs(&self, shader: &Shader<'_>, registers: &Registers) -> Vec<u32> {
        let machine = shader.machine.as_ref();
        let is_mesa = match &shader.source {
            Some((ir, _)) => ir.module.abi == Abi::Mesa,
            None => {
                machine.is_some_and(|it| it.1.is_some() && it.0.abi() == Some(object::Abi::Mesa3d))
            }
        };
        let mut sgprs = if is_mesa {
            vec![SCRATCH_POINTER, 0, table::ADDRESS]
        } else {
            vec![table::ADDRESS]
        };
        let declared =
            shader
                .source
                .as_ref()
                .zip(shader.function())
                .and_then(|((ir, _), function)| {
                    let has_mask = shader.is_pixel && function.params.iter().any(|it| it.in_reg);
                    Some(
                        InputLayout::of(&ir.module, function)?
                            .sgprs
                            .saturating_sub(has_mask.into()),
                    )
                });
        let recorded = machine
            .and_then(|it| it.1.as_ref()?.resources.si())
            .map(|it| it.0.user_sgpr_count);
        sgprs.resize(
            declared
                .or(recorded.filter(|&it| it > 0))
                .map_or(sgprs.len(), |it| it as usize),
            0,
        );
        registers.set_user_sgprs(&mut sgprs, &self.bindings.table);
        sgprs
    }

    /// Gives what each wavefront exports, unless one is stopped. `subject` names a lane of one of them.
    pub fn run(
        &mut self,
        shader: &Shader<'_>,
        waves: Vec<WaveInputs>,
        subject: &dyn Fn(usize, usize) -> Option<String>,
    ) -> Result<Option<Vec<WaveOutputs>>, Error> {
        let none = Registers::empty(shader.spec.program.1.clone());
        let registers = shader.spec.registers.as_ref().unwrap_or(&none);
        let sgprs = self.user_sgprs(shader, registers);
        match &mut self.batches {
            Some(batches) if self.emulates => {
                let Some(reference) = batches.pop_front() else {
                    return Ok(None);
                };
                return self.explain(shader, (registers, &sgprs), [reference, waves]);
            }
            Some(batches) if batches.len() == EXPLAINED_BATCHES => return Ok(None),
            Some(batches) => batches.push_back(waves.clone()),
            None => {}
        }
        let (execution, outputs) = match self.emulates {
            true => self.emulate(
                shader,
                (registers, &sgprs),
                waves,
                self.options.trace.as_ref(),
            )?,
            false => {
                let (execution, report) = self.interpret(shader, sgprs, waves, 0..0)?;
                (execution, report.outputs)
            }
        };
        self.report.instructions += execution.instructions;
        for mut finding in execution.findings {
            let lane = finding.lane.unwrap_or(0) as usize;
            let subject = finding.wave.and_then(|wave| subject(wave as usize, lane));
            let note = format!(
                "in the {}{}",
                shader.name(),
                subject.map_or(String::new(), |it| format!(", for {it}"))
            );
            finding.diagnostic.notes.push(note);
            let place = |it: &crate::Finding| {
                (
                    it.kind,
                    it.pc,
                    it.diagnostic.place.as_ref().map(ToString::to_string),
                )
            };
            if !self
                .report
                .findings
                .iter()
                .any(|known| place(known) == place(&finding))
                || !execution.completed
            {
                self.report.findings.push(finding);
            }
        }
        Ok(execution.completed.then_some(outputs))
    }

    /// Runs both engines, and stops with the cause if they differ.
    fn explain(
        &mut self,
        shader: &Shader<'_>,
        (registers, sgprs): (&Registers, &[u32]),
        [reference, waves]: [Vec<WaveInputs>; 2],
    ) -> Result<Option<Vec<WaveOutputs>>, Error> {
        let expected = self
            .interpret(shader, sgprs.to_vec(), reference.clone(), 0..0)?
            .1
            .outputs;
        let (execution, actual) = self.emulate(shader, (registers, sgprs), waves.clone(), None)?;
        let stop = execution
            .findings
            .last()
            .filter(|_| !execution.completed)
            .and_then(|it| it.wave);
        let mut pairs = (0..).zip(expected.iter().zip(&actual));
        let Some(wave) = stop.or_else(|| Some(pairs.find(|(_, it)| exports_differ(it.0, it.1))?.0))
        else {
            return Ok(Some(expected));
        };
        let (recording, outcome) = Recording::of(wave, Detail::Instructions, |mut trace| {
            trace.follows_vertices = !shader.is_pixel;
            self.emulate(shader, (registers, sgprs), waves.clone(), Some(&trace))
        });
        outcome?;
        let samples = self
            .interpret(shader, sgprs.to_vec(), reference, wave..wave + 1)?
            .1
            .samples;
        if let (Some((ir, _)), Some((machine, _))) = (&shader.source, &shader.machine)
            && let [kernel] = machine.lines().kernels()
        {
            let (recording, lines) = (&recording, machine.lines());
            let subject = Subject {
                recording,
                kernel,
                lines,
                ir,
            };
            let cause = subject.first_wrong_step(&samples.unwrap_or_default(), self.bindings.chip);
            self.report.findings.extend(cause);
        }
        Ok(None)
    }

    fn interpret(
        &mut self,
        shader: &Shader<'_>,
        sgprs: Vec<u32>,
        waves: Vec<WaveInputs>,
        sampled: std::ops::Range<u64>,
    ) -> Result<(Execution, interpreter::Report), Error> {
        let (ir, id) = shader
            .source
            .as_ref()
            .expect("a shader that is interpreted has its source");
        let mut dispatch =
            interpreter::Dispatch::new(*id, [64 * waves.len() as u32, 1, 1], [64, 1, 1]);
        let Stage {
            textures, samplers, ..
        } = &self.bindings.stage;
        let (textures, samplers) = (textures.clone(), samplers.clone());
        (dispatch.sgprs, dispatch.stage) = (
            sgprs,
            Some(Arc::new(Stage {
                waves,
                textures,
                samplers,
            })),
        );
        let (execution, marks) = interpret(
            ir,
            &dispatch,
            self.bindings.regions(),
            self.options,
            sampled,
        )?;
        Ok((execution, marks.report))
    }

    fn emulate(
        &mut self,
        shader: &Shader<'_>,
        (registers, sgprs): (&Registers, &[u32]),
        waves: Vec<WaveInputs>,
        trace: Option<&Trace>,
    ) -> Result<(Execution, Vec<WaveOutputs>), Error> {
        let (machine, info) = shader
            .machine
            .as_ref()
            .expect("a shader that is emulated has its binary");
        let mut entry = registers.shader_entry(
            self.bindings.chip,
            info.as_ref(),
            shader.function(),
            (sgprs, 1),
        )?;
        if let Entry::Shader(state) = &mut entry {
            self.bindings.complete(state);
            let given = shader.spec.fetch_shader.clone();
            state.fetch_shader =
                given.map_or_else(|| self.bindings.fetch_shader(state.resources.gprs), Ok)?;
        }
        let waves = waves.into_iter().map(
            |WaveInputs {
                 live, rows, quads, ..
             }| emulator::WaveInputs { live, rows, quads },
        );
        let mut dispatch = emulator::Dispatch::of_stage(entry, waves.collect());
        dispatch.function = info.as_ref().map(|it| it.name.clone());
        let trace = trace.filter(|it| it.follows_vertices != shader.is_pixel);
        let timer = self.stopwatch.map(|it| it.timer(shader.is_pixel.into()));
        let (execution, outputs) = machine.dispatch(
            &dispatch,
            self.bindings.regions(),
            self.options,
            (trace, timer),
        )?;
        let export = |emulator::Export {
                          target,
                          channel,
                          lanes,
                          values,
                      }| Export {
            target,
            channel,
            lanes,
            values,
            open: 0,
            undefined: 0,
        };
        let outputs = outputs.into_iter().map(|it| WaveOutputs {
            live: it.valid,
            exports: it.exports.into_iter().map(export).collect(),
            uncertain: 0,
        });
        Ok((execution, outputs.collect()))
    }
}
