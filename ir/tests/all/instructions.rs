//! What each construct of the text becomes.

use depan_ir::{BlockId, Flags, Function, IntConstant, MetadataOperand, Op, Ordering, Predicate, Type};

use crate::{id_of, named, read};

const EVERY_CONSTRUCT: &str = include_str!("every-construct.ll");

fn operands(function: &Function<'_>, name: &str) -> Vec<String> {
    named(function, name).op.operands().iter().map(|&id| function.name_of(id).into()).collect()
}

#[test]
fn values_get_their_names_types_and_operands() {
    let module = read(EVERY_CONSTRUCT);
    let function = &module.functions[0];
    for (name, opcode, ty, expected) in [
        ("%2", "add", "i64", &["%0", "u0xFF"][..]),
        ("%7", "or", "i64", &["%2", "u0xFF"]),
        ("%less", "icmp", "i1", &["%\"a b\"", "255"]),
        ("%max", "call", "float", &["+inf", "+nan(0x1)", "@llvm.maxnum.f32"]),
        ("%odd", "fcmp", "i1", &["0x1.fp+13", "-1.5e-03"]),
        ("%lane", "extractelement", "double", &["%v", "1"]),
        ("%mixed", "shufflevector", "<3 x double>", &["%v", "poison", "<i32 0, i32 1, i32 poison>"]),
        ("%far", "addrspacecast", "ptr addrspace(3)", &["%p"]),
        ("%first", "extractvalue", "ptr", &["%pair"]),
        ("%new", "teleport", "i64", &["%p", "%next"]),
        ("{ ptr @table, <{ i8 }> <{ i8 0 }> }", "", "an aggregate", &["@table"]),
        ("getelementptr (%node, ptr @table, i64 0, i32 1)", "getelementptr", "ptr", &["@table", "0"]),
    ] {
        let value = named(function, name);
        assert_eq!((value.opcode(), value.ty.to_string().as_str()), (opcode, ty), "{name}");
        assert_eq!(operands(function, name), expected);
    }
    assert_eq!(named(function, "%7").text, "%7 = or disjoint i64 %2, 255");
    assert!(matches!(named(function, "%new").op, Op::Opaque(_)));
    assert!(matches!(named(function, "%less").op, Op::ICmp { predicate: Predicate::Ult, flags: Flags::SAME_SIGN, .. }));
    assert!(matches!(named(function, "@llvm.maxnum.f32").op, Op::Global(id) if module[id].name == "llvm.maxnum.f32"));
    assert_eq!((&*function.blocks[0].name, &*module.globals[1].name), ("1", "größe"));
}

#[test]
fn integers_are_sign_extended_from_their_width() {
    let function = &read(EVERY_CONSTRUCT).functions[0];
    let constant = |name| named(function, name).op.as_int().unwrap();
    assert_eq!(constant("255"), &IntConstant::from(-1));
    assert_eq!(constant("340282366920938463463374607431768211455"), &IntConstant::from(-1));
    assert_eq!(constant("18446744073709551616").to_integer(), 1_u128 << 64);
}

#[test]
fn atomics_keep_their_strongest_ordering() {
    let function = &read(EVERY_CONSTRUCT).functions[0];
    let describe = |name| named(function, name).op.access().map(|it| (it.ordering, it.volatile, it.size)).unwrap();
    assert_eq!(describe("%old"), (Ordering::Monotonic, true, Some(16)));
    assert_eq!(describe("%swap"), (Ordering::AcqRel, false, Some(8)));
    assert_eq!(describe("%seen"), (Ordering::Unordered, false, Some(8)));
}

#[test]
fn every_terminator_has_its_successors() {
    let function = &read(EVERY_CONSTRUCT).functions[1];
    let describe = |block: BlockId| {
        let mut successors = Vec::new();
        function[function.terminator(block)].op.for_each_successor(|target| successors.push(target));
        let names: Vec<_> = successors.iter().map(|&it| &*function[it].name).collect();
        format!("{}: {}", function[block].name, names.join(", "))
    };
    let expected = [
        "entry: jump, the loop, the loop",
        "the loop: the loop, jump",
        "jump: throw, computed",
        "computed: jump",
        "throw: windows, pad",
        "pad: ",
        "windows: future, dispatch",
        "dispatch: handler, cleanup",
        "handler: future",
        "cleanup: ",
        "future: end",
        "end: ",
    ];
    assert_eq!(function.block_ids().map(describe).collect::<Vec<_>>(), expected);
    assert_eq!(operands(function, "%i"), ["0", "%slot.phi"]);
    assert_eq!(function[id_of(function, "%list")].ty, Type::Ptr(0));
    assert_eq!([0, 1].map(|block| function.blocks[block].must_progress), [false, true]);
}

#[test]
fn tuples_are_readable() {
    use MetadataOperand::{Int, Node, Other, Str};
    let module = read(EVERY_CONSTRUCT);
    let tag = named(&module.functions[0], "%seen").op.access().unwrap().tags.tbaa.unwrap();
    assert_eq!(module.named_metadata("llvm.errno.tbaa"), [tag]);
    let loop_node = module.functions[1].blocks[1].loop_metadata.unwrap();
    assert_eq!(module.metadata(tag).unwrap(), [Str("int"), Node(loop_node), Int(-1), Other, Other, Other, Other]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let describe = |text: &str| format!("{:?}", read(text).functions).replace("\\r", "");
    let windows = format!("\u{feff}{}", EVERY_CONSTRUCT.trim_end().replace('\n', "\r\n"));
    assert_eq!(describe(&windows), describe(EVERY_CONSTRUCT));
}
