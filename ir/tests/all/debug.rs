//! Debug information leads back to the source.

use depan_ir::{ControlFlow, GlobalId, LoopId, MetadataId};

use crate::{id_of, named, read};

const WITH_DEBUG_INFO: &str = include_str!("with-debug-info.ll");

#[test]
fn locations_take_the_file_of_their_scope() {
    let module = read(WITH_DEBUG_INFO);
    let node = |name| named(&module.functions[0], name).location.unwrap();
    let place = |name| module.location(node(name)).map(|it| format!("{}:{}:{}", it.file, it.line, it.column));
    assert_eq!(place("%5").unwrap(), "a (line: 9)\\fill.cpp:3:5");
    assert_eq!(place("%6").unwrap(), "a (line: 9)\\fill.cpp:4:0");
    assert_eq!(place("%7"), None);
    assert_eq!(module.inlined_at(node("%6")), Some(node("%5")));
    assert_eq!(read("!0 = !DILocation(line: 1, scope: !0)").location(MetadataId::new(0)), None);
}

#[test]
fn values_are_named_only_if_they_are_the_variable() {
    let module = read(WITH_DEBUG_INFO);
    let function = &module.functions[0];
    let name = |value| function.source_name(id_of(function, value)).unwrap_or_default();
    assert_eq!(["%0", "%2", "%3", "%i.phi", "%6", "%7"].map(name), ["data", "data", "i", "i", "i", ""]);
    assert_eq!([0, 1].map(|index| module.source_name(GlobalId::new(index)).unwrap()), ["total", "fill"]);
}

#[test]
fn loops_carry_their_start_and_history() {
    let module = read(WITH_DEBUG_INFO);
    let function = &module.functions[0];
    let marks = module.loop_marks(function, &ControlFlow::new(function), LoopId::new(0));
    assert_eq!((marks.start.map(|start| start.line), marks.vectorized, marks.unroll_disabled), (Some(3), true, false));
}
