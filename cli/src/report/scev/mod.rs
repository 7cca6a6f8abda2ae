//! `depan scev`: expressions and trip counts, in the layout of LLVM's `print<scalar-evolution>` or as JSON.

mod facts;

use std::io::{self, Write};

use depan_ir::Function;
use depan_scev::Int;
use itertools::Itertools;
use serde::Serialize;

use super::json::Layout;
use super::page::Page;
use super::{Report, Stop, Subject};
use facts::{Count, Facts, Loop, Value};

pub struct Evolution {
    /// `None` for text.
    json: Option<Layout>,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    input: &'a str,
    functions: Vec<Facts<'a>>,
}

impl Evolution {
    pub fn new(json: bool, has_several_inputs: bool) -> Self {
        Self { json: json.then(|| Layout::for_inputs(has_several_inputs)) }
    }
}

impl Report for Evolution {
    fn begin(&self, input: &str, _: &[&Function<'_>], out: &mut dyn Write) -> Result<(), Stop> {
        Ok(self.json.map_or(Ok(()), |layout| layout.open(&Document { schema: 1, input, functions: vec![] }, out))?)
    }

    fn function(&self, subject: &Subject<'_>, out: &mut dyn Write) -> Result<(), Stop> {
        let facts = subject.ask_core(Facts::gather);
        Ok(match self.json {
            Some(layout) => {
                layout.open_function(subject.position, &facts, &[], out).and_then(|()| layout.close_function(out))
            }
            None => write_text(&mut Page::new(out), &facts),
        }?)
    }

    fn end(&self, _: &str, out: &mut dyn Write) -> io::Result<()> {
        self.json.map_or(Ok(()), |layout| layout.close(out))
    }
}

fn write_text(page: &mut Page<'_>, facts: &Facts<'_>) -> io::Result<()> {
    let name = facts.name;
    page.line(format_args!("Printing analysis 'Scalar Evolution Analysis' for function '{name}':"))?;
    page.line(format_args!("Classifying expressions for: @{name}"))?;
    for value in &facts.values {
        page.line(format_args!("  {}", value.instruction))?;
        page.line(classification(value, &facts.loops))?;
    }
    page.line(format_args!("Determining loop execution counts for: @{name}"))?;
    // LLVM prints a loop after those inside it.
    facts.loops.iter().rev().try_for_each(|counts| write_counts(page, counts))
}

fn classification(value: &Value<'_>, loops: &[Loop<'_>]) -> String {
    let [unsigned, signed] = [&value.unsigned_range, &value.signed_range].map(|ends| range(ends, value.width));
    let text = format!("  -->  {} U: {unsigned} S: {signed}", value.expr);
    if value.in_loop.is_none() {
        return text;
    }
    let exit_value = value.exit_value.as_deref().unwrap_or("<<Unknown>>");
    let dispositions =
        value.dispositions.iter().map(|entry| format!("%{}: {:?}", loops[entry.in_loop].header, entry.kind));
    format!("{text}\t\tExits: {exit_value}\t\tLoopDispositions: {{ {} }}", dispositions.format(", "))
}

/// LLVM's ranges are half-open, may wrap, and have ends that print as signed numbers.
fn range((least, greatest): &(Int, Int), width: u32) -> String {
    let (start, end) = (least.wrap_signed(width), (greatest + &Int::from(1)).wrap_signed(width));
    if start == end { "full-set".into() } else { format!("[{start},{end})") }
}

fn write_counts(page: &mut Page<'_>, counts: &Loop<'_>) -> io::Result<()> {
    let has_several = counts.exits.len() > 1;
    let exits = if has_several { &counts.exits[..] } else { &[] };
    let marker = if has_several { "<multiple exits> " } else { "" };
    let total = |marker: &str, what: &str, count: &Option<Count>| match count {
        Some(_) => format!("Loop %{}: {marker}{what}backedge-taken count is {}", counts.header, text(count)),
        None => format!("Loop %{}: {marker}Unpredictable {what}backedge-taken count.", counts.header),
    };
    page.line(total(marker, "", &counts.backedge_taken_count))?;
    for exit in exits {
        page.line(format_args!("  exit count for {}: {}", exit.block, text(&exit.count)))?;
    }
    page.line(total("", "constant max ", &counts.constant_max_count))?;
    page.line(total("", "symbolic max ", &counts.symbolic_max_count))?;
    exits.iter().try_for_each(|exit| {
        page.line(format_args!("  symbolic max exit count for {}: {}", exit.block, text(&exit.symbolic_max_count)))
    })
}

fn text(count: &Option<Count>) -> String {
    match count {
        Some(Count::Constant { value, width: 1 }) => format!("i1 {}", !value.is_zero()),
        Some(Count::Constant { value, width }) => format!("i{width} {}", value.wrap_signed(*width)),
        Some(Count::Symbolic(text)) => text.clone(),
        None => "***COULDNOTCOMPUTE***".into(),
    }
}
