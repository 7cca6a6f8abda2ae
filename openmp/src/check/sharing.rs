//! What a construct's clauses, and OpenMP's rules, say of a variable.

use std::fmt;

use depan_ir::{SourceType, SourceVariable};

use crate::source::Construct;
use crate::source::written::{WrittenClause, is_in_name, split_outside_brackets};

pub(super) const SHARING_CLAUSES: [&str; 6] =
    ["shared", "private", "firstprivate", "lastprivate", "reduction", "linear"];

/// How the threads or lanes of a loop hold a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    Shared,
    /// It is declared in the loop, or only constructs in there use it, each with its own copy.
    OfIteration,
    /// The loop's directive makes copies. They may start as the original, and the last may go back to it.
    Copied {
        takes_first: bool,
        gives_last: bool,
    },
    /// With the operator as it is written.
    Reduction(String),
    Linear(i64),
    /// Each thread has had its own since before the loop, and keeps it.
    OfThread {
        takes_first: bool,
    },
    /// The source has no name for it.
    Temporary,
    /// With the reason.
    Unclear(String),
}

impl Sharing {
    pub const PRIVATE: Sharing = Sharing::Copied { takes_first: false, gives_last: false };

    /// What a construct says by itself; `None` if it leaves the variable as it is outside.
    pub fn by(construct: &Construct, variable: &SourceVariable<'_>) -> Option<Sharing> {
        let (directive, name) = (&construct.directive, &*variable.name);
        let mut found = None;
        for clause in directive.clauses.iter().filter(|clause| SHARING_CLAUSES.contains(&&*clause.name)) {
            let Some(listed) = Listed::of(clause) else { continue };
            let Some(item) = listed.items.iter().find(|item| base_name(item) == name) else { continue };
            let copied = |first: bool, last: bool| match found {
                Some(Sharing::Copied { takes_first, gives_last }) => {
                    Sharing::Copied { takes_first: takes_first || first, gives_last: gives_last || last }
                }
                _ => Sharing::Copied { takes_first: first, gives_last: last },
            };
            let unclear = || Sharing::Unclear(format!("depan does not model `{}({listed})`.", clause.name));
            found = Some(match (&*clause.name, listed.before, listed.after) {
                _ if !is_whole(item, variable) => return Some(unclear()),
                ("shared", ..) => Sharing::Shared,
                ("private", None, _) => Sharing::PRIVATE,
                ("firstprivate", None, _) => copied(true, false),
                ("lastprivate", None, _) => copied(false, true),
                ("reduction", Some(operator), _) if !operator.contains(',') => Sharing::Reduction(operator.into()),
                ("linear", _, None) => Sharing::Linear(1),
                ("linear", _, Some(step)) => step.parse().map_or_else(|_| unclear(), Sharing::Linear),
                _ => return Some(unclear()),
            });
        }
        let of_counter = || {
            let gives_last = directive.has_word("simd");
            construct
                .counters
                .iter()
                .any(|counter| counter == name)
                .then_some(Sharing::Copied { takes_first: false, gives_last })
        };
        let by_default = || match directive.argument("default")? {
            "private" => Some(Sharing::PRIVATE),
            "firstprivate" => Some(Sharing::Copied { takes_first: true, gives_last: false }),
            _ => None,
        };
        found.or_else(of_counter).or_else(by_default)
    }

    /// The name of the clause that gives it.
    pub fn clause(&self) -> String {
        match self {
            Sharing::Copied { gives_last: true, .. } => "lastprivate".into(),
            Sharing::Copied { takes_first: true, .. } | Sharing::OfThread { takes_first: true } => {
                "firstprivate".into()
            }
            Sharing::Reduction(operator) => format!("reduction({operator})"),
            Sharing::Linear(_) => "linear".into(),
            Sharing::Shared => "shared".into(),
            _ => "private".into(),
        }
    }
}

/// The argument of a clause that names variables: `+ : a, b` or `a, b : 2`.
pub(super) struct Listed<'c> {
    pub before: Option<&'c str>,
    pub items: Vec<&'c str>,
    after: Option<&'c str>,
}

impl<'c> Listed<'c> {
    pub fn of(clause: &'c WrittenClause) -> Option<Self> {
        let argument = clause.argument.as_deref()?;
        let (before, items, after) = match split_outside_brackets(argument, ":")[..] {
            [items, step] if clause.name == "linear" => (None, items, Some(step)),
            [modifier, items] => (Some(modifier), items, None),
            _ => (None, argument, None),
        };
        Some(Self { before, items: split_outside_brackets(items, ","), after })
    }
}

impl fmt::Display for Listed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items = self.items.join(", ");
        out.write_str(&[self.before, Some(&*items), self.after].into_iter().flatten().collect::<Vec<_>>().join(":"))
    }
}

/// `a` of `a[0:n]`. It is empty for a common block.
pub(super) fn base_name(item: &str) -> &str {
    let name = &item[..item.find(|next| !is_in_name(next)).unwrap_or(item.len())];
    let is_scope_or_wrapper = item[name.len()..].trim_start().starts_with([':', '-', '.', '%', '+'])
        || ["val", "ref", "uval"].contains(&name) && name != item;
    if is_scope_or_wrapper { "" } else { name }
}

/// Whether an item is a variable's name, or a section such as `a[0:10]` that is all of it.
fn is_whole(item: &str, variable: &SourceVariable<'_>) -> bool {
    let section = item[variable.name.len()..].split_whitespace().collect::<String>();
    let length = || {
        let (start, length) = section.strip_prefix('[')?.strip_suffix(']')?.split_once(':')?;
        length.parse::<u64>().ok().filter(|_| matches!(start, "" | "0"))?.checked_mul(variable.number?.bytes)
    };
    section.is_empty() || variable.ty == SourceType::Array && variable.bytes.is_some() && length() == variable.bytes
}
