//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::diagnostic::Failure;

const BUFFER_SIZE: usize = 64 << 10;

pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    name: String,
    /// The file that is being written, and the one that it will replace.
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    pub fn standard() -> Self {
        Self::new(io::stdout(), "standard output".into(), None)
    }

    /// Standard output if there is no path, or it is `-`.
    pub fn open(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self, Failure> {
        path.filter(|&path| path != "-").map_or(Ok(Self::standard()), |path| Self::create(path, inputs))
    }

    /// Prepares to write `path`, which must not be one of `inputs`.
    fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self, Failure> {
        let name = path.display().to_string();
        let failure = |error: io::Error| Failure::new(format!("cannot write {name}: {}", error.kind()));
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A device or a pipe is written to, not replaced.
            return Ok(Self::new(File::create(path).map_err(failure)?, name, None));
        }
        let target = fs::canonicalize(path).unwrap_or(path.into());
        if inputs.iter().flat_map(fs::canonicalize).any(|input| input == target) {
            return Err(Failure::new(format!("cannot write {name}: it is also an input")));
        }
        let directory = target.parent().unwrap_or(Path::new(""));
        let draft = tempfile::Builder::new().prefix(".depan-").make_in(directory, |path| File::create_new(path));
        let (file, draft) = draft.map_err(failure)?.into_parts();
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions()).map_err(failure)?;
        }
        Ok(Self::new(file, name, Some((draft, target))))
    }

    fn new(writer: impl Write + Send + 'static, name: String, draft: Option<(TempPath, PathBuf)>) -> Self {
        Self { writer: BufWriter::with_capacity(BUFFER_SIZE, Box::new(writer)), name, draft }
    }

    /// Puts the file in place. An output that is dropped instead leaves no file.
    pub fn finish(mut self) -> io::Result<()> {
        let finished = self.flush().and_then(|()| match self.draft.take() {
            Some((draft, target)) => Ok(draft.persist(target)?),
            None => Ok(()),
        });
        finished.map_err(|error| self.describe(error))
    }

    /// `error`, with the name of this output.
    pub fn describe(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
