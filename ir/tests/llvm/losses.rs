//! What `llvm-ir` does not keep becomes unknown or an error, never a guess.

use depan_ir::llvm::{Error, disassemble, llvm_ir, to_text};
use depan_ir::{Function, GepStep, Op, PromiseFlags, parse};

fn convert(text: &str) -> Result<String, Error> {
    to_text(&llvm_ir::Module::from_ir_str(text).unwrap())
}

fn first<'f>(function: &'f Function<'_>, opcode: &str) -> &'f Op<'f> {
    function.instructions().map(|id| &function[id]).find(|value| value.opcode() == opcode).map(|it| &it.op).unwrap()
}

#[test]
fn wide_constants_with_equal_low_words_stay_apart() {
    let text = convert("define i128 @f() { %x = sub i128 18446744073709551617, 1 \n ret i128 %x }").unwrap();
    let function = &parse(&text).unwrap().functions[0];
    let &Op::Binary { lhs, rhs, .. } = first(function, "sub") else { panic!("{text}") };
    let (Op::Call(left), Op::Call(right)) = (&function[lhs].op, &function[rhs].op) else { panic!("{text}") };
    assert_ne!(left.args, right.args);
}

#[test]
fn a_constant_address_keeps_its_object_and_loses_its_offset() {
    let text = "@g = global [9 x i32] zeroinitializer
        define void @f() { store i32 0, ptr getelementptr inbounds (i32, ptr @g, i64 2) \n ret void }";
    let text = convert(text).unwrap();
    let function = &parse(&text).unwrap().functions[0];
    let address = &function[first(function, "store").access().unwrap().pointer].op;
    let Op::Gep { base, steps, .. } = address else { panic!("{text}") };
    assert_eq!(function.name_of(*base), "@g");
    assert!(matches!(steps[..], [GepStep::Scaled { index, .. }] if matches!(function[index].op, Op::Call(_))));
}

#[test]
fn declarations_keep_the_attributes_that_take_promises_away() {
    for (name, attribute, flag) in
        [("malloc", "nobuiltin", PromiseFlags::NO_BUILTIN), ("_setjmp", "returns_twice", PromiseFlags::RETURNS_TWICE)]
    {
        let text = format!("declare ptr @{name}() {attribute} define void @f() {{ call ptr @{name}() \n ret void }}");
        let text = convert(&text).unwrap();
        let function = &parse(&text).unwrap().functions[0];
        assert!(matches!(first(function, "call"), Op::Call(call) if call.attributes.flags.contains(flag)), "{text}");
    }
}

#[test]
fn only_a_body_that_is_sure_to_run_stands_in_for_a_call_and_no_function_has_all_its_callers_known() {
    for (linkage, is_known) in [("internal", true), ("weak", false)] {
        let text = format!(
            "@table = global ptr @g
             define void @f() {{ call void @g(i32 1) \n ret void }} define {linkage} void @g(i32 %n) {{ ret void }}"
        );
        let text = convert(&text).unwrap();
        let module = parse(&text).unwrap();
        let [caller, callee] = &module.functions[..] else { panic!("{text}") };
        let call = caller.instructions().next().unwrap();
        assert_eq!(module.inlined_size(caller, call, 100).is_some(), is_known, "{text}");
        assert_eq!(callee.attributes.params[0].range, None, "{text}");
    }
}

#[test]
fn lost_control_flow_and_bundles_are_errors() {
    for text in [
        r#"define void @f() { callbr void asm "", "!i"() to label %a [label %b] a: ret void b: ret void }"#,
        "define void @f(i128 %x) { switch i128 %x, label %a [ i128 18446744073709551616, label %a ] a: ret void }",
        r#"define void @f() gc "statepoint-example" { ret void }"#,
        "define void @0() { ret void }",
    ] {
        assert!(matches!(convert(text), Err(Error::Incomplete(_))), "{text}");
    }
}

#[test]
fn a_panic_of_llvm_ir_is_an_error() {
    let text = "define void @f() personality ptr @f { invoke void @f() to label %done unwind label %pad
                pad: landingpad i8 cleanup \n br label %done \n done: ret void }";
    let mut module = llvm_ir::Module::from_ir_str(text).unwrap();
    assert!(to_text(&module).is_ok());
    let llvm_ir::Terminator::Invoke(invoke) = &mut module.functions[0].basic_blocks[0].term else { panic!() };
    invoke.function_ty = module.types.i32();
    assert!(matches!(to_text(&module), Err(Error::Panicked(_))));
}

#[test]
fn cut_off_bitcode_is_an_error() {
    assert!(matches!(disassemble(b"BC\xc0\xde\x35\x14\0\0"), Err(Error::Unreadable(_))));
}
