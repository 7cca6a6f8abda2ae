//! The report of `compare`, for people.

use std::io::{self, Write};

use depan::demangle::demangled_path;
use depan_compare::{Class, Instance, Replay, Row, Summary};
use itertools::Itertools;

use super::Compared;
use crate::names::printable;

/// Writes the chosen pairs and a table of functions for each input, and then the totals.
pub fn write(out: &mut dyn Write, functions: &[Compared], summary: Summary) -> io::Result<()> {
    for of_input in functions.chunk_by(|a, b| a.input == b.input) {
        writeln!(out, "{}\n", printable(&of_input[0].input))?;
        for function in of_input {
            for row in &function.comparison.rows {
                for line in lines_of(&function.name, row).iter() {
                    writeln!(out, "  {}", printable(line))?;
                }
                writeln!(out)?;
            }
        }
        writeln!(out, "  {}  function", Class::ALL.iter().map(|class| class.title()).format("  "))?;
        for function in of_input {
            let cell = |&class: &Class| format!("{:1$}", function.comparison.summary.count(class), class.title().len());
            writeln!(out, "  {}  {}", Class::ALL.iter().map(cell).format("  "), printable(&readable(&function.name)))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{:15}{:9}", "pairs compared", summary.total())?;
    for &class in Class::ALL {
        let share = 100.0 * summary.count(class) as f64 / summary.total().max(1) as f64;
        writeln!(out, "  {:13}{:9} {share:5.1}%", class.title(), summary.count(class))?;
    }
    match functions.iter().map(|function| function.comparison.left_out).sum::<u64>() {
        0 => Ok(()),
        count => writeln!(out, "{:15}{count:9} with a marker or a promoted stack slot", "left out"),
    }
}

fn readable(symbol: &str) -> String {
    demangled_path(symbol).unwrap_or(symbol.to_owned())
}

fn lines_of(function: &str, row: &Row) -> Vec<String> {
    let mut lines = vec![format!("{} in {}", row.class.title(), readable(function))];
    let mut add = |label: &str, texts: &[String]| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        lines.extend(labels.zip(texts).map(|(label, text)| format!("  {label:9}{text}")));
    };
    for (label, side) in [("src", &row.src), ("dst", &row.dst)] {
        add(label, &[format!("#{}  {}", side.id, side.instruction)]);
    }
    add("LLVM", std::slice::from_ref(&row.llvm));
    add("assuming", &row.llvm_assumptions);
    let none = [row.apart_if_written.map_or("none".into(), |why| format!("none if one wrote, because {why}"))];
    add("depan", if row.depan.is_empty() { &none } else { &row.depan });
    add("reason", row.reason.map(String::from).as_slice());
    if row.unfinished_run.is_some() {
        add("note", &["they meet in this run, which is too long to finish and may go on to be undefined".into()]);
    }
    if let Some(replay) = row.refutation.as_ref().or(row.unfinished_run.as_ref()) {
        let arguments = replay.arguments.iter().map(|argument| format!("{} = {}", argument.name, argument.value));
        add("run", &[format!("@{function}({})", arguments.format(", "))]);
        add("memory", &replay.memory);
        add("first", &[instance(row, replay, &replay.first)]);
        add("then", &[instance(row, replay, &replay.second)]);
    }
    lines
}

fn instance(row: &Row, replay: &Replay, instance: &Instance) -> String {
    let side = if instance.access == row.src.id { "src" } else { "dst" };
    let verb = if instance.writes { "writes" } else { "reads" };
    let bytes = format!("{}..{}", instance.offset, instance.offset + instance.size);
    let when = match &instance.iteration[..] {
        [] => String::new(),
        iteration => format!(" in iteration ({})", iteration.iter().join(", ")),
    };
    format!("{side} {verb} bytes {bytes} of {}{when}", replay.object)
}
