//! The text of LLVM's `print<da>`.

use std::io::Write;

use depan::Options;

use super::{Report, Subject};
use crate::llvm;
use crate::run::Stop;

pub struct Llvm {
    pub options: Options,
}

impl Report for Llvm {
    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let (analyser, analysis) = subject.analyse(&self.options);
        Ok(llvm::print(subject.module, subject.function, subject.flow, &analyser, &analysis, out)?)
    }
}
