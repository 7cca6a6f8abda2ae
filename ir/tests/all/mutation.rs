//! Damaged text is refused with a sensible error, or read into a module that keeps the reader's promises.

use depan_ir::{ControlFlow, Function, MetadataId, Module, Op, parse};

use crate::debug::WITH_DEBUG_INFO;
use crate::instructions::EVERY_CONSTRUCT;
use crate::seeds;

const EXTREMES: [&str; 12] =
    ["0", "-1", "4294967295", "18446744073709551615", "i0", "i65536", "\"", "é", "%", "!", "void", "%4294967295"];

fn mutate(text: &str, random: &mut fastrand::Rng) -> String {
    let separators: &[char] = if random.u8(..4) == 0 { &['\n'] } else { &[' ', '\n', ',', '(', ')'] };
    let mut pieces: Vec<&str> = text.split_inclusive(separators).collect();
    let (here, there) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
    let (word, separator) = pieces[here].split_at(pieces[here].trim_end_matches(separators).len());
    // A piece of the same kind is the likeliest to get past the grammar.
    let similar = pieces.iter().cycle().skip(there).take(pieces.len()).find(|it| it.get(..1) == word.get(..1));
    let replacement = match random.u8(..8) {
        0 => "",
        1 => EXTREMES[random.usize(..EXTREMES.len())],
        2 => &word[..word.floor_char_boundary(random.usize(..=word.len()))],
        3 => pieces[there],
        4 if random.u8(..8) == 0 => return pieces[..here].concat() + word,
        _ => similar.map_or("", |piece| piece.trim_end_matches(separators)),
    };
    pieces.splice(here..=here, [replacement, separator]);
    pieces.concat()
}

fn check_function(module: &Module<'_>, function: &Function<'_>) {
    let flow = ControlFlow::new(function);
    for id in flow.loop_ids() {
        module.loop_marks(function, &flow, id);
    }
    for &block in flow.reverse_post_order() {
        for (position, &id) in (0..).zip(&function[block].instructions) {
            let value = &function[id];
            assert_eq!((value.block, value.position), (Some(block), position));
            assert_eq!(value.op.is_terminator(), id == function.terminator(block));
            assert!(!value.opcode().is_empty() && !function.name_of(id).is_empty());
            function.source_name(id);
            for operand in value.op.operands().iter().map(|&operand| &function[operand]) {
                assert!(!operand.promoted);
                match value.op {
                    Op::Phi(_) => assert_eq!(operand.ty, value.ty),
                    _ => assert!(operand.block.is_none_or(|home| flow.dominates(home, block))),
                }
            }
        }
    }
}

#[test]
fn mutated_text_never_breaks_the_reader() {
    let (mut accepted, mut refused) = (0, 0);
    for mut random in seeds(12_000) {
        let mut text = mutate(if random.u8(..4) == 0 { WITH_DEBUG_INFO } else { EVERY_CONSTRUCT }, &mut random);
        while !text.is_empty() && random.u8(..4) == 0 {
            text = mutate(&text, &mut random);
        }
        match parse(&text) {
            Ok(module) => {
                accepted += 1;
                module.functions.iter().for_each(|function| check_function(&module, function));
                module.language();
                assert!((0..16).filter_map(|node| module.location(MetadataId::new(node))).all(|it| it.line > 0));
            }
            Err(error) => {
                refused += 1;
                assert!(text.get(error.span.clone()).is_some() && !error.message.contains(char::is_control), "{error}");
            }
        }
    }
    assert!(accepted > 1000 && refused > 1000);
}
