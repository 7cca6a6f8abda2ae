//! Sorts the words of the language, where the grammar must tell one kind from another without reading on.

use crate::{Scalar, limits};

/// Whether `word` starts an item at the top level.
pub(crate) fn is_item_word(word: &str) -> bool {
    matches!(word, "define" | "declare" | "attributes" | "target" | "source_filename" | "module")
}

#[rustfmt::skip]
pub(crate) fn is_opcode(word: &str) -> bool {
    matches!(
        word,
        "ret" | "br" | "switch" | "indirectbr" | "invoke" | "callbr" | "resume" | "catchswitch" | "catchret"
            | "cleanupret" | "unreachable" | "fneg" | "add" | "fadd" | "sub" | "fsub" | "mul" | "fmul" | "udiv" | "sdiv"
            | "fdiv" | "urem" | "srem" | "frem" | "shl" | "lshr" | "ashr" | "and" | "or" | "xor" | "extractelement"
            | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue" | "alloca" | "load" | "store" | "fence"
            | "cmpxchg" | "atomicrmw" | "getelementptr" | "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui"
            | "fptosi" | "uitofp" | "sitofp" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast"
            | "icmp" | "fcmp" | "phi" | "select" | "freeze" | "call" | "tail" | "musttail" | "notail" | "va_arg"
            | "landingpad" | "catchpad" | "cleanuppad"
    )
}

/// Whether `word` starts a constant, and so ends the attributes of an argument.
pub(crate) fn is_constant_word(word: &str) -> bool {
    match word {
        "noundef" | "nonnull" | "align" => false,
        "true"
        | "false"
        | "null"
        | "none"
        | "undef"
        | "poison"
        | "zeroinitializer"
        | "c"
        | "splat"
        | "asm"
        | "blockaddress"
        | "dso_local_equivalent"
        | "no_cfi"
        | "ptrauth" => true,
        _ => word.get(1..3) == Some("0x") || is_opcode(word),
    }
}

/// What a single word says of a type.
#[derive(Clone, Copy)]
pub(crate) enum TypeWord {
    Scalar(Scalar),
    Bytes(u32),
    Void,
    Unsized,
    Target,
}

#[inline(always)]
pub(crate) fn type_word(word: &str) -> Option<TypeWord> {
    let width = |digits: &str| digits.parse::<u64>().ok().map(|width| width.try_into().unwrap_or(u32::MAX));
    Some(match word.as_bytes() {
        b"ptr" => TypeWord::Scalar(Scalar::Ptr(0)),
        b"i32" => TypeWord::Scalar(Scalar::Int(32)),
        b"i64" => TypeWord::Scalar(Scalar::Int(64)),
        [b'i', b'0'..=b'9', ..] => TypeWord::Scalar(Scalar::Int(width(&word[1..])?)),
        [b'b', b'1'..=b'9', ..] => TypeWord::Bytes(width(&word[1..])?),
        b"half" | b"bfloat" => TypeWord::Scalar(Scalar::Float(16)),
        b"float" => TypeWord::Scalar(Scalar::Float(32)),
        b"double" => TypeWord::Scalar(Scalar::Float(64)),
        b"x86_fp80" => TypeWord::Scalar(Scalar::Float(80)),
        b"fp128" | b"ppc_fp128" => TypeWord::Scalar(Scalar::Float(128)),
        b"void" => TypeWord::Void,
        b"label" | b"metadata" | b"token" => TypeWord::Unsized,
        b"target" | b"x86_mmx" | b"x86_amx" => TypeWord::Target,
        _ => return None,
    })
}

#[inline]
pub(crate) fn is_type_word(word: &str) -> bool {
    type_word(word).is_some()
}

pub(crate) fn integer_width(word: &str) -> Option<u32> {
    match type_word(word)? {
        TypeWord::Scalar(Scalar::Int(width @ 1..=limits::INTEGER_WIDTH)) => Some(width),
        _ => None,
    }
}
