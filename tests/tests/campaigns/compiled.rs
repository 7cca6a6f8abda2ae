//! Compiles samples of annotated and of transformed programs, and runs each beside its unoptimized original.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use depan_interp::{Access, Argument, Fill, Input, Interpreter, Observer, State, Value};
use depan_ir::{ControlFlow, Function, Module, Op, Type, ValueId};
use depan_tests::{Profile, Program};
use itertools::Itertools;

use crate::annotation::{Versioning, annotated};
use crate::transformation::transformed_at_random;
use crate::{Tally, chosen_seeds};

const PROGRAMS: usize = 80;

const PRELUDE: &str = r#"
    #include <stdio.h>
    #include <string.h>
    static _Alignas(4096) char memory[8][1 << 16], expected[8][1 << 16];
    static int copies[2];
    void probe(int is_fast) { copies[is_fast]++; }
"#;

/// The bytes that a run reads from its buffers before it writes them. The others do not matter.
struct FirstReads<'a> {
    function: &'a Function<'a>,
    input: &'a Input,
    bytes: BTreeMap<(usize, u64), Option<u8>>,
    latest: (usize, u64, u64),
    /// Whether it reads an address as a number, which is another outside the interpreter.
    reads_address: bool,
}

impl Observer for FirstReads<'_> {
    fn access(&mut self, _: &State, access: &Access<'_>) {
        self.latest = (access.object, access.offset, access.size);
        (0..access.size)
            .filter(|_| access.writes)
            .for_each(|at| _ = self.bytes.entry((access.object, access.offset + at)).or_default());
    }

    fn value(&mut self, _: &State, id: ValueId, value: &Value) {
        let (object, offset, size) = self.latest;
        if !matches!(self.function[id].op, Op::Load(_))
            || matches!(value, Value::Pointer(_))
            || object >= self.input.buffers.len()
        {
            return;
        }
        let mut pointers = self.input.cells.iter().filter(|cell| matches!(cell.value, Argument::Pointer { .. }));
        self.reads_address |=
            pointers.any(|cell| cell.buffer == object && cell.offset < offset + size && offset < cell.offset + 8);
        let Some(number) = value.as_int().and_then(|int| int.unsigned().to_u64()) else {
            return self.reads_address = true;
        };
        for (at, byte) in (0..size).zip(number.to_le_bytes()) {
            self.bytes.entry((object, offset + at)).or_insert(Some(byte));
        }
    }
}

fn in_c(argument: &Argument) -> String {
    match argument {
        Argument::Pointer { buffer, offset } => format!("(long)(memory[{buffer}] + {offset})"),
        Argument::Int(value) => format!("{value}L"),
        other => panic!("{other:?} has no form in C"),
    }
}

/// C statements that run both forms of program `seed` on an input and compare, if that run is defined.
fn comparison(module: &Module<'_>, seed: u64, input: &Input) -> Option<String> {
    let (function, mut input) = (&module.functions[0], input.clone());
    input.globals = Fill::Zero;
    let mut reads =
        FirstReads { function, input: &input, bytes: BTreeMap::new(), latest: (0, 0, 0), reads_address: false };
    let end = Interpreter::new(module, function, &ControlFlow::new(function)).run(&input, &mut reads);
    let fits = input.buffers.iter().all(|buffer| buffer.size <= 1 << 16);
    if !end.is_defined() || reads.reads_address || !fits {
        return None;
    }
    let bytes = reads
        .bytes
        .iter()
        .filter_map(|(&(buffer, offset), byte)| Some(format!("memory[{buffer}][{offset}] = {};", (*byte)?)));
    let cells = input
        .cells
        .iter()
        .map(|cell| format!("*(long *)(memory[{}] + {}) = {};", cell.buffer, cell.offset, in_c(&cell.value)));
    let (fill, arguments) = (bytes.chain(cells).join(""), input.arguments.iter().map(in_c).join(", "));
    Some(format!(
        r#"for (int form = 0; form < 2; form++) {{
             memcpy(expected, memory, sizeof memory);
             memset(memory, 0, sizeof memory);
             {fill}
             (form ? rewritten{seed} : original{seed})({arguments});
           }}
           if (memcmp(expected, memory, sizeof memory)) printf("program {seed} differs\n");
        "#
    ))
}

fn output(folder: &Path, command: &str, files: &[String]) -> [String; 2] {
    let words = command.split(' ').collect_vec();
    let output = Command::new(words[0]).args(&words[1..]).args(files).current_dir(folder).output().expect("it starts");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command}: {}\n{stdout}{stderr}", output.status);
    [stdout, stderr]
}

/// A generated program, and the text that it was rewritten to.
struct Rewritten {
    seed: u64,
    program: Program,
    text: String,
}

/// Runs the programs, which must give the results of their originals. Returns the compiler's remarks.
fn compare_compiled(programs: impl Iterator<Item = Rewritten>, flags: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (mut declarations, mut statements, mut names) = (String::new(), String::new(), Vec::new());
    for Rewritten { seed, program, text } in programs.take(PROGRAMS) {
        let module = depan_ir::parse(&program.text).unwrap();
        let function = &module.functions[0];
        let types = function
            .arguments
            .iter()
            .map(|&argument| if function[argument].ty == Type::Int(32) { "int" } else { "long" })
            .join(", ");
        for (name, text) in [(format!("original{seed}"), &program.text), (format!("rewritten{seed}"), &text)] {
            let renamed = text.replace("@nest", &format!("@{name}")).replace("@g ", &format!("@{name}_g "));
            std::fs::write(folder.path().join(format!("{name}.ll")), renamed.replace("target datalayout", ";"))
                .unwrap();
            writeln!(declarations, "void {name}({types});").unwrap();
        }
        statements.extend(program.inputs.iter().filter_map(|input| comparison(&module, seed, input)));
        names.push(seed);
    }
    let main = format!("{PRELUDE}{declarations}int main() {{ {statements} printf(\"%d %d\", copies[0], copies[1]); }}");
    std::fs::write(folder.path().join("main.c"), main).unwrap();
    let files =
        |stem: &str, extension: &str| names.iter().map(|seed| format!("{stem}{seed}.{extension}")).collect_vec();
    let [_, remarks] = output(folder.path(), &format!("clang-22 -w -c {flags}"), &files("rewritten", "ll"));
    output(
        folder.path(),
        "clang-22 -w main.c -lm -o main",
        &[files("original", "ll"), files("rewritten", "o")].concat(),
    );
    let [printed, _] = output(folder.path(), folder.path().join("main").to_str().unwrap(), &[]);
    let copies: Vec<usize> = printed.split(' ').map(|count| count.parse().expect(&printed)).collect();
    assert!(copies.iter().all(|&count| count > PROGRAMS / 4), "{copies:?}");
    remarks
}

#[test]
fn vectorized_copies_give_the_results_of_the_original() {
    // The driver has no global, and the bytes that calls read are not seen.
    let is_plain =
        |text: &str| !["@g,", "@g\n", "call void", "parallel_accesses"].iter().any(|part| text.contains(part));
    let programs = (0..).filter_map(|seed| {
        let program = Some(depan_tests::generate(Profile::Plans, seed)).filter(|program| is_plain(&program.text))?;
        let (text, summary) = annotated(&program.text, Versioning::Everywhere, Some("probe"));
        (summary.versioned + summary.reordered > 0).then_some(Rewritten { seed, program, text })
    });
    let remarks = compare_compiled(programs, "-O2 -mllvm -force-vector-width=8 -Rpass=loop-vectorize");
    let vectorized = remarks.matches("vectorization width: 8").count();
    assert!(vectorized > PROGRAMS / 2, "{vectorized}");
}

#[test]
fn transformed_nests_give_the_results_of_the_original() {
    let programs = chosen_seeds(u64::MAX / 2).filter_map(|seed| {
        let program = depan_tests::generate(Profile::Matrices, seed);
        let text = transformed_at_random(&program.text, seed, Some("probe"), &mut Tally::default()).legal?;
        Some(Rewritten { seed, program, text })
    });
    compare_compiled(programs, "-O2");
}
