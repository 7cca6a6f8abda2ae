//! Loads an input: a file or standard input that holds IR text or bitcode, or a source file to compile.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use depan_ir::limits::TEXT_SIZE;
use depan_ir::{Module, describe_foreign};
use itertools::Itertools;

use crate::bitcode;
use crate::compilers::{Compilers, Language, SourceFile};
use crate::diagnostic::Failure;

const CARGO_RECIPE: &str =
    "cargo rustc --release -- --emit=llvm-ir -C codegen-units=1 -C debuginfo=2 -C linker-plugin-lto";

/// Where an input comes from.
pub enum Origin {
    Ir(PathBuf),
    Source(SourceFile),
}

impl Origin {
    pub fn of(path: &Path) -> Self {
        match Language::of_file(path) {
            Some(language) if path.is_file() => Self::Source(SourceFile::new(path, language)),
            _ => Self::Ir(path.into()),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Ir(path) | Self::Source(SourceFile { path, .. }) => path,
        }
    }

    pub fn source(&self) -> Option<&SourceFile> {
        if let Self::Source(source) = self { Some(source) } else { None }
    }

    pub fn load(&self, compilers: &Compilers) -> Result<Vec<Input>, Failure> {
        match self {
            Self::Ir(path) => Input::read_all(path),
            Self::Source(source) => {
                let input = Input::new(source.path.display().to_string(), compilers.compile(source)?)?;
                Ok(vec![Input { source: Some(source.clone()), ..input }])
            }
        }
    }
}

/// The text of one input.
pub struct Input {
    /// Its path as given; `-` for standard input.
    pub name: String,
    /// Its IR.
    pub text: String,
    /// The file that it was compiled from, unless it was given as IR.
    pub source: Option<SourceFile>,
    /// The bytes that it was decoded from, if those were not UTF-8.
    undecoded: Option<Vec<u8>>,
}

impl Input {
    /// Reads `path`, or standard input if it is `-`. Bitcode may hold several modules.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, Failure> {
        let name = path.display().to_string();
        if path.ends_with("Cargo.toml") {
            return Err(Failure::new(format!("{name}: expected LLVM IR, found a Cargo project")).help(format!(
                "run `{CARGO_RECIPE}`, and then `depan target/release/deps/*.ll`; see docs/getting-ir.md"
            )));
        }
        if path.ends_with("compile_commands.json") {
            return Err(Failure::new(format!("{name}: expected LLVM IR, found a compilation database"))
                .help(format!("give it with -p, as in `depan -p {name}`")));
        }
        if path.is_dir() {
            let files = path.join("*.ll");
            return Err(Failure::new(format!("{name}: expected LLVM IR, found a directory")).help(format!(
                "name the files in it, as in `depan {}`, or give a build folder with -p",
                files.display()
            )));
        }
        let bytes = read_bytes(path).map_err(|error| Failure::new(format!("{name}: {error}")))?;
        // A pipe hides the status of its first command. An empty file is a valid module.
        if path == "-" && bytes.trim_ascii().is_empty() {
            return Err(Failure::new("standard input is empty")
                .help("if a compiler was to write it, that has failed; see its messages above"));
        }
        if !bitcode::is_bitcode(&bytes) {
            return Ok(vec![Self::new(name, bytes)?]);
        }
        let modules = bitcode::modules(&name, &bytes)?;
        let numbered = |number: usize| if modules.len() == 1 { name.clone() } else { format!("{name}({number})") };
        (1..).zip(&modules).map(|(number, text)| Self::new(numbered(number), text.clone().into_bytes())).collect()
    }

    /// The same for a command that takes one module.
    pub fn read(path: &Path, compilers: &Compilers) -> Result<Self, Failure> {
        let inputs = Origin::of(path).load(compilers)?;
        inputs.into_iter().exactly_one().map_err(|_| {
            Failure::new(format!("{} holds several modules", path.display()))
                .help("take them apart with `llvm-modextract`")
        })
    }

    pub fn new(name: String, bytes: Vec<u8>) -> Result<Self, Failure> {
        // LLVM escapes other encodings everywhere but in comments, so replacing them changes no meaning.
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { name, text, source: None, undecoded: None }),
            Err(error) if let Some(description) = describe_foreign(error.as_bytes()) => {
                Err(foreign(&name, description))
            }
            Err(error) => {
                let text = String::from_utf8_lossy(error.as_bytes()).into_owned();
                Ok(Self { name, text, source: None, undecoded: Some(error.into_bytes()) })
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
            _ if self.source.is_some() => Failure::new(format!("{}: in its IR, {}", self.name, error.message)),
            _ => Failure::located(&self.name, &self.text, &error),
        })
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let refuse_above_limit = |size: u64| {
        if size > TEXT_SIZE as u64 {
            Err(io::Error::other(format!("a module may have at most {TEXT_SIZE} bytes")))
        } else {
            Ok(())
        }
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
        "C or C++ source code" => "give it as a file that ends in .c or .cpp, or compile it with `clang -S -emit-llvm`",
        "Fortran source code" => "give it as a file that ends in .f90 or .f, or compile it with `flang -S -emit-llvm`",
        "Rust source code" => "give it as a file that ends in .rs, or compile it with `rustc -O --emit=llvm-ir`",
        "UTF-16 text" => "save it as UTF-8",
        _ => "have the compiler write IR, as `clang -S -emit-llvm` does",
    };
    Failure::new(format!("{name}: expected LLVM IR, found {description}"))
        .help(format!("{help}; see docs/getting-ir.md"))
}
