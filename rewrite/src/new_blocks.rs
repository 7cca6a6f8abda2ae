//! The blocks that are added at the end of a function.

use depan_ir::text::Edits;

use crate::listing::Listing;

#[derive(Default)]
pub(crate) struct NewBlocks {
    lines: Vec<String>,
}

impl NewBlocks {
    /// `label` is written as an operand, with its `%`.
    pub fn add(&mut self, label: &str, instructions: impl IntoIterator<Item = String>) {
        self.lines.push(String::new());
        self.lines.push(format!("{}:", &label[1..]));
        self.lines.extend(instructions.into_iter().map(|instruction| format!("  {instruction}")));
    }

    /// Adds a block that ends with a jump to `target`.
    pub fn add_with_jump(&mut self, label: &str, mut instructions: Vec<String>, target: &str) {
        instructions.push(format!("br label {target}"));
        self.add(label, instructions);
    }

    pub fn append_to(self, listing: &Listing<'_, '_>, edits: &mut Edits<'_>) {
        let function_text = listing.function.text;
        let closing_brace = &function_text[function_text.len() - 1..];
        edits.insert_before(
            closing_brace,
            self.lines.into_iter().map(|line| line + listing.source.newline).collect::<String>(),
        );
    }
}
