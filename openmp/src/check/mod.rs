//! Whether the loop directives that a file has already are right.
//!
//! # Why a safe directive is safe
//!
//! The IR is that of the program with its directives ignored, which gives the serial result. A directive is safe if its loop has a plan,
//! and the directive runs the loop as that plan says. It is a race only with evidence, and anything else is unknown.
//!
//! | Module | Question |
//! |---|---|
//! | `site`, `region` | Which loops are meant, and which code is around them? |
//! | `sharing`, `holding` | What do the clauses say, and which objects do the threads then share? |
//! | `lifetimes`, `accumulators` | Does a variable bring a value into an iteration, take one out of the loop, or sum something up? |
//! | `proof`, `roles`, `region_proof` | Is there a plan, does each variable have its role in it, and does the region leave the loop alone? |
//! | `clause_races`, `memory_races`, `region_races` | Is there evidence of a race? |
//! | `guards`, `reach` | Can the two accesses of that evidence really run, and at once? |
//! | `correction` | Which directive would be right? |

mod accumulators;
mod clause_races;
mod correction;
mod finding;
mod guards;
mod holding;
mod lifetimes;
mod memory_races;
mod proof;
mod reach;
mod region;
mod region_proof;
mod region_races;
mod roles;
mod sharing;
mod site;

use depan::{Analyser, Analysis, Options, Scope};
use depan_ir::lines::lines;
use depan_ir::{ControlFlow, Function, LoopId};
use itertools::Itertools;

use crate::code::{AddressUses, Header};
use crate::names::Names;
use crate::source::written::Written;
use crate::source::{Construct, Constructs, Source};
use crate::threads::Surroundings;
use crate::{LoopFile, NoDirective, SentinelKind, Wanted, directive, fortran_sentinel};
pub use finding::{Finding, FindingKind, Judgement, Mention, Verdict};
use site::{Level, Site};

/// Judges the loop directives of a file, in the order of their lines.
///
/// The module must have been compiled with `-fopenmp` in effect but the directives ignored, and with `threadprivate` variables as
/// thread-local ones. Without `wanted`, a directive whose loop has no code is listed too.
pub fn check(file: &LoopFile<'_>, options: &Options, wanted: Option<Wanted<'_>>) -> Vec<Judgement> {
    if !file.may_have_directives() {
        return Vec::new();
    }
    let source = match file.source() {
        Ok(source) => source,
        Err(reason) => return unreadable(file, &reason),
    };
    let constructs = source.constructs.all.iter().filter(|construct| construct.directive.applies_to_loop());
    // By directive, the outcome for each copy of its loop.
    let mut outcomes = constructs.map(|construct| (construct, Vec::new())).collect_vec();
    for function in file.module.functions.iter().filter(|function| file.defines(function)) {
        let flow = ControlFlow::new(function);
        let line_of = |id: LoopId| Some(file.place_of(function, &flow, id)?.location.line);
        let is_first_on_line = |id: LoopId| flow[id].parent.is_none_or(|parent| line_of(parent) != line_of(id));
        let mut directed = Vec::new();
        for id in flow.loop_ids().filter(|&id| is_first_on_line(id) && wanted.is_none_or(|wanted| wanted(function, id)))
        {
            let line = line_of(id);
            directed.extend(outcomes.iter().positions(|(own, _)| Some(own.statement_line) == line).map(|at| (id, at)));
        }
        if directed.is_empty() {
            continue;
        }
        // A loop in a region is also compared with the code around it.
        let is_in_region = |&(_, at): &(LoopId, usize)| !outcomes[at].0.directive.starts_team();
        let mut options = options.clone();
        let mut analyser = if directed.iter().any(is_in_region) {
            options.scope = Scope::Function;
            Analyser::new(file.module, function, &flow, &options)
        } else {
            Analyser::for_nests(file.module, function, &flow, &options, directed.iter().map(|&(id, _)| id))
        };
        let (analysis, uses) = (analyser.analyse(), AddressUses::of(function));
        let checker = Checker { file, source, function, flow: &flow, uses: &uses, analysis: &analysis };
        for (id, at) in directed {
            let (construct, copies) = &mut outcomes[at];
            copies.push(checker.judge(construct, id, &mut analyser));
        }
    }
    let judgement = |(construct, copies): (&Construct, Vec<Outcome>)| {
        let worst = copies.into_iter().rev().max_by_key(Outcome::verdict);
        let no_code =
            || Outcome::unproved("The compiler makes no loop of it, as for dead code or a template that is not used.");
        let has_code = worst.is_some();
        let judgement = worst.or_else(|| wanted.is_none().then(no_code))?.into_judgement(
            file,
            construct.line(),
            &construct.directive,
        );
        Some(Judgement { loop_line: Some(construct.statement_line), has_code, ..judgement })
    };
    outcomes.into_iter().filter_map(judgement).collect()
}

/// What can be said of a file from its bare text.
fn unreadable(file: &LoopFile<'_>, reason: &NoDirective) -> Vec<Judgement> {
    let judgement = |(line, text): (u32, &str)| {
        let is_directive = if file.dialect.is_fortran() {
            fortran_sentinel(text.as_bytes(), file.dialect)
                .is_some_and(|sentinel| sentinel.kind == SentinelKind::OpenMp)
        } else {
            text.trim_start()
                .strip_prefix('#')
                .is_some_and(|rest| rest.split_whitespace().take(2).eq(["pragma", "omp"]))
        };
        let directive = Written::parse(text.to_lowercase().split_once("omp").filter(|_| is_directive)?.1);
        directive.applies_to_loop().then(|| Outcome::unproved(reason).into_judgement(file, line, &directive))
    };
    (1..).zip(lines(file.text)).filter_map(judgement).collect()
}

/// What is found for one copy of a loop.
#[derive(Default)]
struct Outcome {
    findings: Vec<Finding>,
    correction: Option<(Written, Verdict)>,
}

impl Outcome {
    fn unproved(reason: impl ToString) -> Self {
        Self { findings: vec![Finding::unproved(reason)], correction: None }
    }

    fn verdict(&self) -> Verdict {
        Verdict::of(&self.findings)
    }

    fn into_judgement(self, file: &LoopFile<'_>, line: u32, written: &Written) -> Judgement {
        let text = lines(file.text).nth(line as usize - 1).unwrap_or_default();
        Judgement {
            line,
            column: text.chars().take_while(|next| next.is_whitespace()).count() as u32 + 1,
            loop_line: None,
            has_code: true,
            directive: directive::text(written, file.dialect),
            verdict: self.verdict(),
            findings: self.findings,
            correction: self.correction.map(|(written, verdict)| (directive::text(&written, file.dialect), verdict)),
        }
    }
}

/// Judges the directives of one function.
struct Checker<'c, 'f> {
    file: &'c LoopFile<'f>,
    source: &'c Source<'f>,
    function: &'c Function<'f>,
    flow: &'c ControlFlow,
    uses: &'c AddressUses,
    analysis: &'c Analysis,
}

impl Checker<'_, '_> {
    fn judge(&self, construct: &Construct, id: LoopId, analyser: &mut Analyser<'_>) -> Outcome {
        let findings = self.findings(&self.source.constructs, construct, id, analyser);
        let verdict = Verdict::of(&findings);
        let correction = correction::apply(construct, &findings, self.file.dialect).and_then(|corrected| {
            let mut constructs = self.source.constructs.clone();
            *constructs.all.iter_mut().find(|own| own.is_same_as(construct))? = corrected.clone();
            let left = self.findings(&constructs, &corrected, id, analyser);
            // A wrong clause can also just hide the evidence.
            let is_blamed = |name: &String| {
                findings.iter().any(|old| old.kind.verdict() == verdict && old.variable.as_ref() == Some(name))
            };
            let after = Verdict::of(&left);
            (after < verdict && !left.iter().flat_map(|finding| &finding.variable).any(is_blamed))
                .then_some((corrected.directive, after))
        });
        // What is unproved of a race only serves its correction.
        Outcome {
            findings: findings.into_iter().filter(|finding| finding.kind.verdict() == verdict).collect(),
            correction,
        }
    }

    fn findings(
        &self,
        constructs: &Constructs,
        construct: &Construct,
        id: LoopId,
        analyser: &mut Analyser<'_>,
    ) -> Vec<Finding> {
        self.try_findings(constructs, construct, id, analyser).unwrap_or_else(|reason| vec![Finding::unproved(reason)])
    }

    fn try_findings(
        &self,
        constructs: &Constructs,
        construct: &Construct,
        id: LoopId,
        analyser: &mut Analyser<'_>,
    ) -> Result<Vec<Finding>, String> {
        let Self { file, source, function, flow, uses, analysis } = *self;
        let sentence = |reason: NoDirective| reason.to_string();
        let depth =
            construct.directive.number("collapse").map_err(|text| format!("`collapse({text})` is no plain number."))?;
        let nest = std::iter::successors(Some(id), |&outer| flow[outer].children.iter().copied().exactly_one().ok());
        let codes: Vec<_> = nest
            .take(depth.unwrap_or(1).max(1) as usize)
            .map(|id| file.code_of(function, flow, id, uses))
            .try_collect()
            .map_err(sentence)?;
        let is_perfect = codes
            .iter()
            .tuple_windows()
            .all(|(outer, inner)| source.is_sole_statement(inner.source.line, outer.source.line));
        if !is_perfect || depth.is_some_and(|depth| codes.len() < depth as usize) {
            return Err(
                "depan follows `collapse` only over loops of which each is the whole body of the one before.".into()
            );
        }
        let statements: Vec<_> =
            codes.iter().map(|code| source.statement(&code.lines())).try_collect().map_err(sentence)?;
        let surroundings = Surroundings::of(&codes[0]);
        let mut levels = Vec::new();
        for (code, statement) in codes.iter().zip(&statements) {
            let header = Header::of(code, &statement.counter).map_err(sentence)?;
            levels.push(Level {
                names: Names { code, statement, surroundings: &surroundings, lines: code.lines() },
                header,
            });
        }
        let site = Site::new(file, source, constructs, construct, levels, analysis);
        holding::check_names(&site)?;

        let mut findings = proof::doubts(&site, analyser);
        if !findings.is_empty() && guards::allow_evidence(&site) {
            let mut races = clause_races::find(&site, analyser);
            races.extend(memory_races::find(&site, analyser, &races));
            races.extend(region_races::find(&site, analyser));
            findings.splice(..0, races);
        }
        Ok(findings)
    }
}
