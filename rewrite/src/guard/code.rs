//! Straight-line code in the making, and what it costs to run.

use depan_ir::text::tokens;
use rustc_hash::{FxHashMap, FxHashSet};

/// As many simple instructions take about the time of one division.
const DIVISION_COST: u64 = 20;

/// What some code takes to run, in simple instructions.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub total: u64,
    /// The part that does not change in the loop around the code. LLVM moves it before that loop, where it runs even if
    /// an earlier test would have skipped it.
    pub invariant: u64,
}

#[derive(Default)]
pub(super) struct CodeBuilder {
    pub lines: Vec<String>,
    pub cost: Cost,
    /// What the names of the instructions start with.
    name_prefix: String,
    /// The name of each instruction, by its text.
    names: FxHashMap<String, String>,
    /// The operands that change in the loop around the code.
    varying: FxHashSet<String>,
}

impl CodeBuilder {
    pub fn new(name_prefix: String) -> Self {
        Self { name_prefix, ..Self::default() }
    }

    /// Notes that an operand changes in the loop around the code.
    pub fn note_varying(&mut self, operand: &str) {
        self.varying.insert(operand.to_owned());
    }

    /// Adds an instruction, unless the code has the same one already, and returns its name.
    pub fn add(&mut self, instruction: String) -> String {
        if let Some(name) = self.names.get(&instruction) {
            return name.clone();
        }
        let name = format!("%{}.{}", self.name_prefix, self.names.len());
        let opcode = instruction.split(' ').next().unwrap_or_default();
        let cost = match opcode {
            // An operation with an overflow flag is counted by its two results.
            "freeze" | "ptrtoint" | "trunc" | "getelementptr" | "bitcast" | "call" => 0,
            "udiv" => DIVISION_COST,
            _ => 1,
        };
        self.cost.total += cost;
        if opcode == "load" || tokens(&instruction).any(|token| self.varying.contains(token.text)) {
            self.note_varying(&name);
        } else {
            self.cost.invariant += cost;
        }
        self.lines.push(format!("{name} = {instruction}"));
        self.names.insert(instruction, name.clone());
        name
    }
}
