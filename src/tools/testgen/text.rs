//! Writes a [`Plan`] as a launch file.

use std::fmt::Write;

use wavestep_ir::{Scalar, Type};
use wavestep_shaders::Binding;

use super::draw::State;
use super::inputs::Storage;
use super::plan::{Pattern, Plan, SMALL_ROWS, element_type};
use super::texture::{self, Texture};
use crate::ElementType;
use crate::driver::link;

/// The most vertices of a draw, which leave a wavefront and a part.
const VERTICES: u64 = 66;

/// `text` as a TOML string.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\u{7f}', "\\u007f")
}

/// What goes in a shader's SGPRs.
pub(super) enum Sgprs {
    /// This object, or its address.
    Object(usize),
    /// A descriptor of the draw's, by its name.
    Named(&'static str),
}

/// Which key of a launch or a draw each object goes under.
#[derive(Default)]
pub(super) struct Bindings {
    /// Each with its binding, unless its turn gives that.
    pub args: Vec<(usize, Option<Binding>)>,
    pub push: Option<usize>,
    /// By their labels.
    pub uniforms: Vec<usize>,
    /// Each with its first register.
    pub registers: Vec<(u32, Sgprs)>,
    pub attributes: Vec<usize>,
    pub textures: Vec<Texture>,
    pub samplers: Vec<Binding>,
}

pub(super) enum Work {
    Launch {
        kernel: String,
    },
    /// The keys of each stage's table. The stage `under_test` gets the registers.
    Draw {
        stages: [String; 2],
        under_test: usize,
        state: State,
    },
}

/// What all the launch files of one entry share.
pub(super) struct Template {
    /// The lines before the first table.
    pub head: String,
    pub work: Work,
    pub bindings: Bindings,
}

fn rows(key: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|it| format!("  {it},\n")).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("{key} = [\n{rows}]\n")
    }
}

fn table(key: &str, entries: impl Iterator<Item = String>) -> String {
    let entries = Vec::from_iter(entries).join(", ");
    if entries.is_empty() {
        entries
    } else {
        format!("{key} = {{ {entries} }}")
    }
}

impl Plan<'_> {
    /// The keys of a buffer.
    fn buffer(&self, object: usize) -> String {
        let (pattern, [before, after]) = (self.pattern(object), self.room(object));
        let (ty, address) = (pattern.ty, self.address(object) - before);
        let count = (before + after) / ty.size() as u64;
        format!(
            "type = \"{ty}\", count = {count}, address = {address:#x}, data = [{}]",
            pattern.list()
        )
    }

    fn value(&self, object: usize, ty: Type) -> String {
        let mut pattern = self.pattern(object);
        let bits = |it: Scalar| {
            if let Scalar::Int(bits) = it {
                bits.into()
            } else {
                0
            }
        };
        let element = ty.scalar().and_then(|it| element_type(it, bits(it)));
        let is_plain = |it: &ElementType| {
            (it.size() * ty.elements()).next_power_of_two() == pattern.bytes.len()
        };
        match element
            .filter(is_plain)
            .filter(|_| !matches!(ty.scalar(), Some(Scalar::Pointer(_))))
        {
            Some(element) => {
                pattern.bytes.truncate(element.size() * ty.elements());
                let list = Pattern {
                    ty: element,
                    ..pattern
                }
                .list();
                let list = if ty.elements() == 1 {
                    list
                } else {
                    format!("[{list}]")
                };
                format!("{{ type = \"{element}\", value = {list} }}")
            }
            None => format!(
                "{{ type = \"i8\", array = [{}] }}",
                Pattern {
                    ty: ElementType::I8,
                    ..pattern
                }
                .list()
            ),
        }
    }

    fn argument(&self, object: usize, binding: Option<Binding>) -> String {
        let binding = binding.map_or(String::new(), |it| link::keys(it) + ", ");
        match self.inputs.objects[object].storage {
            Storage::Value(ty, _) => self.value(object, ty),
            Storage::Buffer { is_low } if self.room(object)[0] > 0 => {
                format!(
                    "{{ type = \"{}\", value = {:#x} }}",
                    if is_low { "u32" } else { "u64" },
                    self.address(object)
                )
            }
            Storage::Buffer { .. } => format!("{{ {binding}{} }}", self.buffer(object)),
            Storage::Local | Storage::Variable => format!("{{ local = {} }}", self.room(object)[1]),
        }
    }

    fn sgprs(&self, sgprs: &Sgprs) -> String {
        let object = match *sgprs {
            Sgprs::Object(object) => object,
            Sgprs::Named(name) => return quoted(name),
        };
        let bytes = match self.inputs.objects[object].storage {
            Storage::Buffer { is_low } => {
                self.address(object).to_le_bytes()[..if is_low { 4 } else { 8 }].into()
            }
            Storage::Value(..) => self.pattern(object).bytes,
            Storage::Local | Storage::Variable => vec![0; 4],
        };
        format!(
            "[{}]",
            Pattern {
                ty: ElementType::I32,
                bytes
            }
            .list()
        )
    }
}

impl Template {
    pub fn is_draw(&self) -> bool {
        matches!(self.work, Work::Draw { .. })
    }

    pub fn tests_vertices(&self) -> bool {
        matches!(self.work, Work::Draw { under_test: 0, .. })
    }

    /// How many elements of each row a draw reads.
    pub fn vertices(&self) -> u64 {
        if self.tests_vertices() { VERTICES } else { 3 }
    }

    pub fn write(&self, plan: &Plan<'_>) -> String {
        let (bindings, objects) = (&self.bindings, &plan.inputs.objects);
        let is_in_place = |object: usize| {
            bindings
                .args
                .iter()
                .any(|it| it.0 == object && plan.room(object)[0] == 0)
                || bindings.attributes.contains(&object)
        };
        let apart = (0..objects.len()).filter(|&it| {
            matches!(objects[it].storage, Storage::Buffer { .. }) && !is_in_place(it)
        });
        let mut text = self.head.clone();
        text += &rows(
            "buffers",
            apart.map(|it| format!("{{ name = \"memory{it}\", {} }}", plan.buffer(it))),
        );
        let registers = table(
            "registers",
            bindings
                .registers
                .iter()
                .map(|(first, it)| format!("s{first} = {}", plan.sgprs(it))),
        );
        match &self.work {
            Work::Launch { kernel } => {
                let (group, groups) = (plan.grid.group, plan.grid.groups);
                let global = [0, 1, 2].map(|axis| group[axis] * groups[axis]);
                let axes = 1 + global.iter().rposition(|&it| it > 1).unwrap_or(0);
                let (global, group) = (&global[..axes], &group[..axes]);
                let _ = write!(
                    text,
                    "\n[[launch]]\nkernel = {}\nglobal = {global:?}\nlocal = {group:?}\n",
                    quoted(kernel)
                );
                text.extend((!registers.is_empty()).then(|| registers + "\n"));
            }
            Work::Draw {
                stages,
                under_test,
                state,
            } => {
                let _ = write!(
                    text,
                    "\n[[draw]]\nsize = {:?}\ncount = {}\n{}",
                    if plan.is_small { [4, 2] } else { [12, 10] },
                    if plan.is_small {
                        SMALL_ROWS
                    } else {
                        self.vertices()
                    },
                    state.keys(plan.number)
                );
                self.write_draw(plan, stages, (*under_test, &registers), &mut text)
            }
        }
        text += &rows(
            "args",
            bindings
                .args
                .iter()
                .map(|&(object, binding)| plan.argument(object, binding)),
        );
        text += &rows(
            "textures",
            bindings.textures.iter().map(|it| it.entry(plan.number)),
        );
        text += &rows(
            "samplers",
            bindings
                .samplers
                .iter()
                .map(|&it| texture::sampler(it, plan.number)),
        );
        if let Some(push) = bindings.push {
            let _ = writeln!(
                text,
                "push = {{ type = \"i32\", data = [{}] }}",
                Pattern {
                    ty: ElementType::I32,
                    ..plan.pattern(push)
                }
                .list()
            );
        }
        let uniform = |&it: &usize| {
            let pattern = plan.pattern(it);
            let bits = |bytes: &[u8]| {
                bytes
                    .iter()
                    .rfold(0, |high, &low| high << 8 | u64::from(low))
            };
            let numbers = pattern
                .bytes
                .chunks(pattern.ty.size())
                .map(|it| pattern.ty.show(bits(it)));
            format!(
                "{} = [{}]",
                quoted(&objects[it].label),
                Vec::from_iter(numbers).join(", ")
            )
        };
        text + &table("uniforms", bindings.uniforms.iter().map(uniform)) + "\n"
    }

    fn write_draw(
        &self,
        plan: &Plan<'_>,
        stages: &[String; 2],
        (under_test, registers): (usize, &str),
        text: &mut String,
    ) {
        for (at, key) in ["vertex", "fragment"].into_iter().enumerate() {
            let more = if at == under_test && !registers.is_empty() {
                format!(", {registers}")
            } else {
                String::new()
            };
            let _ = writeln!(text, "{key} = {{ {}{more} }}", stages[at]);
        }
        // One triangle leaves some pixels out, and has perspective. It faces either way.
        let corners = [
            "-1, -1, 0.25, 1,  4, -2, 1, 2,  -1, 2, 0.75, 1",
            "-1, -1, 0.25, 1,  -1, 2, 0.75, 1,  4, -2, 1, 2",
        ][plan.number / 2 % 2];
        let position = (under_test == 1)
            .then(|| format!("{{ width = 4, type = \"f32\", data = [{corners}] }}"));
        let attributes = self
            .bindings
            .attributes
            .iter()
            .map(|&it| format!("{{ width = 4, {} }}", plan.buffer(it)));
        *text += &rows("attributes", position.into_iter().chain(attributes));
    }
}

/// `text` without the blank lines that stand for what was cut out of it.
pub(crate) fn compact(text: &str) -> String {
    let mut lines: Vec<_> = text.trim_start().lines().collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n") + "\n"
}
