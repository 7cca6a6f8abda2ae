//! Holds an annotated program to the results of the original, and to each promise that was written into it.

use std::process::Command;

use depan_interp::{Argument, Buffer, Cell, Fill, Input};
use depan_ir::ControlFlow;
use depan_rewrite::Summary;

use crate::Tally;
use crate::equivalence::{self, Outcome, run};
use crate::sources::Source;

/// Which loops get a second copy.
#[derive(Clone, Copy)]
pub enum Versioning {
    WhereItPays,
    /// With all the tests of lengths and strides, but passed by loops as short as the generated ones.
    FromTwoIterations,
    Everywhere,
}

/// The first function of a module annotated.
pub fn annotated(text: &str, versioning: Versioning, probe: Option<&str>) -> (String, Summary) {
    let (module, mut options) = (depan_ir::parse(text).unwrap(), depan_rewrite::Options::default());
    options.everywhere = !matches!(versioning, Versioning::WhereItPays);
    options.least_iterations = matches!(versioning, Versioning::FromTwoIterations).then_some(2);
    options.probe = probe.map(String::from);
    let (edits, summary) = depan_rewrite::annotate(text, &module, &[&module.functions[0]], &options);
    (edits.apply(), summary)
}

pub fn judge(source: Source, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let program = source.program(seed);
    let versioning = match seed % 4 {
        0 => Versioning::WhereItPays,
        1 => Versioning::FromTwoIterations,
        _ => Versioning::Everywhere,
    };
    let (text, summary) = annotated(&program.text, versioning, None);
    if summary.changed == 0 {
        return if text == program.text { Ok(()) } else { Err("the text changed, and no loop did".into()) };
    }
    let before = depan_ir::parse(&program.text).map_err(|error| error.to_string())?;
    let after = depan_ir::parse(&text).map_err(|error| format!("the output is not valid: {error}"))?;
    let Summary { parallel, scoped, versioned, reordered, .. } = summary;
    for (kind, count) in
        [("parallel", parallel), ("scoped", scoped), ("versioned", versioned), ("reordered", reordered)]
    {
        (0..count).for_each(|_| tally.count("treatments", kind));
    }
    let [loops_before, loops_after] =
        [&before, &after].map(|module| ControlFlow::new(&module.functions[0]).loop_count());
    for (kind, is_there) in [
        ("overflow flags", text.contains(".with.overflow.i64(i64 %depan")),
        ("copied nest", loops_after > loops_before + versioned),
        ("remembered answer", text.contains(".passed = ")),
        ("bypass", text.contains(".long:")),
    ] {
        if is_there {
            tally.count("guards", kind);
        }
    }
    equivalence::judge(source.profile(), &program, [&before, &after], tally)
}

/// A C function as the vectorizer would see it, beside what `annotate` makes of that by default.
struct Kernel {
    plain: String,
    annotated: String,
}

impl Kernel {
    fn new(source: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("f.c"), source).unwrap();
        let flags = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm f.c -o -".split(' ');
        let output = Command::new("clang-22").args(flags).current_dir(&folder).output().expect("it starts");
        let plain = String::from_utf8(output.stdout).unwrap();
        Kernel { annotated: annotated(&plain, Versioning::WhereItPays, None).0, plain }
    }

    /// The annotated run, which has to store what the plain one does. The first argument points to 64 KiB.
    fn run(&self, numbers: &[i64], cells: &[Cell]) -> Outcome {
        let arguments = numbers.iter().map(|&number| Argument::int(number));
        let arguments = [Argument::Pointer { buffer: 0, offset: 0 }].into_iter().chain(arguments).collect();
        let mut input = Input::new(arguments, vec![Buffer::new(1 << 16, Fill::Random)]);
        (input.cells, input.max_steps) = (cells.to_vec(), 1_000_000);
        let [before, after] = [&self.plain, &self.annotated].map(|text| depan_ir::parse(text).unwrap());
        let [expected, found] = [&before, &after].map(|module| run(module, &input, before.unused_metadata_id()));
        assert!(expected.end.is_defined() && found.end.is_defined(), "{:?}, {:?}", expected.end, found.end);
        assert!(found.stored == expected.stored && found.false_promise.is_none(), "{}", self.annotated);
        found
    }
}

const FAST: [u64; 2] = [1, 0];
const SLOW: [u64; 2] = [0, 1];

#[test]
fn a_guard_that_depends_on_the_outer_counter_runs_once() {
    let kernel = Kernel::new(
        "void f(char *a, long rows, long n, long ld) {
           for (long j = 0; j < rows; j++) for (long i = 0; i < n + j; i++) a[(j + 1) * ld + i] += a[2 * i];
         }",
    );
    let [few, many] = [20, 40].map(|rows| kernel.run(&[rows, 40, 200], &[]));
    assert_eq!((few.copies, many.copies), (FAST, FAST));
    assert!(few.guard_instructions == many.guard_instructions && many.guard_instructions < 200);

    // Only the last rows are so long that their reads reach the row that is written.
    assert_eq!(kernel.run(&[40, 40, 100], &[]).copies, SLOW);

    let short = kernel.run(&[2, 2, 200], &[]);
    assert!(short.copies == SLOW && short.guard_instructions <= 10, "{}", short.guard_instructions);
}

#[test]
fn short_rows_skip_a_guard_that_has_to_stay_in_the_nest() {
    let kernel = Kernel::new(
        "struct image { unsigned char *pixels; long width; };
         void f(struct image *image, long rows) {
           for (long y = 0; y < rows; y++) for (long x = 0; x < image->width; x++) image->pixels[256 * y + x] += 1;
         }",
    );
    let run = |rows: i64, width: i64| {
        let pixels = Cell { buffer: 0, offset: 0, size: 8, value: Argument::Pointer { buffer: 0, offset: 64 } };
        kernel.run(&[rows], &[pixels, Cell { buffer: 0, offset: 8, size: 8, value: Argument::int(width) }])
    };
    let short = run(200, 3);
    assert!(short.copies == SLOW && short.guard_instructions <= 10, "{}", short.guard_instructions);

    let long = run(5, 250);
    assert!(long.copies[0] >= 5 && long.copies[1] == 0, "{:?}", long.copies);
    assert!(long.guard_instructions < 5 * 250 / 4, "{}", long.guard_instructions);
}

#[test]
fn a_loop_that_cannot_pay_for_its_guard_gets_no_copy() {
    let is_versioned = |body: &str| {
        let kernel = Kernel::new(&format!("void f(char *a, char *b, long n, long ld) {{ {body} }}"));
        kernel.annotated.contains(".slow:")
    };
    assert!(is_versioned("for (long i = 0; i < 900; i++) a[ld + i] += a[n - i];"));
    assert!(!is_versioned("for (long i = 0; i < 9; i++) a[ld + i] += a[n - i];"));
    // LLVM has vectors only for `ld == 1`, which is no matrix.
    assert!(!is_versioned("for (long j = 0; j < n; j++) for (long i = 0; i < n; i++) a[i * ld + j] += b[i * ld + j];"));
}
