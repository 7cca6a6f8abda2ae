//! Names and types as LLVM writes them. The `Display` forms of `llvm-ir` are for people, and do not parse.

use itertools::Itertools;
use llvm_ir::types::FPType;
use llvm_ir::{Name, Type, TypeRef};

pub(super) fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).format(""))
}

pub(super) fn identifier(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
    if is_plain { text.into() } else { string(text) }
}

pub(super) fn name(name: &Name) -> String {
    match name {
        Name::Name(text) => identifier(text),
        Name::Number(number) => number.to_string(),
    }
}

pub(super) fn local(value: &Name) -> String {
    format!("%{}", name(value))
}

pub(super) fn global(value: &Name) -> String {
    format!("@{}", name(value))
}

pub(super) fn label(block: &Name) -> String {
    format!("label %{}", name(block))
}

pub(super) fn assignment(result: &Name) -> String {
    format!("%{} = ", name(result))
}

pub(super) fn parameter_list(parameters: impl Iterator<Item = String>, is_variadic: bool) -> String {
    parameters.chain(is_variadic.then(|| "...".into())).join(", ")
}

pub(super) fn type_name(ty: &TypeRef) -> String {
    match ty.as_ref() {
        Type::VoidType => "void".into(),
        Type::IntegerType { bits } => format!("i{bits}"),
        Type::PointerType { addr_space: 0 } => "ptr".into(),
        Type::PointerType { addr_space } => format!("ptr addrspace({addr_space})"),
        Type::FPType(format) => match format {
            FPType::Half => "half",
            FPType::BFloat => "bfloat",
            FPType::Single => "float",
            FPType::Double => "double",
            FPType::FP128 => "fp128",
            FPType::X86_FP80 => "x86_fp80",
            FPType::PPC_FP128 => "ppc_fp128",
        }
        .into(),
        Type::FuncType { result_type, param_types, is_var_arg } => {
            format!("{} ({})", type_name(result_type), parameter_list(param_types.iter().map(type_name), *is_var_arg))
        }
        Type::VectorType { element_type, num_elements, scalable } => {
            format!("<{}{num_elements} x {}>", if *scalable { "vscale x " } else { "" }, type_name(element_type))
        }
        Type::ArrayType { element_type, num_elements } => format!("[{num_elements} x {}]", type_name(element_type)),
        Type::StructType { element_types, is_packed } => {
            let members = element_types.iter().map(type_name).join(", ");
            if *is_packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
        }
        Type::NamedStructType { name } => format!("%{}", identifier(name)),
        Type::X86_MMXType => "x86_mmx".into(),
        Type::X86_AMXType => "x86_amx".into(),
        Type::MetadataType => "metadata".into(),
        Type::LabelType => "label".into(),
        Type::TokenType => "token".into(),
        Type::TargetExtType => "target(\"unknown\")".into(),
    }
}
