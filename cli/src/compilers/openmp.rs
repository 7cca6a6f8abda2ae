//! Compiles a source that is built with `-fopenmp` so that the flag keeps its meaning and the loops stay the source's.
//!
//! The flag would move each parallel region into a function of its own, and replace its loops. So the IR comes from a
//! compilation that ignores directives, but has `_OPENMP` and Fortran's `!$` lines. That is the program as one thread
//! runs it. Two things would be wrong with it on several threads, and both are read off a compilation with the real flag:
//!
//! - A `threadprivate` variable is another in each thread. It is made `thread_local`.
//! - A function with a directive such as `omp for` or `omp barrier` outside any parallel region of its own acts on its
//!   caller's team. It gets a call of the run-time library at its entry. No loop of its own holds that call, and every
//!   loop that calls the function does.

use std::ffi::OsString;

use depan_ir::text::{Edits, TokenKind, tokens};
use depan_openmp::{Dialect, Sentinel, SentinelKind, fortran_sentinel};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Language;
use super::driver::{Driver, Job};
use crate::cleanup::TemporaryFolder;
use crate::diagnostic::{Failure, note};

/// Where `_OPENMP` is defined, LLVM's header declares variants of a function, which clash if directives are ignored.
const HEADER: &str =
    "#pragma push_macro(\"_OPENMP\")\n#undef _OPENMP\n#include_next <omp.h>\n#pragma pop_macro(\"_OPENMP\")\n";

/// IR on which no pass has run. `job` is one that writes such IR.
pub fn compile(driver: &Driver, job: Job<'_>) -> Result<String, Failure> {
    let (serial, has_directives) = if job.source.language == Language::Fortran {
        (run_flang_without_directives(driver, job)?, true)
    } else {
        run_clang_without_directives(driver, job)?
    };
    let serial = String::from_utf8_lossy(&serial).into_owned();
    if !has_directives {
        return Ok(serial);
    }
    let output = driver.output(job)?;
    if !output.status.success() {
        note(format!(
            "{}: the compiler does not take its OpenMP directives, so any function or variable may depend on the thread",
            job.source.path.display()
        ));
        return Ok(Threading::Unknown.mark(&serial));
    }
    Ok(Threading::of(&String::from_utf8_lossy(&output.stdout)).mark(&serial))
}

/// Also says whether there are any directives.
fn run_clang_without_directives(driver: &Driver, job: Job<'_>) -> Result<(Vec<u8>, bool), Failure> {
    let headers = TemporaryFolder::new()?;
    headers.write("omp.h", HEADER.as_bytes())?;
    let search = [OsString::from("-isystem"), headers.path().into()];
    let preprocessed = driver.run(Job { first: &search, last: &["-w", "-E", "-dD"], ..job })?;
    let preprocessed = match job.file.extension() {
        Some(extension) if extension == "i" || extension == "ii" => std::fs::read(job.file).unwrap_or(preprocessed),
        _ => preprocessed,
    };
    let text = String::from_utf8_lossy(&preprocessed);
    let is_directive = |line: &&str| line.trim_start().starts_with("#pragma omp") || line.contains("omp::");
    let directives = text.lines().filter(is_directive).collect_vec();

    let mut first = [job.first, &search].concat();
    let version = text.lines().find_map(|line| line.strip_prefix("#define _OPENMP "));
    first.extend(version.map(|version| format!("-D_OPENMP={version}").into()));
    if directives.iter().any(|directive| directive.contains("declare variant")) {
        // This chooses the variant that is called. It rewrites `simd` loops, but leaves them in their place.
        first.push("-fopenmp-simd".into());
    }
    Ok((driver.run(Job { first: &first, keeps_openmp: false, ..job })?, !directives.is_empty()))
}

/// With `-fopenmp-simd`, flang reads the `!$` lines and generates nothing for threads. It would still rewrite `simd`
/// loops, so it gets a copy of the source in which the directives are comments.
pub fn run_flang_without_directives(driver: &Driver, job: Job<'_>) -> Result<Vec<u8>, Failure> {
    let path = &job.source.path;
    let mut text = std::fs::read(path).map_err(|error| Failure::new(error).about(path.display()))?;
    let dialect = if driver.is_fixed_form(job.source) { Dialect::FixedFortran } else { Dialect::FreeFortran };
    for line in text.split_mut(|&byte| byte == b'\n') {
        if let Some(Sentinel { kind: SentinelKind::OpenMp, start }) = fortran_sentinel(line, dialect) {
            // Without its `$`, the sentinel starts a plain comment.

            line[start + 1] = b'-';
        }
    }
    let folder = TemporaryFolder::new()?;
    let copy = folder.write(path.file_name().unwrap_or_default(), &text)?;
    let first = [job.first, &["-fopenmp-simd".into()]].concat();
    let ir = driver.run(Job { file: &copy, first: &first, keeps_openmp: false, ..job });
    let home = job.source.folder();
    let ir = ir.map_err(|failure| failure.replacing(&folder.path().to_string_lossy(), &home.to_string_lossy()))?;
    Ok(super::patches::move_folder(&String::from_utf8_lossy(&ir), folder.path(), &home).into_bytes())
}

/// What of a module depends on the thread that runs it. Names have their `@`.
enum Threading<'ir> {
    Known {
        variables: FxHashSet<&'ir str>,
        /// For each function that acts on its caller's team, the first run-time function by which it does.
        functions: FxHashMap<&'ir str, &'ir str>,
    },
    Unknown,
}

fn globals_in(line: &str) -> impl Iterator<Item = &str> {
    tokens(line).filter(|token| token.kind == TokenKind::Global).map(|token| token.text)
}

/// A static variable's name without the number that tells it from its namesakes, which differs between compilations.
fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, suffix)| suffix.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem)
}

/// The words of a global's definition up to its type.
fn qualifiers(line: &str) -> impl Iterator<Item = &str> {
    let words = tokens(line).map(|token| token.text);
    words.take_while_inclusive(|word| !["global", "constant", "alias", "ifunc"].contains(word))
}

impl<'ir> Threading<'ir> {
    /// From IR that was compiled with `-fopenmp`.
    fn of(ir: &'ir str) -> Self {
        let mut variables = FxHashSet::default();
        let mut functions = FxHashMap::default();
        let mut function = "";
        for line in ir.lines() {
            if line.starts_with("define ") {
                function = globals_in(line).next().unwrap_or_default();
            } else if line.starts_with('@') && qualifiers(line).contains(&"thread_local") {
                variables.extend(globals_in(line).next().map(stem));
            } else if line.starts_with(' ') && line.contains("@__kmpc_") {
                let mut globals = globals_in(line);
                let callee = globals.next().unwrap_or_default();
                if callee == "@__kmpc_threadprivate_cached" {
                    // Its arguments are a place in the source, a thread, and the variable.
                    variables.extend(globals.nth(1).map(stem));
                } else if depan_openmp::acts_on_callers_team(callee.trim_start_matches('@')) {
                    functions.entry(function).or_insert(callee);
                }
            }
        }
        Self::Known { variables, functions }
    }

    fn is_per_thread(&self, variable: &str) -> bool {
        match self {
            Self::Known { variables, .. } => variables.contains(stem(variable)),
            Self::Unknown => !variable.starts_with("@llvm."),
        }
    }

    fn call_of(&self, function: &str) -> Option<&str> {
        match self {
            Self::Known { functions, .. } => functions.get(function).copied(),
            Self::Unknown => Some("@__kmpc_barrier"),
        }
    }

    /// Writes it into the IR of the compilation without directives.
    fn mark(&self, ir: &str) -> String {
        let mut edits = Edits::new(ir);
        let mut callees = Vec::new();
        let mut declared = FxHashSet::default();
        let mut pending_call = None;
        for line in ir.lines() {
            if line.starts_with("define ") {
                pending_call = globals_in(line).next().and_then(|function| self.call_of(function));
            } else if line.starts_with("declare ") {
                declared.extend(globals_in(line).next());
            } else if let Some(callee) = pending_call.take_if(|_| line.starts_with(' ')) {
                edits.insert_before(line, format!("  call void {callee}()\n"));
                callees.push(callee);
            } else if line.starts_with('@') && globals_in(line).next().is_some_and(|name| self.is_per_thread(name)) {
                let words = qualifiers(line).collect_vec();
                let later_words =
                    ["unnamed_addr", "local_unnamed_addr", "addrspace", "externally_initialized", "global"];
                if let Some(next) = words.iter().find(|word| later_words.contains(word))
                    && words.last() == Some(&"global")
                    && !words.contains(&"thread_local")
                {
                    edits.insert_before(next, "thread_local ");
                }
            }
        }
        let mut marked = edits.apply();
        for callee in callees.into_iter().unique().filter(|callee| !declared.contains(callee)) {
            marked.push_str(&format!("declare void {callee}() nounwind memory(inaccessiblemem: readwrite)\n"));
        }
        marked
    }
}
