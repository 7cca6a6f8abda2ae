//! Writes the attributes that the reader uses.

use llvm_ir::function::{FunctionAttribute, MemoryEffect, ParameterAttribute};

use super::spelling::{string, type_name};

/// Those of an argument or result, each with a space after it.
pub(super) fn of_value(attributes: &[ParameterAttribute]) -> String {
    let write = |attribute: &ParameterAttribute| match attribute {
        ParameterAttribute::NoAlias => "noalias ".into(),
        ParameterAttribute::NoCapture => "nocapture ".into(),
        ParameterAttribute::NoUndef => "noundef ".into(),
        ParameterAttribute::NonNull => "nonnull ".into(),
        ParameterAttribute::Returned => "returned ".into(),
        ParameterAttribute::ByVal(ty) => format!("byval({}) ", type_name(ty)),
        ParameterAttribute::Alignment(bytes) => format!("align {bytes} "),
        ParameterAttribute::Dereferenceable(bytes) => format!("dereferenceable({bytes}) "),
        _ => String::new(),
    };
    attributes.iter().map(write).collect()
}

/// Those of a definition or call, each with a space before it.
pub(super) fn of_function(attributes: &[FunctionAttribute]) -> String {
    let write = |attribute: &FunctionAttribute| match attribute {
        FunctionAttribute::Builtin => " builtin".into(),
        FunctionAttribute::NoBuiltin => " nobuiltin".into(),
        FunctionAttribute::NoReturn => " noreturn".into(),
        FunctionAttribute::NoSync => " nosync".into(),
        FunctionAttribute::NoUnwind => " nounwind".into(),
        FunctionAttribute::NullPointerIsValid => " null_pointer_is_valid".into(),
        FunctionAttribute::OptNone => " optnone".into(),
        FunctionAttribute::ReturnsTwice => " returns_twice".into(),
        FunctionAttribute::StrictFP => " strictfp".into(),
        FunctionAttribute::WillReturn => " willreturn".into(),
        FunctionAttribute::Memory { default, argmem, inaccessible_mem } => {
            let [other, arguments, inaccessible] = [default, argmem, inaccessible_mem].map(access);
            format!(" memory({other}, argmem: {arguments}, inaccessiblemem: {inaccessible})")
        }
        FunctionAttribute::StringAttribute { kind, .. } if kind.starts_with("no-builtin") => {
            format!(" {}", string(kind))
        }
        _ => String::new(),
    };
    attributes.iter().map(write).collect()
}

/// Stands in for the lost attributes of a declaration, two of which take promises away.
pub(super) fn of_declaration(name: &str) -> &'static str {
    match name {
        _ if name.starts_with("llvm.") && !name.ends_with("setjmp") => "",
        _ if name.starts_with("llvm.") => "returns_twice",
        _ => "nobuiltin",
    }
}

fn access(effect: &MemoryEffect) -> &'static str {
    match effect {
        MemoryEffect::None => "none",
        MemoryEffect::Read => "read",
        MemoryEffect::Write => "write",
        MemoryEffect::ReadWrite => "readwrite",
    }
}
