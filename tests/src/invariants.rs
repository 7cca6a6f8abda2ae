//! What must hold whatever the text: a sensible error, or a module and an analysis that keep their promises.

use depan::{Analyser, Analysis, CheckKind, Dependence, Direction, Options, Reason, Scope};
use depan_ir::{ControlFlow, Function, MetadataId, Module, Op, parse};

/// How many pairs of a function are explained, which costs more than finding them.
const EXPLAINED_PAIRS: usize = 2;

/// Reads `text`, and returns the module unless it is refused.
///
/// # Panics
///
/// If the reader breaks one of its promises.
pub fn check_reader(text: &str) -> Option<Module<'_>> {
    let module = parse(text)
        .inspect_err(|error| {
            assert!(text.get(error.span.clone()).is_some() && !error.message.contains(char::is_control), "{error}");
        })
        .ok()?;
    for function in &module.functions {
        check_structure(&module, function);
    }
    assert!((0..16).filter_map(|node| module.location(MetadataId::new(node))).all(|place| place.line > 0));
    Some(module)
}

/// Reads `text`, then analyses, explains and verifies each function. Returns whether the text was accepted.
///
/// # Panics
///
/// If any stage does, or gives an answer that contradicts itself.
pub fn check_pipeline(text: &str) -> bool {
    let Some(module) = check_reader(text) else { return false };
    let options = options_for(text);
    for function in &module.functions {
        let flow = ControlFlow::new(function);
        let mut analyser = Analyser::new(&module, function, &flow, &options);
        let analysis = analyser.analyse();
        for dependence in analysis.dependences() {
            check_dependence(&analysis, &dependence);
        }
        for verdict in &analysis.loops {
            assert!(verdict.checks.iter().all(|&check| check.index() < analysis.checks.len()));
            assert!(!verdict.parallel || verdict.max_safe_width.is_none(), "{verdict:?}");
        }
        for dependence in
            analysis.known_dependences().filter(|edge| edge.reason != Some(Reason::Budget)).take(EXPLAINED_PAIRS)
        {
            assert!(!analyser.explain(dependence.source, dependence.sink).dependences.is_empty(), "{dependence:?}");
        }
        assert_eq!(analyser.scev().verify(0).mismatches, []);
    }
    true
}

/// The options follow from the text, so that a failure needs nothing else to be repeated.
fn options_for(text: &str) -> Options {
    let bit = |position: u32| text.len() >> position & 1 == 1;
    let mut options = Options::default();
    options.scope = if bit(0) { Scope::Function } else { Scope::Nest };
    options.input_dependences = bit(1) && bit(2);
    options.assume = if bit(1) && bit(3) { CheckKind::ALL.to_vec() } else { Vec::new() };
    options
}

fn check_dependence(analysis: &Analysis, dependence: &Dependence) {
    let depth = analysis.common_loops(dependence.source, dependence.sink).len();
    assert!(!dependence.vectors.is_empty(), "{dependence:?}");
    for vector in dependence.vectors.iter() {
        assert_eq!((vector.direction.len(), vector.distance.len()), (depth, depth), "{dependence:?}");
        assert!(vector.unless.iter().all(|&check| check.index() < analysis.checks.len()));
        for (direction, distance) in vector.direction.iter().zip(&vector.distance) {
            let fits = |distance: i64| match direction {
                Direction::Less => distance > 0,
                Direction::Equal => distance == 0,
                Direction::Greater => distance < 0,
                Direction::Any => true,
            };
            assert!(distance.is_none_or(fits), "{dependence:?}");
        }
    }
}

fn check_structure(module: &Module<'_>, function: &Function<'_>) {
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
