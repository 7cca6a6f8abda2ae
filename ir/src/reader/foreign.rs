//! Recognizes the files that get mistaken for IR text.

use crate::lines::BOM;

/// What `bytes` are, such as "LLVM bitcode" or "C or C++ source code", if they look like something other than IR
/// text. It goes by signatures and by how lines start, so ask it only about input that failed to be read.
pub fn describe_foreign(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Some("LLVM bitcode"),
        [0x7f, b'E', b'L', b'F', ..] => Some("an ELF object file or executable"),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => Some("a Mach-O object file or executable"),
        [0, b'a', b's', b'm', ..] => Some("a WebAssembly module"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16 text"),
        [0x1f, 0x8b, ..] => Some("a gzip file"),
        // The signature after a lossy conversion to text.
        _ if bytes.starts_with("BC\u{fffd}".as_bytes()) => Some("LLVM bitcode"),
        _ if bytes.starts_with(b"!<arch>\n") => Some("a static library"),
        _ => {
            let head = String::from_utf8_lossy(&bytes[..bytes.len().min(16 << 10)]);
            match head.trim_start_matches(BOM).split(['\n', '\r']).find_map(|line| language_of(line.trim())) {
                Some(Line::Ir) => None,
                _ if head.contains('\0') => Some("binary data"),
                Some(Line::Foreign(description)) => Some(description),
                None => None,
            }
        }
    }
}

enum Line {
    Ir,
    Foreign(&'static str),
}

fn language_of(line: &str) -> Option<Line> {
    let first = line.split(|c: char| c.is_whitespace() || "(<*\"".contains(c)).next()?;
    Some(Line::Foreign(match first.to_ascii_lowercase().as_str() {
        "define" | "declare" | "target" | "source_filename" | "attributes" => return Some(Line::Ir),
        _ if line.starts_with([';', '%', '@']) || line.starts_with("module asm") => return Some(Line::Ir),
        "#include" | "#define" | "#pragma" | "#if" | "#ifdef" | "#ifndef" | "typedef" | "template" | "namespace"
        | "void" | "int" | "long" | "char" | "unsigned" | "float" | "double" | "static" => "C or C++ source code",
        "fn" | "pub" | "impl" | "use" => "Rust source code",
        _ if line.starts_with("#[") || line.starts_with("#![") => "Rust source code",
        "func.func" | "llvm.func" => "MLIR",
        "module" if line.ends_with('{') => "MLIR",
        "subroutine" | "program" | "function" | "module" | "implicit" => "Fortran source code",
        ".text" | ".file" | ".section" | ".globl" => "assembly code",
        _ => return None,
    }))
}
