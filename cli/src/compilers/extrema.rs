//! Computes `std::min`, `std::max` and `std::clamp` of numbers by value.
//!
//! They return a reference to one of their arguments. Inlined, that would keep each variable that they are given in memory, where
//! it is neither a counter nor a reduction.
//!
//! # Why the program stays the same
//!
//! The standard says which argument each returns, and that each reads all its arguments. A call is replaced only if its result is
//! used for nothing but to read the number, with no write to an argument in between.

use depan_ir::text::{Edits, TokenKind, tokens};
use depan_ir::{ControlFlow, Function, Op, Type, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
enum Choice {
    Min,
    Max,
    Clamp,
}

/// A call of one of the three, with the instruction that compares its numbers by `<`.
struct Extremum<'f> {
    choice: Choice,
    less: &'static str,
    arguments: &'f [ValueId],
}

/// Returns the calls that it has replaced.
pub fn replace<'s>(function: &Function<'s>, edits: &mut Edits<'s>) -> FxHashSet<ValueId> {
    let calls: FxHashMap<_, _> =
        function.instructions().filter_map(|call| Some((call, extremum(function, call)?))).collect();
    let mut replaced = FxHashSet::default();
    if calls.is_empty() {
        return replaced;
    }
    let mut uses = FxHashMap::<ValueId, usize>::default();
    function
        .instructions()
        .flat_map(|user| function[user].op.operands())
        .for_each(|used| *uses.entry(used).or_default() += 1);
    // A reference that is bound to the result is a slot.
    function.promoted_values().iter().for_each(|&(_, held)| *uses.entry(held).or_default() += 1);
    let flow = ControlFlow::new(function);
    for load in function.instructions() {
        let Op::Load(access) = &function[load].op else { continue };
        let tree = tree_of(&calls, access.pointer);
        let is_alone = |call: &ValueId| uses[call] == 1 && reaches_unwritten(function, &flow, &calls, *call, load);
        let is_number = matches!(function[load].ty, Type::Int(_) | Type::Float(32 | 64));
        if !tree.is_empty() && is_number && !access.volatile && tree.iter().all(is_alone) {
            write(function, &calls, &tree, load, edits);
            replaced.extend(tree);
        }
    }
    replaced
}

fn extremum<'f>(function: &'f Function<'_>, call: ValueId) -> Option<Extremum<'f>> {
    let Op::Call(call) = &function[call].op else { return None };
    let symbol = call.callee_name?;
    let in_std = symbol.strip_prefix("_ZSt").or_else(|| symbol.strip_prefix("_ZNSt3__1"))?;
    let names = [("3min", Choice::Min, 2), ("3max", Choice::Max, 2), ("5clamp", Choice::Clamp, 3)];
    let (_, choice, _) =
        names.into_iter().find(|&(name, _, count)| in_std.starts_with(name) && call.args.len() == count)?;
    // The one template argument is a builtin type, and the result is a reference to it.
    let (head, _) = in_std.split_once("ERKT_")?;
    let less = match head.trim_end_matches('E').rsplit_once('I')?.1 {
        "f" | "d" => "fcmp olt",
        "a" | "s" | "i" | "l" | "x" => "icmp slt",
        "h" | "t" | "j" | "m" | "y" => "icmp ult",
        _ => return None,
    };
    let is_named = |&argument: &ValueId| {
        function[argument].ty == Type::Ptr(0)
            && !matches!(function[argument].op, Op::Gep { .. } if function[argument].block.is_none())
    };
    call.args.iter().all(is_named).then_some(Extremum { choice, less, arguments: &call.args })
}

/// The calls that a pointer comes from.
fn tree_of(calls: &FxHashMap<ValueId, Extremum<'_>>, pointer: ValueId) -> Vec<ValueId> {
    let Some(call) = calls.get(&pointer) else { return Vec::new() };
    call.arguments.iter().flat_map(|&argument| tree_of(calls, argument)).chain([pointer]).collect()
}

/// Whether straight code leads from a call to a load, and writes only temporaries that the call was not given.
fn reaches_unwritten(
    function: &Function<'_>,
    flow: &ControlFlow,
    calls: &FxHashMap<ValueId, Extremum<'_>>,
    call: ValueId,
    load: ValueId,
) -> bool {
    let next = |&value: &ValueId| {
        let block = function[value].block?;
        let in_next_block = || {
            flow.successors(block)
                .first()
                .filter(|&&next| flow.predecessors(next).len() == 1)
                .map(|&next| function[next].instructions[0])
        };
        function[block].instructions.get(function[value].position as usize + 1).copied().or_else(in_next_block)
    };
    let given: Vec<_> = tree_of(calls, call).iter().flat_map(|inner| calls[inner].arguments).collect();
    let is_harmless = |value: &ValueId| match &function[*value].op {
        Op::Store { access, .. } => {
            function[access.pointer].text.starts_with("%ref.tmp") && !given.contains(&&access.pointer)
        }
        Op::Call(other) => calls.contains_key(value) || other.intrinsic_family() == Some("lifetime.start"),
        Op::Load(_) | Op::Gep { .. } | Op::Cast { .. } | Op::Binary { .. } | Op::Float { .. } => true,
        _ => function[*value].promoted,
    };
    std::iter::successors(next(&call), next).find(|value| *value == load || !is_harmless(value)) == Some(load)
}

fn write<'s>(
    function: &Function<'s>,
    calls: &FxHashMap<ValueId, Extremum<'_>>,
    tree: &[ValueId],
    load: ValueId,
    edits: &mut Edits<'s>,
) {
    let ty = match function[load].ty {
        Type::Float(32) => "float".into(),
        Type::Float(_) => "double".into(),
        integer => integer.to_string(),
    };
    let text = function[load].text;
    let attachments = text.find(", !").map_or("", |start| &text[start..]);
    for &call in tree {
        let Extremum { choice, less, arguments } = calls[&call];
        let name = function.name_of(call);
        let place = tokens(function[call].text)
            .skip_while(|token| token.text != "!dbg")
            .nth(1)
            .filter(|token| token.kind == TokenKind::Metadata);
        let place = place.map(|node| format!(", !dbg {}", node.text)).unwrap_or_default();
        let mut lines = Vec::new();
        let mut values = Vec::new();
        for (position, (argument, spelled)) in arguments.iter().zip(spelled_arguments(function[call].text)).enumerate()
        {
            if calls.contains_key(argument) {
                values.push(spelled.into());
                continue;
            }
            values.push(format!("{name}.of{position}"));
            lines.push(format!("{name}.of{position} = load {ty}, ptr {spelled}{attachments}"));
        }
        let mut choose = |result: &str, [lesser, greater]: [&str; 2], [if_less, otherwise]: [&str; 2]| {
            lines.push(format!("{result}.less = {less} {ty} {lesser}, {greater}{place}"));
            lines.push(format!("{result} = select i1 {result}.less, {ty} {if_less}, {ty} {otherwise}{place}"));
        };
        let (first, second) = (&*values[0], &*values[1]);
        match choice {
            Choice::Min => choose(&name, [second, first], [second, first]),
            Choice::Max => choose(&name, [first, second], [second, first]),
            Choice::Clamp => {
                let raised = format!("{name}.raised");
                choose(&raised, [first, second], [second, first]);
                choose(&name, [&values[2], &raised], [&values[2], &raised]);
            }
        }
        if Some(&call) == tree.last() {
            let choice = lines.pop().unwrap_or_default();
            edits.replace(text, choice.replacen(&*name, &function.name_of(load), 1));
        }
        if let Op::Call(invoke) = &function[call].op {
            lines.extend(invoke.successors.first().map(|&next| format!("br label %{}", function[next].name)));
        }
        edits.replace(function[call].text, lines.join("\n  "));
    }
}

/// The arguments as the text has them, which is before any slot is promoted.
fn spelled_arguments(call: &str) -> Vec<&str> {
    let names = tokens(call).map(|token| token.text).skip_while(|word| !word.starts_with('@')).skip(1);
    names.take_while(|&word| word != "to").filter(|word| word.starts_with(['%', '@'])).collect()
}
