//! Runs wavefronts of one stage on one engine.

use std::sync::Arc;

use wavestep_emulator::timing::Timer;
use wavestep_emulator::{self as emulator, Entry, UndefinedResults};
use wavestep_interpreter as interpreter;
use wavestep_interpreter::stage::{Export, Stage, WaveInputs, WaveOutputs};
use wavestep_ir::shader::{InputLayout, pixel, table, target};
use wavestep_ir::{Abi, Op};
use wavestep_isa::object;
use wavestep_isa::r600::{AluOp, Opcode, PixelInputs};
use wavestep_isa::si;

use super::batch::Batch;
use super::bindings::{Bindings, SCRATCH_POINTER};
use super::inputs::{self, Input};
use super::shader::Shader;
use crate::engine::{Execution, interpret};
use crate::judge::{Reference, Undefined, has_never_written};
use crate::launch::Registers;
use crate::timing::Stopwatch;
use crate::trace::Trace;
use crate::{Engine, Error, Finding, LaunchReport, Options};

pub(super) struct Runner<'r, 'd> {
    /// Vertex, then fragment.
    pub shaders: &'r [Shader<'d>; 2],
    pub bindings: &'r mut Bindings<'d>,
    pub options: &'r Options,
    /// What [`Self::run`] uses.
    pub engine: Engine,
    pub stopwatch: Option<&'r Stopwatch>,
    pub report: &'r mut LaunchReport,
    /// How many parameters the interpreter has seen the vertex shader export.
    pub source_parameters: usize,
    /// The first wrong step, once it is found.
    pub cause: Option<Finding>,
}

impl Runner<'_, '_> {
    /// Refuses a shader that needs what the draw, or the `given` inputs before it, do not provide.
    pub fn check(&self, shader: &Shader<'_>, given: usize) -> Result<(), Error> {
        let Some(interface) = shader.interface() else {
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
    fn inputs(&self, shader: &Shader<'_>, parameters: usize, engine: Engine) -> Vec<Input> {
        let (chip, info) = (
            self.bindings.chip,
            shader.machine.as_deref().and_then(|it| it.1.as_ref()),
        );
        let source = shader
            .source
            .as_deref()
            .filter(|_| engine == Engine::Interpreter);
        let is_r600 = source.map_or(chip.is_r600_family(), |it| it.0.module.abi == Abi::R600);
        if !shader.is_pixel {
            return inputs::of_vertex(
                usize::from(is_r600 && source.is_some()) * self.bindings.draw.attributes.len(),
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
    fn needs_quads(&self, shader: &Shader<'_>) -> bool {
        let functions = shader
            .source
            .iter()
            .flat_map(|it| it.0.module.functions.values());
        let mut insts = functions.flat_map(|it| it.values.values());
        insts.any(|inst| matches!(inst.op, Op::Intrinsic(intrinsic) if intrinsic.reads_quad()))
    }

    /// The table's address, in the first `inreg` argument, and whatever `registers` adds.
    fn user_sgprs(&self, shader: &Shader<'_>) -> Vec<u32> {
        let machine = shader.machine.as_deref();
        let is_mesa = match shader.source.as_deref() {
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
                .as_deref()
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
        if let Some(registers) = &shader.spec.registers {
            registers.set_user_sgprs(&mut sgprs, &self.bindings.table);
        }
        sgprs
    }

    pub fn waves(&self, batch: &Batch<'_>, engine: Engine) -> Vec<WaveInputs> {
        let shader = &self.shaders[batch.stage()];
        let inputs = self.inputs(shader, batch.parameters(), engine);
        let needs_quads = engine == Engine::Interpreter && self.needs_quads(shader);
        batch.waves(&inputs, needs_quads, self.bindings)
    }

    /// Gives what each wavefront exports, unless one is stopped.
    pub fn run(&mut self, batch: &Batch<'_>) -> Result<Option<Vec<WaveOutputs>>, Error> {
        let reference = Reference::first(self.options);
        let interpret = |runner: &mut Self| {
            runner.interpret(
                batch,
                runner.waves(batch, Engine::Interpreter),
                reference,
                0..0,
            )
        };
        if self.engine == Engine::Interpreter {
            let (execution, report) = interpret(self)?;
            return Ok(self.record(batch, execution).then_some(report.outputs));
        }
        let (mut execution, outputs) = self.emulate_observed(batch, None)?;
        // The source says whether it defines the result that a never-written value has reached.
        if has_never_written(&execution.findings) && self.shaders[batch.stage()].source.is_some() {
            let (meaning, report) = interpret(self)?;
            if meaning.completed {
                let undefined = Some(Undefined::of(&report));
                execution.findings = self.emulate(batch, (None, None), undefined)?.0.findings;
            }
        }
        Ok(self.record(batch, execution).then_some(outputs))
    }

    /// Adds to the report what is new in an execution, and says whether it ran to its end.
    pub fn record(&mut self, batch: &Batch<'_>, execution: Execution) -> bool {
        self.report.instructions += execution.instructions;
        let site = |it: &Finding| {
            (
                it.kind,
                it.pc,
                it.diagnostic.place.as_ref().map(|it| it.span()),
            )
        };
        for mut finding in execution.findings {
            let lane = finding.lane.unwrap_or(0) as usize;
            let item = (finding.wave).and_then(|wave| batch.item(wave as usize, lane));
            let item = item.map_or(String::new(), |it| format!(", for {it}"));
            let stage = self.shaders[batch.stage()].name();
            (finding.diagnostic.notes).push(format!("in the {stage}{item}"));
            let is_known = self
                .report
                .findings
                .iter()
                .any(|it| site(it) == site(&finding));
            if !is_known || !execution.completed {
                self.report.findings.push(finding);
            }
        }
        execution.completed
    }

    pub fn interpret(
        &mut self,
        batch: &Batch<'_>,
        waves: Vec<WaveInputs>,
        reference: Reference,
        sampled: std::ops::Range<u64>,
    ) -> Result<(Execution, interpreter::Report), Error> {
        let shader = &self.shaders[batch.stage()];
        let (ir, id) =
            (shader.source.as_deref()).expect("a shader that is interpreted has its source");
        let mut dispatch =
            interpreter::Dispatch::new(*id, [64 * waves.len() as u32, 1, 1], [64, 1, 1]);
        dispatch.sgprs = self.user_sgprs(shader);
        dispatch.stage = Some(Arc::new(Stage {
            waves,
            textures: self.bindings.stage.textures.clone(),
            samplers: self.bindings.stage.samplers.clone(),
        }));
        let regions = self.bindings.regions();
        let (execution, marks) =
            interpret(ir, &dispatch, regions, self.options, reference, sampled)?;
        let exports = marks.report.outputs.iter().flat_map(|it| &it.exports);
        let counts = exports.map(|it| (it.target + 1).saturating_sub(target::PARAMETER) as usize);
        self.source_parameters = counts.fold(self.source_parameters, usize::max);
        Ok((execution, marks.report))
    }

    /// With the trace and the timing that were asked for.
    pub fn emulate_observed(
        &mut self,
        batch: &Batch<'_>,
        undefined: Option<Arc<dyn UndefinedResults>>,
    ) -> Result<(Execution, Vec<WaveOutputs>), Error> {
        let timer = self.stopwatch.map(|it| it.timer(batch.stage()));
        self.emulate(batch, (self.options.trace.as_ref(), timer), undefined)
    }

    pub fn emulate(
        &mut self,
        batch: &Batch<'_>,
        (trace, timer): (Option<&Trace>, Option<&Timer>),
        undefined: Option<Arc<dyn UndefinedResults>>,
    ) -> Result<(Execution, Vec<WaveOutputs>), Error> {
        let shader = &self.shaders[batch.stage()];
        let (machine, info) =
            (shader.machine.as_deref()).expect("a shader that is emulated has its binary");
        let none = Registers::empty(shader.spec.program.1.clone());
        let registers = shader.spec.registers.as_ref().unwrap_or(&none);
        let sgprs = self.user_sgprs(shader);
        let mut entry = registers.shader_entry(
            self.bindings.chip,
            info.as_ref(),
            shader.function(),
            (&sgprs, 1),
        )?;
        if let Entry::Shader(state) = &mut entry {
            self.bindings.complete(state);
            let given = shader.spec.fetch_shader.clone();
            state.fetch_shader =
                given.map_or_else(|| self.bindings.fetch_shader(state.resources.gprs), Ok)?;
        }
        let waves = self.waves(batch, Engine::Emulator).into_iter();
        let waves = waves.map(
            |WaveInputs {
                 live, rows, quads, ..
             }| emulator::WaveInputs { live, rows, quads },
        );
        let mut dispatch = emulator::Dispatch::of_stage(entry, waves.collect());
        dispatch.function = info.as_ref().map(|it| it.name.clone());
        let trace = trace.filter(|it| it.follows_vertices != shader.is_pixel);
        let regions = self.bindings.regions();
        let (execution, outputs) =
            machine.dispatch(&dispatch, regions, self.options, (trace, timer), undefined)?;
        let export =
            |it: emulator::Export| Export::exact(it.target, it.channel, it.lanes, it.values);
        let outputs = outputs.into_iter().map(|it| WaveOutputs {
            live: it.valid,
            exports: it.exports.into_iter().map(export).collect(),
            uncertain: 0,
        });
        Ok((execution, outputs.collect()))
    }
}
