//! The text of LLVM's `print<da>`.

use std::io::{self, Write};

use depan::Options;

use super::{Report, Stop, Subject};
use crate::names::printable;

pub struct Llvm {
    pub options: Options,
}

impl Report for Llvm {
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let (analyser, analysis) = subject.analyse(&self.options);
        Ok(depan_compare::print(
            subject.module,
            subject.function,
            subject.flow,
            &analyser,
            &analysis,
            &mut Escaping(out),
        )?)
    }
}

/// Escapes the unprintable characters other than line ends. Each write must be whole characters, as `write!` makes.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (number, line) in String::from_utf8_lossy(bytes).split('\n').enumerate() {
            self.0.write_all(if number > 0 { b"\n" } else { b"" })?;
            self.0.write_all(printable(line).as_bytes())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
