//! Gives each flag one spelling, whether it was long, joined, or forwarded to the preprocessor or the front end.

use std::ffi::OsString;
use std::path::Path;

use crate::compilers::{Flag, response_files};

/// Flags with a value: each spelling, and the start of the one word that it becomes.
const WITH_VALUE: [(&str, &str); 26] = [
    ("-D", "-D"),
    ("--define-macro", "-D"),
    ("-U", "-U"),
    ("--undefine-macro", "-U"),
    ("-I", "-I"),
    ("--include-directory", "-I"),
    ("-isystem", "-isystem"),
    ("-iquote", "-iquote"),
    ("-idirafter", "-idirafter"),
    ("--include-directory-after", "-idirafter"),
    ("-include", "-include"),
    ("--include", "-include"),
    ("-imacros", "-imacros"),
    ("--imacros", "-imacros"),
    ("-J", "-J"),
    ("-module-dir", "-J"),
    ("-module", "-J"),
    ("-x", "-x"),
    ("--language", "-x"),
    ("--output", "-o"),
    ("--optimize", "-O"),
    ("--std", "-std="),
    ("--stdlib", "-stdlib="),
    ("--sysroot", "--sysroot="),
    ("-target", "--target="),
    ("-fintrinsic-modules-path", "-I"),
];

const SYNONYMS: [(&str, &str); 9] = [
    ("--optimize", "-O1"),
    ("-O", "-O1"),
    ("--ansi", "-ansi"),
    ("--compile", "-c"),
    ("--no-standard-includes", "-nostdinc"),
    ("--signed-char", "-fsigned-char"),
    ("--unsigned-char", "-funsigned-char"),
    ("-qopenmp", "-fopenmp"),
    ("-fiopenmp", "-fopenmp"),
];

/// Flags of the front end that its driver has too.
const OF_THE_DRIVER: &str = "-D* -U* -I* -isystem* -iquote* -idirafter* -include* -imacros* -fopenmp -fopenmp=*";

/// The flags in the order in which they take effect. A flag for the front end alone has `-Xclang` or `-Xflang` before
/// each of its words.
pub fn normalize(flags: Vec<Flag>, directory: &Path) -> Result<Vec<Flag>, String> {
    let mut direct = Vec::new();
    let mut for_preprocessor = Vec::new();
    let mut for_front_end = Vec::new();
    let mut forwarder = "-Xclang";
    for flag in flags {
        if let Some(list) = flag.value_of("-Wp,") {
            for_preprocessor.extend(list.to_string_lossy().split(',').map(OsString::from));
        } else if let Some(word) = flag.value_of("-Xpreprocessor") {
            for_preprocessor.push(word.into());
        } else if let Some(word) = flag.value_of("-Xclang=").or(flag.value_of("-Xclang")) {
            for_front_end.push(word.into());
        } else if let Some(word) = flag.value_of("-Xflang") {
            forwarder = "-Xflang";
            for_front_end.push(word.into());
        } else {
            direct.push(flag);
        }
    }
    direct.extend(Flag::group(response_files::expand(for_preprocessor, directory)?));
    let mut front_end_only: Vec<Flag> = Vec::new();
    for flag in Flag::group(response_files::expand(for_front_end, directory)?) {
        let words = flag.words.iter().flat_map(|word| [forwarder.into(), word.clone()]);
        if flag.is_in(OF_THE_DRIVER) {
            direct.push(flag);
        } else if let Some(last) = front_end_only.last_mut()
            && flag.is_operand()
        {
            last.words.extend(words);
        } else {
            front_end_only.push(Flag { words: words.collect() });
        }
    }
    let mut flags: Vec<_> = direct.into_iter().map(|flag| respell(header_for_precompiled(flag, directory))).collect();
    // CMake names both a precompiled header and its source.
    flags.dedup_by(|second, first| first == second && first.is_in("-include*"));
    flags.extend(front_end_only);
    Ok(flags)
}

fn respell(flag: Flag) -> Flag {
    if let Some((_, usual)) = SYNONYMS.iter().find(|(synonym, _)| flag.name() == *synonym) {
        return Flag::new(usual);
    }
    for (name, start) in WITH_VALUE {
        let value = match &flag.words[..] {
            [first, value] if first == name => Some(value.as_os_str()),
            // In `-I=dir`, the sign stands for the system root.
            [_] if name.starts_with("--") || name.starts_with("-f") => flag.value_of(&format!("{name}=")),
            _ => None,
        };
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            return Flag::joined(start, value);
        }
    }
    flag
}

/// A precompiled header suits only the compiler and the flags that made it, and may not exist yet.
fn header_for_precompiled(flag: Flag, directory: &Path) -> Flag {
    let header = flag.value_of("-include-pch").map(|path| Path::new(path).with_extension(""));
    match header {
        Some(header) if directory.join(&header).is_file() => Flag::joined("-include", header),
        _ => flag,
    }
}
