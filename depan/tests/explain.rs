//! An explanation names the test that decided.

use depan::ir::ControlFlow;
use depan::{AccessId, Analyser, CheckKind, Explanation, Options};

/// Explains the two stores of `for (i = 0; i < 8; i++) { if (first) a[x] = 0; if (second) base[y] = 0; }`.
struct Stores {
    /// Instructions that define `%x` and `%y` from `%i`, `%n` and `%data`.
    indices: &'static str,
    conditions: [&'static str; 2],
    base: &'static str,
    options: Options,
}

impl Stores {
    fn at(indices: &'static str) -> Self {
        Self { indices, conditions: ["true", "true"], base: "%a", options: Options::default() }
    }

    fn explain(&self) -> Explanation {
        let Self { indices, conditions: [first, second], base, options } = self;
        let text = format!(
            "declare i64 @data() memory(none) nounwind willreturn
             define void @f(ptr %a, ptr %b, i64 %n) {{
             entry:
               %small = icmp slt i64 %n, 5
               %large = icmp sge i64 %n, 5
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %latch ]
               %data = call i64 @data()
               {indices}
               br i1 {first}, label %first, label %between
             first:
               %p = getelementptr inbounds i32, ptr %a, i64 %x
               store i32 0, ptr %p
               br label %between
             between:
               br i1 {second}, label %second, label %latch
             second:
               %q = getelementptr inbounds i32, ptr {base}, i64 %y
               store i32 0, ptr %q
               br label %latch
             latch:
               %next = add nuw nsw i64 %i, 1
               %more = icmp slt i64 %next, 8
               br i1 %more, label %loop, label %done
             done:
               ret void
             }}"
        );
        let module = depan::ir::parse(&text).unwrap();
        let function = &module.functions[0];
        Analyser::new(&module, function, &ControlFlow::new(function), options)
            .explain(AccessId::new(0), AccessId::new(1))
    }

    #[track_caller]
    fn assert_decided_by(&self, test: &str, dependences: usize) {
        let explanation = self.explain();
        assert!(explanation.test.starts_with(test), "{}", explanation.test);
        assert_eq!(explanation.dependences.len(), dependences, "{explanation:?}");
    }
}

const SAME_ELEMENT: &str = "%x = add nsw i64 %i, 0\n %y = add nsw i64 %i, 0";
const SHIFTED: &str = "%x = add nsw i64 %i, 0\n %y = add nsw i64 %i, 7";

#[test]
fn even_and_odd_elements_are_apart_by_divisibility() {
    Stores::at("%x = mul nsw i64 %i, 2\n %y = add nsw i64 %x, 1").assert_decided_by("divisibility", 0);
    Stores::at("%x = mul nsw i64 %i, 2\n %y = add nsw i64 %x, 2").assert_decided_by("integer solver", 1);
}

#[test]
fn distant_parts_of_an_array_are_apart_by_ranges() {
    Stores::at("%x = add nsw i64 %i, 0\n %y = add nsw i64 %i, 8").assert_decided_by("ranges", 0);
    Stores::at(SHIFTED).assert_decided_by("integer solver on byte offsets, which do not wrap", 1);
}

#[test]
fn fixed_elements_are_decided_by_their_gap() {
    Stores::at("%x = add nsw i64 %n, 0\n %y = add nsw i64 %n, 1").assert_decided_by("constant gap", 0);
    Stores::at("%x = add nsw i64 %n, 0\n %y = add nsw i64 %n, 0").assert_decided_by("constant gap", 2);
}

#[test]
fn each_level_names_its_own_test() {
    let stores = Stores::at(SAME_ELEMENT);
    stores.assert_decided_by("equal strides", 1);
    assert!(stores.explain().test.contains("; within one iteration of loop 0, constant gap"));
}

#[test]
fn stores_that_never_both_run_are_apart_by_their_guards() {
    Stores { conditions: ["%small", "%large"], ..Stores::at(SHIFTED) }.assert_decided_by("guards", 0);
    Stores { conditions: ["%small", "%small"], ..Stores::at(SHIFTED) }.assert_decided_by("integer solver", 1);
}

#[test]
fn an_answer_that_no_test_gave_says_so() {
    Stores::at("%x = add nsw i64 %i, 0\n %y = add nsw i64 %data, 0").assert_decided_by("no test: an index is data", 2);
    Stores { base: "%b", ..Stores::at(SAME_ELEMENT) }.assert_decided_by("aliasing: their bases differ", 2);
}

#[test]
fn an_answer_that_rests_on_an_assumption_says_so() {
    let mut stores = Stores { base: "%b", ..Stores::at(SAME_ELEMENT) };
    assert!(!stores.explain().test.contains("assumed"));
    stores.options.assume = vec![CheckKind::NoOverlap];
    let explanation = stores.explain();
    assert!(explanation.dependences.is_empty() && explanation.test.contains("assumed"), "{explanation:?}");
}

#[test]
fn guards_on_the_counter_order_stores_of_which_nothing_else_is_known() {
    let indices = "%x = add nsw i64 %data, 0\n %y = add nsw i64 %data, 1
                   %before = icmp slt i64 %i, %n\n %after = icmp sge i64 %i, %n\n %at = icmp eq i64 %i, %n";
    let sources = |conditions| -> Vec<usize> {
        let explanation = Stores { conditions, ..Stores::at(indices) }.explain();
        explanation.dependences.iter().map(|(edge, _)| edge.source.index()).collect()
    };
    assert_eq!(sources(["%before", "%after"]), [0]);
    assert_eq!(sources(["%after", "%before"]), [1]);
    assert_eq!(sources(["%at", "%at"]), [0; 0]);
    assert_eq!(sources(["%before", "%before"]), [0, 1]);
}

#[test]
fn a_guard_on_a_remainder_keeps_such_stores_some_iterations_apart() {
    let indices = "%x = add nsw i64 %data, 0\n %y = add nsw i64 %data, 1
                   %rest = urem i64 %i, 4\n %fourth = icmp eq i64 %rest, 0";
    let least_distance = |condition| {
        let explanation = Stores { conditions: [condition; 2], ..Stores::at(indices) }.explain();
        let vectors = explanation.dependences.iter().flat_map(|(edge, _)| edge.vectors.iter());
        vectors.filter_map(|vector| vector.min_distance).min()
    };
    assert_eq!((least_distance("%fourth"), least_distance("true")), (Some(4), Some(1)));
}
