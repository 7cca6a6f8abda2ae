//! What our reader makes of clang's text must be what LLVM makes of it, as far as `llvm-ir` can tell.

use std::path::Path;
use std::process::Command;

use depan_ir::llvm::{llvm_ir, to_text};
use depan_ir::{CallAttributes, Flags, Function, GepStep, Module, Op, ValueId, parse};

/// One line per instruction, without names or anything that `llvm-ir` loses.
struct Listing<'m> {
    module: &'m Module<'m>,
    function: &'m Function<'m>,
    instructions: Vec<ValueId>,
}

impl<'m> Listing<'m> {
    fn new(module: &'m Module<'m>, function: &'m Function<'m>) -> Self {
        let is_stand_in = |&id: &ValueId| function.name_of(id).starts_with("%depan.");
        Self { module, function, instructions: function.instructions().filter(|id| !is_stand_in(id)).collect() }
    }

    fn operand(&self, id: ValueId) -> String {
        let value = &self.function[id];
        match (&value.op, self.instructions.iter().position(|&other| other == id)) {
            (_, Some(position)) => format!("#{position}"),
            (Op::Global(global), _) => format!("{} {:?}", self.module[*global].name, self.module[*global].kind),
            (Op::Int(_), _) if value.ty.to_string() == "i128" => "i128 constant".into(),
            (Op::Int(_) | Op::Argument(_) | Op::Null | Op::Undef | Op::Poison, _) => format!("{:?}", value.op),
            _ => format!("{} constant", value.ty),
        }
    }

    fn line(&self, id: ValueId) -> String {
        let value = &self.function[id];
        let mut operands = value.op.operands();
        let details = match &value.op {
            Op::Binary { op, flags, .. } => format!("{op:?} {:?}", *flags - Flags::DISJOINT),
            Op::ICmp { predicate, .. } => format!("{predicate:?}"),
            Op::Phi(incoming) => format!("{:?}", incoming.iter().map(|(from, _)| from).collect::<Vec<_>>()),
            Op::Gep { flags, steps, .. } => {
                let bytes = steps.iter().map(|(GepStep::Field(bytes) | GepStep::Scaled { stride: bytes, .. })| bytes);
                format!("{:?} {:?}", *flags & Flags::IN_BOUNDS, bytes.collect::<Vec<_>>())
            }
            Op::Alloca(alloca) => format!("{:?} {}", alloca.element_size, alloca.align),
            Op::Load(access) | Op::Store { access, .. } => format!("{}", access.align),
            Op::AtomicRmw { operation, .. } => format!("{operation:?}"),
            Op::ExtractValue { index, .. } => index.to_string(),
            Op::Switch(switch) => switch.cases.iter().map(|&(case, _)| self.operand(case)).collect(),
            Op::Call(call) => {
                operands.retain(|operand| !call.bundle_operands.contains(operand));
                String::new()
            }
            Op::Pure(_) if value.opcode() == "landingpad" => return "landingpad".into(),
            _ => String::new(),
        };
        let access = value.op.access().map(|access| (access.size, access.volatile, access.ordering));
        let operands: Vec<_> = operands.iter().map(|&operand| self.operand(operand)).collect();
        let place = value.location.and_then(|node| self.module.location(node));
        let (opcode, mut successors) = (value.opcode(), Vec::new());
        value.op.for_each_successor(|target| successors.push(target));
        format!("{:?} {} {opcode} {details} {operands:?} {access:?} {successors:?} {place:?}", value.block, value.ty)
    }
}

/// Whether `converted` promises nothing that `original` does not.
fn promises_no_more(converted: &CallAttributes, original: &CallAttributes) -> bool {
    let (loose, tight) = (converted.memory, original.memory);
    let mut params = converted.params.iter().zip(&original.params);
    original.flags.contains(converted.flags - depan_ir::PromiseFlags::NO_BUILTIN)
        && loose.arguments.contains(tight.arguments)
        && loose.other.contains(tight.other)
        && params.all(|(converted, original)| original.flags.contains(converted.flags))
}

fn check(source: &str, flags: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (text, bitcode) = (folder.path().join("module.ll"), folder.path().join("module.bc"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let mut clang = Command::new("clang-19");
    clang.args(flags.split(' ')).args(["-S", "-emit-llvm", "-o"]).arg(&text).arg(&source);
    assert!(clang.status().expect("clang-19 is installed").success());
    assert!(Command::new("llvm-as-19").arg(&text).status().expect("llvm-19 is installed").success());

    let our_text = std::fs::read_to_string(text).unwrap();
    let their_text = to_text(&llvm_ir::Module::from_bc_path(&bitcode).unwrap()).unwrap();
    let ours = parse(&our_text).unwrap();
    let theirs = parse(&their_text).unwrap_or_else(|error| panic!("{flags}: {error}\n{their_text}"));
    assert!(!ours.functions.is_empty());
    assert_eq!(ours.functions.len(), theirs.functions.len());
    for (our_function, their_function) in ours.functions.iter().zip(&theirs.functions) {
        let context = format!("{} with {flags}", our_function.name);
        assert_eq!(our_function.name, their_function.name);
        assert!(promises_no_more(&their_function.attributes, &our_function.attributes), "{context}");
        let (left, right) = (Listing::new(&ours, our_function), Listing::new(&theirs, their_function));
        assert_eq!(left.instructions.len(), right.instructions.len(), "{context}");
        for (&our_id, &their_id) in left.instructions.iter().zip(&right.instructions) {
            let text = our_function[our_id].text;
            assert_eq!(left.line(our_id), right.line(their_id), "{context}: {text}");
            if let (Op::Call(ours), Op::Call(theirs)) = (&our_function[our_id].op, &their_function[their_id].op) {
                assert!(promises_no_more(&theirs.attributes, &ours.attributes), "{context}: {text}");
            }
        }
    }
}

#[test]
fn both_readers_agree_on_c() {
    for flags in ["-O0", "-O2 -g", "-O3 -ffast-math --target=x86_64-linux -march=skylake-avx512"] {
        check("tests/llvm/constructs.c", flags);
    }
}

#[test]
fn both_readers_agree_on_other_targets() {
    for target in ["aarch64-linux -march=armv8-a+sve", "powerpc64-linux", "wasm32"] {
        check("tests/llvm/constructs.c", &format!("-O2 --target={target}"));
    }
}

#[test]
fn both_readers_agree_on_exceptions() {
    for flags in ["-O0 --target=i386-linux", "-O2 -g --target=x86_64-linux", "-O2 --target=x86_64-pc-windows-msvc"] {
        check("tests/llvm/exceptions.cpp", flags);
    }
}
