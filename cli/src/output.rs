//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

use crate::diagnostic::Failure;

const BUFFER_SIZE: usize = 64 << 10;

pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    name: String,
    /// The file that is being written. On Linux it has no name until it is complete, so an interrupt leaves nothing.
    draft: Option<AtomicWriteFile>,
}

impl Output {
    pub fn standard() -> Self {
        Self::new(io::stdout(), "standard output".into(), None)
    }

    /// Prepares to write `path`, which must not be one of `inputs`. Without a path, or for `-`, it is standard output.
    pub fn open<'p>(path: Option<&Path>, inputs: impl IntoIterator<Item = &'p Path>) -> Result<Self, Failure> {
        let Some(path) = path.filter(|&path| path != "-") else { return Ok(Self::standard()) };
        let name = path.display().to_string();
        let failure = |error: io::Error| match path.parent().filter(|folder| *folder != "" && !folder.exists()) {
            Some(folder) => Failure::new(format!("cannot write {name}: there is no folder {}", folder.display())),
            None => Failure::new(format!("cannot write {name}: {error}")),
        };
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            // A device or a pipe is written to, not replaced.
            return Ok(Self::new(File::create(path).map_err(failure)?, name, None));
        }
        // Opening a pipe would take its input away.
        let handle = |input: &Path| {
            if input == "-" {
                Handle::stdin().ok()
            } else if input.is_file() {
                Handle::from_path(input).ok()
            } else {
                None
            }
        };
        if handle(path).is_some_and(|output| inputs.into_iter().filter_map(handle).any(|input| input == output)) {
            return Err(Failure::new(format!("cannot write {name}: it is also an input")));
        }
        let draft = AtomicWriteFile::open(fs::canonicalize(path).unwrap_or(path.into())).map_err(failure)?;
        Ok(Self::new(draft.as_file().try_clone().map_err(failure)?, name, Some(draft)))
    }

    fn new(writer: impl Write + Send + 'static, name: String, draft: Option<AtomicWriteFile>) -> Self {
        Self { writer: BufWriter::with_capacity(BUFFER_SIZE, Box::new(writer)), name, draft }
    }

    /// Puts the file in place. An output that is dropped instead leaves no file.
    pub fn finish(mut self) -> io::Result<()> {
        let finished = self.flush().and_then(|()| self.draft.take().map_or(Ok(()), AtomicWriteFile::commit));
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
