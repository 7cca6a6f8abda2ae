//! What the name of a project's compiler tells. depan never runs that compiler.

use std::path::{Path, PathBuf};

/// The version that is assumed of a GCC whose name has none.
const USUAL_GCC: u32 = 12;

const GNU_NAMES: [&str; 3] = ["gcc", "g++", "gfortran"];
const LLVM_NAMES: [&str; 8] = ["clang", "clang++", "flang", "armclang", "amdclang", "amdclang++", "icx", "icpx"];
const GENERIC_NAMES: [&str; 4] = ["cc", "c++", "f77", "f95"];

/// One of these is in the name of any target, after its architecture.
const SYSTEMS: [&str; 16] = [
    "linux", "none", "unknown", "elf", "eabi", "w64", "apple", "pc", "ibm", "sun", "wasi", "rtems", "freebsd",
    "netbsd", "openbsd", "zephyr",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Gcc { version: u32 },
    Llvm,
    Unknown,
}

pub struct Toolchain {
    /// With its links followed, if it is installed.
    pub path: PathBuf,
    pub family: Family,
    pub target: Option<String>,
    /// Whether it takes a `.c` file for C++.
    pub is_for_cpp: bool,
}

impl Toolchain {
    pub fn of_command(words: &[String], directory: &Path) -> Result<Self, String> {
        // Launchers such as ccache may come first.
        let mut leading = words.iter().take_while(|word| !word.starts_with(['-', '@']));
        let program = leading.find(|word| Name::of(word.as_ref()).is_some()).or(words.first());
        let program = Path::new(program.ok_or("its command is empty")?);
        if words.iter().take(2).any(|word| is_like_msvc(word.as_ref())) {
            return Err("its command is written for MSVC, and depan reads those for gcc and clang".into());
        }
        let installed = which::which_in(program, std::env::var_os("PATH"), directory).ok();
        let path = installed.and_then(|path| path.canonicalize().ok()).unwrap_or_else(|| directory.join(program));
        let given = Name::of(program);
        // `cc` is a link to the real compiler, and `gcc` to the one with a version in its name.
        let families = [Name::of(&path), given.clone()].into_iter().flatten().map(|name| name.family);
        let family = families.into_iter().find(|&family| family != Family::Unknown).unwrap_or(Family::Unknown);
        let file_name = program.file_name().unwrap_or_default().to_string_lossy();
        let is_for_cpp = file_name.contains("++") || file_name.ends_with("cxx") || file_name.starts_with("icp");
        Ok(Self { path, family, target: given.and_then(|name| name.target), is_for_cpp })
    }
}

fn is_like_msvc(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name == "cl" || name.ends_with("cl.exe") || name.starts_with("clang-cl")
}

/// A name such as `aarch64-linux-gnu-gcc-13`.
#[derive(Clone)]
struct Name {
    target: Option<String>,
    family: Family,
}

impl Name {
    /// `None` if it is no known name of a compiler.
    fn of(program: &Path) -> Option<Self> {
        let parts: Vec<_> = program.file_name()?.to_str()?.trim_end_matches(".exe").split('-').collect();
        let is_driver =
            |part: &&str| GNU_NAMES.contains(part) || LLVM_NAMES.contains(part) || GENERIC_NAMES.contains(part);
        let position = parts.iter().rposition(is_driver)?;
        let prefix = &parts[..position];
        let driver = parts[position];
        let suffix = &parts[position + 1..];
        let family = if GNU_NAMES.contains(&driver) {
            let version = suffix.iter().find_map(|part| part.split('.').next()?.parse().ok());
            Family::Gcc { version: version.unwrap_or(USUAL_GCC) }
        } else if LLVM_NAMES.contains(&driver) {
            Family::Llvm
        } else {
            Family::Unknown
        };
        let names_system = prefix.iter().skip(1).any(|part| SYSTEMS.iter().any(|system| part.starts_with(system)));
        let is_target = names_system || prefix == ["avr"] || prefix == ["msp430"];
        Some(Self { target: is_target.then(|| prefix.join("-")), family })
    }
}
