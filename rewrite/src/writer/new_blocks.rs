//! The blocks that are added at the end of a function.

#[derive(Default)]
pub(super) struct NewBlocks {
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

    pub fn into_text(self, newline: &str) -> String {
        self.lines.into_iter().map(|line| line + newline).collect()
    }
}
