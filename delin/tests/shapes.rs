//! Shapes of single accesses in a nest of two loops, `i < 5` around `j < columns`.

use depan_delin::{Site, delinearize};
use depan_ir::{ControlFlow, Op};
use depan_scev::{Poly, Reach, Scev};

/// The dimensions, subscripts and number of obligations of a 4-byte store at element `%at`.
fn shape(columns: &str, index: &str) -> String {
    let text = format!(
        "define void @f(ptr %a, i64 range(i64 4, 1000) %n, i64 range(i64 4, 1000) %lda) {{
         entry:
           %fewer = add i64 %n, -1
           %wider = add i64 %n, 1
           br label %i
         i:
           %row = phi i64 [ 0, %entry ], [ %row.next, %latch ]
           br label %j
         j:
           %column = phi i64 [ 0, %i ], [ %column.next, %j ]
           {index}
           %p = getelementptr i32, ptr %a, i64 %at
           store i32 0, ptr %p
           %column.next = add i64 %column, 1
           %more = icmp ne i64 %column.next, {columns}
           br i1 %more, label %j, label %latch
         latch:
           %row.next = add i64 %row, 1
           %again = icmp ne i64 %row.next, 5
           br i1 %again, label %i, label %done
         done:
           ret void
         }}"
    );
    let module = depan_ir::parse(&text).unwrap();
    let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
    let mut scev = Scev::new(&module, function, &flow);
    let store = function.instructions().find(|&value| matches!(function[value].op, Op::Store { .. })).unwrap();
    let address = scev.address(store, function[store].op.access().unwrap().pointer, Reach::Always(4)).unwrap();
    let found = delinearize(&scev, &[Site::new(address.offset(), address.context(), 4)]).remove(0);
    let mut list = |polys: &[Poly]| {
        let each =
            polys.iter().map(|poly| scev.lower(poly, 64).map(|expr| format!("[{}]", scev.display(expr))).unwrap());
        each.collect::<String>()
    };
    format!("{} {} {}", list(found.dimensions()), list(found.indices()), found.obligations().len())
}

fn rows(size: &str, shift: i64) -> String {
    format!("%start = mul i64 %row, {size}\n%plain = add i64 %start, %column\n%at = add i64 %plain, {shift}")
}

#[test]
fn a_row_that_fits_is_validated_and_one_element_more_is_not() {
    assert_eq!(shape("10", &rows("10", 0)), "[10] [{0,+,1}<%i>][{0,+,1}<%j>] 0");
    assert_eq!(shape("11", &rows("10", 0)), " [{{0,+,10}<%i>,+,1}<%j>] 0");
    assert_eq!(shape("%n", &rows("%n", 0)), "[%n] [{0,+,1}<%i>][{0,+,1}<%j>] 0");
    assert_eq!(shape("%wider", &rows("%n", 0)), "[%n] [{0,+,1}<%i>][{0,+,1}<%j>] 1");
}

#[test]
fn a_constant_goes_to_the_dimension_in_which_it_validates() {
    assert_eq!(shape("9", &rows("10", -9)), "[10] [{-1,+,1}<%i>][{1,+,1}<%j>] 0");
    assert_eq!(shape("%fewer", &rows("%n", 1)), "[%n] [{0,+,1}<%i>][{1,+,1}<%j>] 0");
    assert_eq!(shape("2", &rows("%n", -2)), "[%n] [{-1,+,1}<%i>][{(-2 + %n),+,1}<%j>] 0");
}

#[test]
fn a_row_size_may_be_a_sum() {
    assert_eq!(shape("%wider", &rows("%wider", 0)), "[(1 + %n)] [{0,+,1}<%i>][{0,+,1}<%j>] 0");
}

#[test]
fn an_unrelated_row_size_leaves_an_obligation() {
    assert_eq!(shape("%n", &rows("%lda", 0)), "[%lda] [{0,+,1}<%i>][{0,+,1}<%j>] 1");
    assert_eq!(shape("%n", &rows("100", 0)), "[100] [{0,+,1}<%i>][{0,+,1}<%j>] 1");
}
