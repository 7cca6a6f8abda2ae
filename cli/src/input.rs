//! Loads an input: a file or standard input, holding IR text or bitcode.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use depan_ir::limits::TEXT_SIZE;
use depan_ir::{Module, describe_foreign};

use crate::bitcode;
use crate::diagnostic::Failure;

/// The text of one input.
pub struct Input {
    /// Its path as given; `-` for standard input.
    pub name: String,
    /// Its IR.
    pub text: String,
    /// The bytes that it was decoded from, if those were not UTF-8.
    undecoded: Option<Vec<u8>>,
}

impl Input {
    /// Reads `path`, or standard input if it is `-`.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let name = path.display().to_string();
        if path.is_dir() {
            let files = path.join("*.ll");
            return Err(Failure::new(format!("{name}: expected LLVM IR, found a directory"))
                .help(format!("name the files in it, as in `depan {}`", files.display())));
        }
        let mut bytes = read_bytes(path).map_err(|error| Failure::new(format!("{name}: {error}")))?;
        if bitcode::is_bitcode(&bytes) {
            bytes = bitcode::disassemble(&name, &bytes)?;
        }
        // LLVM escapes other encodings everywhere but in comments, so replacing them changes no meaning.
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { name, text, undecoded: None }),
            Err(error) if let Some(description) = describe_foreign(error.as_bytes()) => {
                Err(foreign(&name, description))
            }
            Err(error) => {
                let text = String::from_utf8_lossy(error.as_bytes()).into_owned();
                Ok(Self { name, text, undecoded: Some(error.into_bytes()) })
            }
        }
    }

    /// Its IR as it was saved.
    pub fn bytes(&self) -> &[u8] {
        self.undecoded.as_deref().unwrap_or(self.text.as_bytes())
    }

    /// Parses and checks its text.
    pub fn parse(&self) -> Result<Module<'_>, Failure> {
        depan_ir::parse(&self.text).map_err(|error| match describe_foreign(self.text.as_bytes()) {
            Some(description) if error.span.end == 0 => foreign(&self.name, description),
            _ => Failure::located(&self.name, &self.text, &error),
        })
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let refuse_above_limit = |size: u64| match size > TEXT_SIZE as u64 {
        true => Err(io::Error::other(format!("a module may have at most {TEXT_SIZE} bytes"))),
        false => Ok(()),
    };
    let (source, size): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    refuse_above_limit(size)?;
    let mut bytes = Vec::with_capacity(size as usize);
    refuse_above_limit(source.take(TEXT_SIZE as u64 + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

fn foreign(name: &str, description: &str) -> Failure {
    let help = match description {
        "C or C++ source code" => "compile it with `clang -S -emit-llvm` first",
        "Fortran source code" => "compile it with `flang -S -emit-llvm` first",
        "Rust source code" => "compile it with `rustc -O --emit=llvm-ir` first",
        "UTF-16 text" => "save it as UTF-8",
        _ => "have the compiler write IR, as `clang -S -emit-llvm` does",
    };
    Failure::new(format!("{name}: expected LLVM IR, found {description}"))
        .help(format!("{help}; see docs/getting-ir.md"))
}
