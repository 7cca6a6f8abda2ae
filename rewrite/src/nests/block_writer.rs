//! New blocks of instructions, and the arithmetic of indices in words of 64 bits.

use depan::Int;
use depan_scev::End;

use crate::new_blocks::NewBlocks;

/// Writes blocks one after another, with fresh names.
pub(super) struct BlockWriter<'b> {
    blocks: &'b mut NewBlocks,
    prefix: &'b str,
    names: usize,
    /// The block that is being written, as an operand.
    pub label: String,
    lines: Vec<String>,
}

impl<'b> BlockWriter<'b> {
    pub fn new(blocks: &'b mut NewBlocks, prefix: &'b str, label: String) -> Self {
        Self { blocks, prefix, names: 0, label, lines: Vec::new() }
    }

    pub fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("%{}.{stem}{}", self.prefix, self.names)
    }

    pub fn push(&mut self, instruction: String) {
        self.lines.push(instruction);
    }

    /// Adds an instruction that has a result, and returns the name of that.
    pub fn compute(&mut self, operation: String) -> String {
        let name = self.fresh_name("v");
        self.push(format!("{name} = {operation}"));
        name
    }

    /// Ends the block, and goes on in the block `next`. Returns the label of the one that has ended.
    pub fn end_block(&mut self, terminator: String, next: &str) -> String {
        self.push(terminator);
        self.blocks.add(&self.label, std::mem::take(&mut self.lines));
        std::mem::replace(&mut self.label, next.to_owned())
    }

    pub fn jump(&mut self, target: &str, next: &str) -> String {
        self.end_block(format!("br label {target}"), next)
    }

    /// The sum of a constant and of words with their coefficients. It wraps.
    pub fn sum(&mut self, terms: Vec<(String, Int)>, constant: &Int) -> String {
        let mut total: Option<String> = None;
        for (word, coefficient) in terms {
            let is_subtracted = coefficient.is_negative() && total.is_some();
            let factor = if is_subtracted { -coefficient } else { coefficient };
            let term = self.product(&word, &wrapped(&factor));
            total = Some(match total {
                Some(total) => {
                    self.compute(format!("{} i64 {total}, {term}", if is_subtracted { "sub" } else { "add" }))
                }
                None => term,
            });
        }
        match total {
            Some(total) if constant.is_zero() => total,
            Some(total) => self.compute(format!("add i64 {total}, {}", wrapped(constant))),
            None => wrapped(constant),
        }
    }

    pub fn product(&mut self, word: &str, factor: &str) -> String {
        if factor == "1" { word.to_owned() } else { self.compute(format!("mul i64 {word}, {factor}")) }
    }

    /// The quotient by a positive number, rounded down.
    pub fn quotient(&mut self, dividend: &str, divisor: &Int) -> String {
        if *divisor == 1 {
            return dividend.to_owned();
        }
        let towards_zero = self.compute(format!("sdiv i64 {dividend}, {divisor}"));
        let remainder = self.compute(format!("srem i64 {dividend}, {divisor}"));
        let correction = self.compute(format!("ashr i64 {remainder}, 63"));
        self.compute(format!("add i64 {towards_zero}, {correction}"))
    }

    /// `None` if there are no words.
    pub fn extreme(&mut self, end: End, words: Vec<String>) -> Option<String> {
        let predicate = if end == End::Min { "slt" } else { "sgt" };
        words.into_iter().reduce(|best, next| {
            let stays = self.compute(format!("icmp {predicate} i64 {best}, {next}"));
            self.compute(format!("select i1 {stays}, i64 {best}, i64 {next}"))
        })
    }
}

/// A number as a constant of 64 bits.
fn wrapped(number: &Int) -> String {
    depan_scev::Sign::Signed.wrap(number, 64).to_string()
}
