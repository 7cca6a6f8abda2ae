//! Edits of flang's IR, for what flang has no flag for.

use std::path::Path;

use depan_ir::text::Edits;

/// Names the folder `to` wherever the debug information names the folder `from`.
pub fn move_folder(ir: &str, from: &Path, to: &Path) -> String {
    let [from, to] = [from, to].map(escaped);
    // A string constant keeps its text, since its type has its length.
    let moved = |line: &str| if line.starts_with('!') { line.replace(&from, &to) } else { line.into() };
    ir.split_inclusive('\n').map(moved).collect()
}

/// A path as LLVM writes it in a string.
fn escaped(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'\\' => r"\\".into(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(escape).collect()
}

/// Adds the module flag of `-fsemantic-interposition`.
pub fn allow_interposition(ir: &str) -> String {
    let numbers = ir.lines().filter_map(|line| line.strip_prefix('!')?.split_once(' ')?.0.parse::<u64>().ok());
    let node = numbers.max().map_or(0, |last| last + 1);
    let mut edits = Edits::new(ir);
    let list = ir.lines().find_map(|line| line.strip_prefix("!llvm.module.flags = !{"));
    match list {
        Some(list) => edits.insert_before(list, format!("!{node}, ")),
        None => edits.insert_after(ir, format!("!llvm.module.flags = !{{!{node}}}\n")),
    }
    edits.apply() + &format!("!{node} = !{{i32 1, !\"SemanticInterposition\", i32 1}}\n")
}
