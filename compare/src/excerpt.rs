//! A module with the bodies of only some functions, since LLVM takes the time of a whole module to print one instruction.

use depan_ir::text::{Edits, TokenKind, tokens};
use depan_ir::{Function, Module};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::answers::{Answers, Error, read_for};
use crate::listing;

/// Some functions of a module, to put to LLVM together.
pub struct Excerpt<'a> {
    module: &'a Module<'a>,
    functions: Vec<&'a Function<'a>>,
}

impl<'a> Excerpt<'a> {
    /// The arguments with which `opt` drops what [`Self::text`] does not need, and prints the answers.
    pub const OPT_ARGUMENTS: [&'static str; 3] = [
        "-disable-output",
        "-passes=internalize,globaldce,function(print<da>)",
        "-internalize-public-api-list=depan.excerpt",
    ];

    /// About how many pairs make one run of `opt` worth its start.
    const PAIRS: usize = 10_000;

    /// How many pairs LLVM lists for a function.
    pub fn pairs_of(function: &Function<'_>) -> usize {
        let count = listing::paired(function).len();
        count * (count + 1) / 2
    }

    /// Some functions, which must be in the order of the text, in parts of a useful size.
    pub fn split(module: &'a Module<'a>, functions: &[&'a Function<'a>]) -> Vec<Self> {
        let mut total = 0;
        let parts = functions.iter().copied().chunk_by(|function| {
            total += Self::pairs_of(function);
            total / Self::PAIRS
        });
        parts.into_iter().map(|(_, functions)| Self { module, functions: functions.collect() }).collect()
    }

    /// `text`, from which the module was parsed, with the other bodies left empty.
    pub fn text(&self, text: &str) -> String {
        let (mut edits, kept) =
            (Edits::new(text), self.functions.iter().map(|function| function.global).collect::<FxHashSet<_>>());
        // Anything may hold the address of a block.
        let has_addresses = text.contains("blockaddress");
        let is_spare = |function: &&Function<'_>| {
            !(kept.contains(&function.global)
                || has_addresses && text.contains(&format!("blockaddress({}", symbol(function))))
        };
        for function in self.module.functions.iter().filter(is_spare) {
            edits.replace(function.body, "{ unreachable }");
        }
        let list = self.functions.iter().map(|function| format!("ptr {}", symbol(function))).join(", ");
        edits.insert_after(text, format!("\n@depan.excerpt = constant [{} x ptr] [{list}]\n", self.functions.len()));
        edits.apply()
    }

    /// The answers for its functions, from what `opt` wrote to standard error.
    ///
    /// # Errors
    ///
    /// If `output` is malformed, or lacks one of them.
    pub fn read(&self, output: &'a str) -> Result<Vec<Answers<'a>>, Error> {
        let names: FxHashSet<&str> = self.functions.iter().map(|function| &*function.name).collect();
        // A function without a name is told from an empty body by having pairs.
        let is_wanted = |section: &crate::reader::Section<'_>| {
            names.contains(section.name) || section.name.is_empty() && !section.instructions.is_empty()
        };
        let is_told = |function: &&Function<'_>| {
            !function.name.bytes().all(|byte| byte.is_ascii_digit()) || Self::pairs_of(function) > 0
        };
        read_for(self.module, &self.functions.iter().copied().filter(is_told).collect_vec(), output, is_wanted)
    }
}

/// The name of a function as an operand is written.
fn symbol<'s>(function: &Function<'s>) -> &'s str {
    tokens(function.text).find(|token| token.kind == TokenKind::Global).map_or("", |token| token.text)
}
