//! A file as it was read, and the same bytes with directives among its lines.

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use depan_openmp::Chosen;
use diffy::DiffOptions;

use crate::diagnostic::Failure;
use crate::output::Output;
use crate::report::whole::shortened;

pub(super) struct Snapshot {
    bytes: Vec<u8>,
    pub is_header: bool,
}

impl Snapshot {
    pub fn new(bytes: &[u8], is_header: bool) -> Self {
        Self { bytes: bytes.into(), is_header }
    }

    /// Each directive ends its lines as the line before it does.
    pub fn with_directives(&self, chosen: &[&Chosen]) -> Vec<u8> {
        let (mut new, mut rest) = (Vec::new(), &self.bytes[..]);
        let mut line_end: &[u8] = b"\n";
        for number in 1.. {
            for line in chosen.iter().filter(|chosen| chosen.line == number).flat_map(|chosen| chosen.text.lines()) {
                new.extend([line.as_bytes(), line_end].concat());
            }
            let Some(length) = rest.iter().position(|byte| b"\r\n".contains(byte)) else { break };
            line_end = if rest[length..].starts_with(b"\r\n") { b"\r\n" } else { &rest[length..=length] };
            let (line, after) = rest.split_at(length + line_end.len());
            new.extend(line);
            rest = after;
        }
        new.extend(rest);
        new
    }

    /// The compiler read the file at some time after the run `started`, and before these bytes were read.
    pub fn check_unchanged(&self, path: &Path, started: SystemTime) -> Result<(), Failure> {
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        let is_touched = modified.is_ok_and(|time| started <= time && time <= SystemTime::now());
        if is_touched || std::fs::read(path).ok().as_ref() != Some(&self.bytes) {
            let failure =
                Failure::new(format!("{} has changed since it was read, and is left alone", shortened(path).display()));
            return Err(failure.help("run depan again"));
        }
        Ok(())
    }

    pub fn replace(&self, path: &Path, new: &[u8]) -> Result<(), Failure> {
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Failure::new(format!("cannot write {}: it is read-only", shortened(path).display())));
        }
        let mut output = Output::open(Some(path), [])?;
        output
            .write_all(new)
            .map_err(|error| output.describe(error))
            .and_then(|()| output.finish())
            .map_err(Failure::new)
    }

    pub fn diff(&self, path: &Path, new: &[u8]) -> Vec<u8> {
        let name = |side: &str| format!("{side}/{}", path.to_string_lossy().trim_start_matches('/'));
        let mut options = DiffOptions::new();
        options.set_original_filename(name("a")).set_modified_filename(name("b"));
        let diff = options.create_patch_bytes(&self.bytes, new).to_bytes();
        // `patch` ends a name at a blank, unless a tab follows it.
        let end_of_name: &[u8] = if name("a").contains(' ') { b"\t\n" } else { b"\n" };
        diff.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>().join(end_of_name)
    }
}
