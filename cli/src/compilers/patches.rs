//! Edits of a compiler's IR, for what the compiler has no flag for.

use std::path::Path;

use depan_ir::text::Edits;

/// The linkages and visibilities with which a definition may start.
const NOT_PLAINLY_EXPORTED: [&str; 10] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "dso_local",
    "hidden",
    "protected",
];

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

/// Makes the functions that a shared library exports `weak`, so that neither LLVM nor depan relies on their bodies.
///
/// Clang's `-fsemantic-interposition` goes further than GCC: it also keeps C++'s inline functions from being inlined.
pub fn allow_interposition(ir: &str) -> String {
    let mut edits = Edits::new(ir);
    for definition in ir.lines().filter_map(|line| line.strip_prefix("define ")) {
        let first_word = definition.split(' ').next().unwrap_or_default();
        if !NOT_PLAINLY_EXPORTED.contains(&first_word) {
            edits.insert_before(definition, "weak ");
        }
    }
    edits.apply()
}

/// Lets Fortran's dummy arguments be a procedure's own again, as they are without OpenMP, unless the module has a construct for a
/// caller's team. Only through such a team could another thread get at them.
pub fn keep_arguments_from_teams(ir: &str) -> String {
    if ir.contains("@__kmpc_") { ir.into() } else { ir.replace(", !\"openmp\", ", ", !\"openmp.ignored\", ") }
}
