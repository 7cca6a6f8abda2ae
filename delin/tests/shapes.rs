//! Shapes of single accesses in a nest of two loops, `i < 5` around `j < columns`.

use depan_delin::{Site, delinearize, split_by_strides};
use depan_ir::{ControlFlow, Op};
use depan_scev::{Address, Poly, Reach, Scev};

/// Puts a question about the address of a 4-byte store at element `%at`.
fn ask<T>(columns: &str, index: &str, question: impl FnOnce(&mut Scev<'_>, &Address) -> T) -> T {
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
    question(&mut scev, &address)
}

fn list(scev: &mut Scev<'_>, polys: &[Poly]) -> String {
    polys.iter().map(|poly| scev.lower(poly, 64).map(|expr| format!("[{}]", scev.display(expr))).unwrap()).collect()
}

/// Its dimensions, subscripts and number of obligations.
fn shape(columns: &str, index: &str) -> String {
    ask(columns, index, |scev, address| {
        let found = delinearize(scev, &[Site::new(address.offset(), address.context(), 4)], &[]).remove(0);
        format!("{} {} {}", list(scev, found.dimensions()), list(scev, found.indices()), found.obligations().len())
    })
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

#[test]
fn a_triangle_adds_to_the_stride_only_where_it_starts_on_the_diagonal() {
    let dimension = |stride: &str, end: &str| {
        let shape = shape("%length", &format!("%length = {end} i64 %wider, %row\n{}", rows(stride, 0)));
        shape.split(' ').next().unwrap().to_owned()
    };
    assert_eq!([dimension("100", "add"), dimension("101", "sub")], ["[100]", "[100]"]);
}

#[test]
fn strides_are_split_only_if_all_are_run_time_values() {
    let axes = |column_stride: &str| {
        let index = format!("%x = mul i64 %row, %lda\n%y = mul i64 %column, {column_stride}\n%at = add i64 %x, %y");
        ask("10", &index, |scev, address| {
            let axes = split_by_strides(scev, &[address.offset()], scev.flow().loop_ids().next()?)?;
            Some(
                axes.into_iter()
                    .map(|axis| list(scev, &[axis.stride]) + &list(scev, &axis.indices))
                    .collect::<String>(),
            )
        })
    };
    assert_eq!(axes("%n").unwrap(), "[(4 * %n)][{0,+,1}<%j>][(4 * %lda)][{0,+,1}<%i>]");
    assert_eq!(axes("2"), None);
}
