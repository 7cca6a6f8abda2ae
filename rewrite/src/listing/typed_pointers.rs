//! Finds how the types of pointers are spelled in a function with typed pointers, such as `i32*`. The parser keeps only a
//! pointer's address space, but a new phi or cast has to repeat the whole type.

use depan_ir::text::{Token, TokenKind, range_of, tokens};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The types in `T* %p`, `phi T* [ %p` and `%p = phi T*`, by the name of the pointer.
pub(super) fn pointer_types(function_text: &str) -> FxHashMap<&str, &str> {
    let tokens = tokens(function_text).collect_vec();
    let mut types = FxHashMap::default();
    for star in tokens.iter().positions(|token| token.text == "*") {
        let mut following = tokens[star + 1..].iter().skip_while(|token| token.text == "[");
        let Some(name) = following.next() else { continue };
        if !matches!(name.kind, TokenKind::Local | TokenKind::Global) {
            continue;
        }
        let Some(start) = start_of_type(&tokens[..star]) else { continue };
        let start_offset = range_of(tokens[start].text, function_text).start;
        let end_offset = range_of(tokens[star].text, function_text).end;
        let spelling = &function_text[start_offset..end_offset];

        if let [.., result, _equals, opcode] = &tokens[..start]
            && opcode.text == "phi"
        {
            types.insert(result.text, spelling);
        }
        // A name before `=` starts the next instruction. A name before `(` is a callee, after the type of its result.
        let has_another_type = following.next().is_some_and(|token| matches!(token.text, "=" | "("));
        if !has_another_type {
            types.insert(name.text, spelling);
        }
    }
    types
}

/// The position of the first token of the type with which `tokens` end.
fn start_of_type(tokens: &[Token<'_>]) -> Option<usize> {
    let mut depth = 0u32;
    for (position, token) in tokens.iter().enumerate().rev() {
        match token.text {
            ")" | "]" | "}" | ">" => depth += 1,
            // A parenthesis does not start a type: a function's result, or `addrspace`, comes before it.
            "(" => depth = depth.checked_sub(1)?,
            "[" | "{" | "<" if depth == 1 => return Some(position),
            "[" | "{" | "<" => depth = depth.checked_sub(1)?,
            "*" | "addrspace" => {}
            _ if depth == 0 => return Some(position),
            _ => {}
        }
    }
    None
}
