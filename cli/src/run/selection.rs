//! Finds the functions that `--function` names.

use depan::demangle::{demangled, demangled_path};
use depan_ir::{Function, Module};
use itertools::Itertools;

use crate::diagnostic::Failure;

const SUGGESTIONS: usize = 5;

/// The least similarity, from 0 to 1, of a name worth suggesting.
const NEAR: f64 = 0.75;

/// The names asked for, over all inputs.
pub struct Selection<'a> {
    requests: Vec<Request<'a>>,
}

struct Request<'a> {
    name: &'a str,
    is_found: bool,
    /// The most similar names so far, best first.
    nearest: Vec<Suggestion>,
}

#[derive(PartialEq)]
struct Suggestion {
    name: String,
    similarity: f64,
}

impl<'a> Selection<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let request =
            |name: &'a String| Request { name: name.trim_start_matches('@'), is_found: false, nearest: vec![] };
        Self { requests: names.iter().map(request).collect() }
    }

    /// The functions of `module` that were asked for, in text order; all of them if none was.
    pub fn choose<'m, 's>(&mut self, module: &'m Module<'s>) -> Vec<&'m Function<'s>> {
        let mut is_chosen = vec![self.requests.is_empty(); module.functions.len()];
        for request in &mut self.requests {
            // A symbol names one function, even if it is also the source's name for others.
            let found = match module.functions.iter().position(|function| function.name == request.name) {
                Some(position) => vec![position],
                None => {
                    module.functions.iter().positions(|function| request.is_source_name(module, function)).collect()
                }
            };
            request.is_found |= !found.is_empty();
            for position in found {
                is_chosen[position] = true;
            }
            if !request.is_found {
                request.rank(module);
            }
        }
        is_chosen.into_iter().positions(|is_chosen| is_chosen).map(|position| &module.functions[position]).collect()
    }

    pub fn takes_all(&self) -> bool {
        self.requests.is_empty()
    }

    /// The error for the first name that no input so far defines.
    pub fn unmatched(&self) -> Option<Failure> {
        let request = self.requests.iter().find(|request| !request.is_found)?;
        let failure = Failure::new(format!("no function named `{}` is defined", request.name));
        let list = |least| {
            let similar = request.nearest.iter().filter(|suggestion| suggestion.similarity >= least);
            Some(similar.map(|suggestion| format!("`{}`", suggestion.name)).join(", ")).filter(|list| !list.is_empty())
        };
        Some(match (list(NEAR), list(0.0)) {
            (Some(near), _) => failure.help(format!("near matches: {near}")),
            (None, Some(some)) => failure.help(format!("the functions include {some}")),
            (None, None) => failure,
        })
    }
}

impl Request<'_> {
    /// `grid::sweep<int>(int*)` goes by that name, and by the same without parameters, arguments or outer scopes.
    fn is_source_name(&self, module: &Module<'_>, function: &Function<'_>) -> bool {
        let path = demangled_path(&function.name);
        let template = path.as_deref().and_then(without_arguments).map(str::to_owned);
        let debug_name = module.source_name(function.global).map(String::from);
        [demangled(&function.name), path, template, debug_name]
            .iter()
            .flatten()
            .any(|name| name.strip_suffix(self.name).is_some_and(|scopes| scopes.is_empty() || scopes.ends_with("::")))
    }

    fn rank(&mut self, module: &Module<'_>) {
        let wanted = self.name.to_lowercase();
        for function in &module.functions {
            let name = demangled_path(&function.name).unwrap_or_else(|| function.name.to_string());
            let lower = name.to_lowercase();
            let last = lower.rsplit("::").next().unwrap_or(&lower);
            let similarity = strsim::jaro(&wanted, &lower).max(strsim::jaro(&wanted, last));
            let similarity = if lower.contains(&wanted) { similarity.max(NEAR) } else { similarity };
            self.nearest.push(Suggestion { name, similarity });
        }
        self.nearest.sort_by(|a, b| b.similarity.total_cmp(&a.similarity).then_with(|| a.name.cmp(&b.name)));
        self.nearest.dedup();
        self.nearest.truncate(SUGGESTIONS);
    }
}

/// `path` without the template arguments at its end, if it has any.
fn without_arguments(path: &str) -> Option<&str> {
    let mut depth = 1;
    let start = path.strip_suffix('>')?.rfind(|character| {
        depth += i32::from(character == '>') - i32::from(character == '<');
        depth == 0
    })?;
    Some(path[..start].trim_end_matches("::"))
}
