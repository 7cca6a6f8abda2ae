//! What a target computes without calling a routine of its compiler's library.

use crate::listing::ModuleText;

/// The architectures, by the start of their triples, that multiply and divide words in hardware.
const DIVIDING: [&str; 14] = [
    "x86_64",
    "i386",
    "i486",
    "i586",
    "i686",
    "aarch64",
    "arm64",
    "powerpc",
    "ppc",
    "s390x",
    "mips",
    "loongarch",
    "wasm32",
    "amd64",
];

/// The architectures that have the whole product of two words, but may lack a division.
const MULTIPLYING: [&str; 7] = ["arm", "thumbv7", "thumbv8a", "thumbv8r", "thumbv8m.main", "thumbv8.", "thumbv9"];

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub word_bits: u32,
    pub multiplies: bool,
    pub divides: bool,
}

impl Target {
    /// A module without a triple is taken to be for a host, and any unknown target to have neither operation.
    pub fn of(source: &ModuleText<'_, '_>) -> Self {
        let word_bits = source.word_bits();
        let Some(triple) = source.triple() else { return Target { word_bits, multiplies: true, divides: true } };
        let is_among = |architectures: &[&str]| architectures.iter().any(|name| triple.starts_with(name));
        let divides = is_among(&DIVIDING) || (triple.starts_with("riscv") && source.has_feature("+m"));
        Target { word_bits, multiplies: divides || is_among(&MULTIPLYING), divides }
    }
}
