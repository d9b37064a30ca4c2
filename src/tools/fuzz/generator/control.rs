//! Statements and control flow. Every block has a phi for every variable, so any graph will do.

use super::writer::{I32, Type, Variable, Writer};

/// An edge into a block: where from, and what each variable and then each counter holds there.
type Edge = (usize, Vec<String>);

impl Writer {
    /// Adds a few variables, or now and then enough to fill the registers.
    pub fn add_variables(&mut self) {
        let (most, mut ty) = (self.pick(&[6, 6, 6, 18]), I32);
        for _ in 0..self.rng.usize(2..most) {
            // Only variables that are alike can swap.
            if !self.one_in(3) {
                (self.is_uniform, ty) = (self.one_in(2), self.any_type());
            }
            let value = self.load(ty);
            self.variables.push(Variable {
                ty,
                is_uniform: self.is_uniform,
                value,
            });
        }
    }

    /// Each variable that is like `target` takes the value of the next.
    fn rotate(&mut self, target: &Variable) {
        let is_alike =
            |it: &&mut Variable| (it.ty, it.is_uniform) == (target.ty, target.is_uniform);
        let mut alike: Vec<_> = self.variables.iter_mut().filter(is_alike).collect();
        let mut carried = alike[0].value.clone();
        alike
            .iter_mut()
            .rev()
            .for_each(|it| std::mem::swap(&mut it.value, &mut carried));
    }

    /// Moves a vector's elements up or down by one, so that its tuple overlaps the old one.
    fn slide(&mut self, ty: Type, value: &str) -> String {
        let (other, step) = (self.operand(ty), self.pick(&[1, 2 * ty.length - 1]));
        let mask: Vec<_> = (0..ty.length)
            .map(|at| format!("i32 {}", (at + step) % (2 * ty.length)))
            .collect();
        self.value(format!(
            "shufflevector {ty} {value}, {ty} {other}, {} <{}>",
            ty.ints(32),
            mask.join(", ")
        ))
    }

    fn statement(&mut self) {
        if !self.textures.is_empty() && self.one_in(2) {
            return self.use_image(false);
        }
        let [target, other] = [(); 2].map(|()| self.rng.usize(..self.variables.len()));
        let Variable {
            ty,
            is_uniform,
            value,
        } = self.variables[target].clone();
        self.is_uniform = is_uniform;
        self.variables[target].value = match self.rng.u32(..10) {
            0 => return self.write_memory(),
            1 => self.load(ty),
            2..5 if (self.variables[other].ty, self.variables[other].is_uniform)
                == (ty, is_uniform) =>
            {
                std::mem::replace(&mut self.variables[other].value, value)
            }
            2 | 3 => return self.rotate(&self.variables[target].clone()),
            4 | 5 if ty.length > 1 => self.slide(ty, &value),
            _ => {
                let depth = self.pick(&[0, 1, 1, 1, 2, 2, 3]);
                self.expression(ty, depth)
            }
        };
    }

    /// Where each block goes: always to the next, and perhaps to others. At most one edge goes back.
    fn graph(&mut self) -> Vec<Vec<usize>> {
        let most = self.pick(&[5, 7, 14]);
        let last = self.rng.usize(1..most);
        let targets = |block: usize| {
            let mut targets = vec![if self.one_in(5) {
                (block + 2).min(last)
            } else {
                block + 1
            }];
            match self.rng.u32(..8) {
                0..3 if block > 0 => targets.push(block - self.rng.usize(..block.min(5))),
                3 => targets.extend((0..5).map(|_| self.rng.usize(block + 1..=last))),
                4..7 => targets.push((block + self.rng.usize(1..5)).min(last)),
                _ => {}
            }
            targets
        };
        (0..last).map(targets).chain([Vec::new()]).collect()
    }

    /// The function's body, which goes on from the lines so far. `finish` writes the results.
    pub fn blocks(&mut self, finish: fn(&mut Self)) -> String {
        let graph = self.graph();
        // A block that goes back counts its own turns, and does so only so often.
        let goes_back = |&block: &usize| graph[block].iter().any(|&target| target <= block);
        let latches: Vec<_> = (0..graph.len()).filter(goes_back).collect();
        let types: Vec<_> = self
            .variables
            .iter()
            .map(|variable| variable.ty)
            .chain(latches.iter().map(|_| I32))
            .collect();
        let mut edges: Vec<Vec<Edge>> = vec![Vec::new(); graph.len()];
        let mut bodies = Vec::new();
        for (block, targets) in graph.iter().enumerate() {
            let mut counters = vec!["0".to_owned(); latches.len()];
            if graph.iter().flatten().any(|&target| target == block) {
                let values = self
                    .variables
                    .iter_mut()
                    .map(|variable| &mut variable.value)
                    .chain(&mut counters);
                values
                    .enumerate()
                    .for_each(|(index, value)| *value = format!("%p{block}.{index}"));
            } else if block > 0 {
                self.variables
                    .iter_mut()
                    .for_each(|variable| variable.value = "undef".into());
            }
            (0..self.rng.u32(..5)).for_each(|_| self.statement());
            if targets.is_empty() {
                self.is_uniform = false;
                finish(self);
            }
            let counter = latches
                .binary_search(&block)
                .ok()
                .map(|at| &mut counters[at]);
            self.terminate(block, targets, counter);
            let values: Vec<_> = self
                .variables
                .iter()
                .map(|variable| variable.value.clone())
                .chain(counters)
                .collect();
            targets
                .iter()
                .for_each(|&target| edges[target].push((block, values.clone())));
            bodies.push(std::mem::take(&mut self.lines));
        }
        for (block, (edges, body)) in edges.iter().zip(bodies).enumerate() {
            self.lines.push(format!("b{block}:"));
            for (index, ty) in types.iter().enumerate().filter(|_| !edges.is_empty()) {
                let incoming: Vec<_> = edges
                    .iter()
                    .map(|(from, values)| format!("[{}, %b{from}]", values[index]))
                    .collect();
                self.lines.push(format!(
                    "  %p{block}.{index} = phi {ty} {}",
                    incoming.join(", ")
                ));
            }
            self.lines.extend(body);
        }
        self.lines.join("\n")
    }

    fn terminate(&mut self, block: usize, targets: &[usize], counter: Option<&mut String>) {
        self.is_uniform = self.one_in(2);
        let terminator = match *targets {
            [] => "ret void".into(),
            [only] => format!("br label %b{only}"),
            [forward, other] => {
                let mut condition = if other <= block && self.one_in(2) {
                    "true".into()
                } else {
                    self.condition(1)
                };
                if let Some(counter) = counter {
                    *counter = self.value(format!("add i32 {counter}, 1"));
                    let limit = self.index(5);
                    let has_turns = self.value(format!("icmp ule i32 {counter}, {limit}"));
                    condition = self.value(format!("and i1 {condition}, {has_turns}"));
                }
                format!("br i1 {condition}, label %b{other}, label %b{forward}")
            }
            [default, ref others @ ..] => {
                let cases: Vec<_> = others
                    .iter()
                    .enumerate()
                    .map(|(case, target)| format!("i32 {case}, label %b{target}"))
                    .collect();
                format!(
                    "switch i32 {}, label %b{default} [{}]",
                    self.index(7),
                    cases.join(" ")
                )
            }
        };
        self.lines.push(format!("  {terminator}"));
    }
}
