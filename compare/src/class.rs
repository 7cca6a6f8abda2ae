//! How the two answers for a pair relate, and how many pairs are in each class.

use std::ops::AddAssign;

use itertools::Itertools;
use serde::Serialize;

use crate::region::{Region, Span};

/// How the two answers for a pair relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Class {
    /// Both keep the same distances.
    Equal,
    /// depan rules out more.
    DepanTighter,
    /// LLVM rules out more, and no run was found that contradicts it.
    LlvmTighter,
    /// Each rules out something that the other keeps.
    Incomparable,
    /// A well-defined run has a dependence that LLVM rules out.
    LlvmRefuted,
}

impl Class {
    /// Every variant.
    pub const ALL: &[Self] =
        &[Self::Equal, Self::DepanTighter, Self::LlvmTighter, Self::Incomparable, Self::LlvmRefuted];

    /// The name that it serializes to.
    pub fn name(self) -> &'static str {
        ["equal", "depan-tighter", "llvm-tighter", "incomparable", "llvm-refuted"][self as usize]
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        ["equal", "depan tighter", "LLVM tighter", "incomparable", "LLVM refuted"][self as usize]
    }

    /// What it says of a pair, in one line.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Equal => "Both keep the same distances",
            Self::DepanTighter => "depan rules out more",
            Self::LlvmTighter => "LLVM rules out more, and no run was found that contradicts it",
            Self::Incomparable => "Each rules out something that the other keeps",
            Self::LlvmRefuted => "A well-defined run has a dependence that LLVM rules out",
        }
    }

    /// `kept` is what depan allows, and `excluded` what LLVM rules out.
    pub(crate) fn of(kept: &[Region], excluded: &[Region], depth: usize, is_self_pair: bool) -> Self {
        let llvm_rules_out_more = kept.iter().cartesian_product(excluded).any(|(a, b)| a.intersection(b).is_some());
        // An instance does not depend on itself, so ruling that out is no gain.
        let same_instance = is_self_pair.then(|| Region::uniform(Span::ZERO, depth));
        let cover = excluded.iter().chain(kept).cloned().chain(same_instance).collect_vec();
        match (llvm_rules_out_more, !Region::uniform(Span::ALL, depth).is_covered_by(&cover)) {
            (false, false) => Self::Equal,
            (false, true) => Self::DepanTighter,
            (true, false) => Self::LlvmTighter,
            (true, true) => Self::Incomparable,
        }
    }
}

/// The number of pairs in each class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary([u64; Class::ALL.len()]);

impl Summary {
    pub(crate) fn add(&mut self, class: Class) {
        self.0[class as usize] += 1;
    }

    /// The pairs in one class.
    pub fn count(&self, class: Class) -> u64 {
        self.0[class as usize]
    }

    /// The pairs in all classes.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        for (count, more) in self.0.iter_mut().zip(other.0) {
            *count += more;
        }
    }
}

impl Serialize for Summary {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = ["equal", "depan_tighter", "llvm_tighter", "incomparable", "llvm_refuted"];
        serializer.collect_map(fields.into_iter().zip(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claim::Claim;

    fn class(llvm: &str, depan: &[Span], is_self_pair: bool) -> Class {
        let kept = depan.iter().map(|&span| Region(vec![span])).collect_vec();
        Class::of(&kept, &Claim::parse(llvm).unwrap().excluded(1, is_self_pair).unwrap(), 1, is_self_pair)
    }

    #[test]
    fn answers_are_compared_as_sets_of_distances() {
        assert_eq!(class("anti [-4]", &[Span::only(-4)], false), Class::Equal);
        assert_eq!(class("anti [<=|<]", &[Span::ZERO, Span::POSITIVE], false), Class::Equal);
        assert_eq!(class("confused", &[Span::NEGATIVE, Span::ZERO, Span::POSITIVE], false), Class::Equal);
        assert_eq!(class("anti [>]", &[Span::only(-4)], false), Class::DepanTighter);
        assert_eq!(class("anti [-4]", &[Span::NEGATIVE], false), Class::LlvmTighter);
        assert_eq!(class("none", &[Span::ZERO], false), Class::LlvmTighter);
        assert_eq!(class("anti [4]", &[Span::only(-4)], false), Class::Incomparable);
    }

    #[test]
    fn an_instance_meeting_itself_counts_for_nothing() {
        assert_eq!(class("output [0]", &[], true), Class::Equal);
        assert_eq!(class("output [S]", &[Span::NEGATIVE, Span::POSITIVE], true), Class::Equal);
        assert_eq!(class("output [0|<]", &[], false), Class::DepanTighter);
    }
}
