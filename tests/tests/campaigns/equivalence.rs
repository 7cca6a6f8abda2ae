//! Holds a rewritten program to the results of the original, and to each promise that was written into it.

use std::collections::{BTreeMap, BTreeSet};

use depan_interp::{
    Access, Argument, Buffer, Direction, End, Fill, Input, Int, Interpreter, Observer, Promises, State, Trace, Value,
};
use depan_ir::{BlockId, ControlFlow, Function, MetadataId, Module, Op, PromiseFlags, ValueId};
use depan_tests::{Profile, Program};

use crate::Tally;
use crate::plans::UninitializedLoads;

/// The last that was stored at each byte: a value and the byte's place in it, or `None` if that is not computed.
type Stored = BTreeMap<(String, u64), Option<(Int, u64)>>;

/// What a run did.
struct Watch<'a> {
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    stored: Stored,
    /// The addresses of its loads.
    read: BTreeSet<u64>,
    /// Objects are numbered as the text first names them, which checks may change, so they go by name.
    objects: BTreeMap<usize, String>,
    /// How often it entered a fast copy, and a slow one.
    copies: [u64; 2],
    guard_instructions: u64,
    /// For each of the scopes that depan added, which start at `first_new`, the accesses since its declaration.
    scopes: BTreeMap<MetadataId, Vec<Scoped>>,
    first_new: MetadataId,
    broken_scope: Option<ValueId>,
}

struct Scoped {
    bytes: std::ops::Range<u64>,
    is_inside: bool,
}

impl Watch<'_> {
    fn note_object(&mut self, state: &State, id: ValueId) {
        if let (Op::Alloca(_) | Op::Global(_), Some(&Value::Pointer(own))) = (&self.function[id].op, state.value(id)) {
            self.objects.extend(state.locate(own).map(|(object, _)| (object, self.function.name_of(id).into())));
        }
    }

    /// An object that only a callee names goes by the order in which such objects are touched.
    fn name_of(&mut self, object: usize) -> String {
        let unnamed = self.objects.values().filter(|name| name.starts_with("object")).count();
        self.objects.entry(object).or_insert_with(|| format!("object {unnamed}")).clone()
    }

    fn new_scopes(&self, list: Option<MetadataId>) -> Vec<MetadataId> {
        let members = list.and_then(|list| self.module.metadata(list)).unwrap_or_default();
        members.iter().filter_map(|member| member.node()).filter(|&scope| scope >= self.first_new).collect()
    }
}

impl Observer for Watch<'_> {
    fn value(&mut self, state: &State, id: ValueId, _: &Value) {
        self.note_object(state, id);
        self.guard_instructions += u64::from(self.function.name_of(id).contains(".check."));
    }

    fn block(&mut self, state: &State, block: BlockId) {
        self.function.value_ids().filter(|_| block.index() == 0).for_each(|id| self.note_object(state, id));
        let name = &self.function[block].name;
        let stands_beside = |own: &str, other: &str| {
            let has_other =
                |stem: &str| self.function.blocks.iter().any(|block| block.name == format!("{stem}{other}"));
            name.strip_suffix(own).is_some_and(has_other)
        };
        self.copies[0] += u64::from(stands_beside(".fast", ".slow") || stands_beside(".enter", ".original"));
        self.copies[1] += u64::from(name.ends_with(".slow"));
        // The guard of a transformed nest has been entered, and has turned the run away.
        if name.ends_with(".original") {
            self.copies = [self.copies[0] - 1, self.copies[1] + 1];
        }
    }

    fn scopes_declared(&mut self, _: &State, list: MetadataId) {
        self.scopes.extend(self.new_scopes(Some(list)).into_iter().map(|scope| (scope, Vec::new())));
    }

    fn access(&mut self, state: &State, access: &Access<'_>) {
        let op = self.function.values.get(access.instruction.index()).map(|value| &value.op);
        let object = self.name_of(access.object);
        if object.starts_with("%depan.") {
            return;
        }
        if access.writes {
            let value = if let Some(&Op::Store { value, .. }) = op { state.value(value).and_then(bits) } else { None };
            let byte = |at: u64| ((object.clone(), access.offset + at), value.clone().map(|value| (value, at)));
            self.stored.extend((0..access.size).map(byte));
        } else {
            self.read.insert(access.address);
        }
        let tags = op.and_then(Op::access).map(|own| own.tags).unwrap_or_default();
        for (list, is_inside) in [(tags.scopes, true), (tags.noalias, false)] {
            for scope in self.new_scopes(list) {
                let bytes = access.address..access.address + access.size;
                let meets = |own: &Scoped| {
                    own.is_inside != is_inside && own.bytes.start < bytes.end && bytes.start < own.bytes.end
                };
                match self.scopes.get_mut(&scope).filter(|earlier| !earlier.iter().any(meets)) {
                    Some(earlier) => earlier.push(Scoped { bytes, is_inside }),
                    None => self.broken_scope = Some(access.instruction),
                }
            }
        }
    }
}

fn bits(value: &Value) -> Option<Int> {
    value.to_bits(64)
}

pub struct Outcome {
    pub end: End,
    pub stored: Stored,
    read: BTreeSet<u64>,
    pub copies: [u64; 2],
    pub guard_instructions: u64,
    /// Whether the input may have broken a promise of its own, or read what it never wrote.
    is_doubtful: [bool; 2],
    pub false_promise: Option<String>,
}

pub fn run(module: &Module<'_>, input: &Input, first_new: MetadataId) -> Outcome {
    let function = &module.functions[0];
    let flow = ControlFlow::new(function);
    let objects = (0..input.buffers.len()).map(|buffer| (buffer, format!("buffer {buffer}"))).collect();
    let (stored, read, copies, guard_instructions, scopes, broken_scope) = Default::default();
    let watch =
        Watch { module, function, stored, read, objects, copies, guard_instructions, scopes, first_new, broken_scope };
    let doubts = (Promises::new(module, function), UninitializedLoads { function, seen: false });
    let mut observers = ((watch, Trace::new(function, &flow)), doubts);
    let end = Interpreter::new(module, function, &flow).run(input, &mut observers);
    let ((watch, trace), (promises, uninitialized)) = observers;
    let is_new = |&id: &_| function[flow[id].latches[0]].loop_metadata.is_some_and(|node| node >= first_new);
    let parallel: Vec<_> = flow
        .loop_ids()
        .filter(is_new)
        .filter_map(|id| Some((id, module.parallel_accesses(function, &flow, id)?)))
        .collect();
    let carried = (!parallel.is_empty()).then(|| trace.conflicts()).into_iter().flatten().find(|conflict| {
        let carriers = conflict
            .vectors
            .iter()
            .filter_map(|vector| vector.directions.iter().position(|&way| way != Direction::Equal));
        carriers.map(|level| conflict.loops[level]).any(|carrier| {
            let has_both = |group: &[ValueId]| group.contains(&conflict.source) && group.contains(&conflict.sink);
            parallel.iter().any(|(id, group)| *id == carrier && has_both(group))
        })
    });
    let false_promise =
        carried.map(|conflict| conflict.sink).or(watch.broken_scope).map(|at| function[at].text.to_owned());
    let is_doubtful = [promises.doubted().is_some(), uninitialized.seen];
    let Watch { stored, read, copies, guard_instructions, .. } = watch;
    Outcome { end, stored, read, copies, guard_instructions, is_doubtful, false_promise }
}

/// Whether a call that only may stop has done so. The interpreter draws that by the step, which checks shift.
fn stops_by_chance(module: &Module<'_>, end: &End) -> bool {
    matches!(end, &End::Stopped(at) if matches!(&module.functions[0][at].op,
        Op::Call(call) if !call.attributes.flags.contains(PromiseFlags::NO_RETURN)))
}

/// Runs a program, as it was and as it is now, on each of its inputs.
pub fn judge(
    profile: Profile,
    program: &Program,
    [before, after]: [&Module<'_>; 2],
    tally: &mut Tally,
) -> Result<(), String> {
    for (number, input) in program.inputs.iter().enumerate() {
        let expected = run(before, input, before.unused_metadata_id());
        let is_doubtful = match profile {
            Profile::Plans => expected.is_doubtful[1],
            _ => expected.is_doubtful[0] && !program.has_stale_tags,
        };
        if !expected.end.is_defined() || is_doubtful {
            continue;
        }
        tally.runs += 1;
        let mut longer = input.clone();
        longer.max_steps *= 100;
        let found = run(after, &longer, before.unused_metadata_id());
        let result = |end: &End| if let End::Returned(Some(value)) = end { bits(value) } else { None };
        // What was poison or not computed may now be anything.
        let is_kept =
            |(byte, value): (_, &Option<_>)| found.stored.get(byte).is_some_and(|own| value.is_none() || own == value);
        // A loop that stays as it was keeps its author's promise, true or not.
        let is_broken_before = |at: &String| run(before, input, MetadataId::new(0)).false_promise.as_ref() == Some(at);
        match found.end {
            End::Unsupported(why, ..) => tally.skip(why),
            _ if !found.end.is_defined() => return Err(format!("input {number} ends as {:?}", found.end)),
            _ if let Some(at) = found.false_promise.filter(|at| !is_broken_before(at)) => {
                return Err(format!("input {number} breaks the promise at `{at}`"));
            }
            _ if stops_by_chance(before, &expected.end) || stops_by_chance(after, &found.end) => {
                tally.skip("a call stopped by chance");
            }
            _ if result(&expected.end).is_some_and(|value| Some(value) != result(&found.end))
                || expected.stored.len() != found.stored.len()
                || !expected.stored.iter().all(is_kept) =>
            {
                return Err(format!("input {number} has other results"));
            }
            // Nothing in these programs says that more may be read.
            _ if profile == Profile::Matrices && !found.read.is_subset(&expected.read) => {
                return Err(format!("input {number} reads what the original does not"));
            }
            _ => {}
        }
        ["fast", "slow"]
            .into_iter()
            .zip(found.copies)
            .filter(|copy| copy.1 > 0)
            .for_each(|copy| tally.count("copies", copy.0));
    }
    Ok(())
}

#[test]
fn a_false_promise_is_seen() {
    let text = |attachments: [&str; 3]| {
        let [load, store, latch] = attachments;
        format!(
            "define void @f(ptr %a) {{
             entry:
               call void @llvm.experimental.noalias.scope.decl(metadata !5)
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %loop ]
               %next = add i64 %i, 1
               %from = getelementptr i8, ptr %a, i64 %next
               %to = getelementptr i8, ptr %a, i64 %i
               %x = load i8, ptr %from{load}
               store i8 %x, ptr %to{store}
               %more = icmp ult i64 %next, 9
               br i1 %more, label %loop, label %done{latch}
             done:
               ret void
             }}
             !0 = distinct !{{!0, !1}}
             !1 = !{{!\"llvm.loop.parallel_accesses\", !2}}
             !2 = distinct !{{}}
             !3 = distinct !{{!3}}
             !4 = distinct !{{!4, !3}}
             !5 = !{{!4}}"
        )
    };
    let buffer = Buffer::new(16, Fill::Random);
    let input = Input::new(vec![Argument::Pointer { buffer: 0, offset: 0 }], vec![buffer]);
    let program = Program { text: String::new(), inputs: vec![input], has_stale_tags: false, is_vouched_for: false };
    let is_blamed = |before: &str, after: &str| {
        let [before, after] = [before, after].map(|text| depan_ir::parse(text).unwrap());
        judge(Profile::Plans, &program, [&before, &after], &mut Tally::default()).is_err()
    };
    let plain = text(["", "", ""]);
    let (plain, _) = plain.split_once("!0 = ").unwrap();
    let plain = plain.replace("call void @llvm.experimental.noalias.scope.decl(metadata !5)", "");
    let parallel = text([", !llvm.access.group !2", ", !llvm.access.group !2", ", !llvm.loop !0"]);
    assert!(is_blamed(&plain, &parallel));
    assert!(is_blamed(&plain, &text([", !noalias !5", ", !alias.scope !5", ""])));
    assert!(!is_blamed(&plain, &text(["", ", !llvm.access.group !2, !alias.scope !5", ", !llvm.loop !0"])));

    let marked = parallel.replace("!llvm.loop !0", "!llvm.loop !6") + "\n!6 = distinct !{!6, !1}";
    assert!(!is_blamed(&parallel, &marked));
    assert!(is_blamed(&text([", !llvm.access.group !2", "", ", !llvm.loop !0"]), &marked));
}
