//! The sentinels by which a Fortran comment becomes a directive, or code for builds with OpenMP.

use crate::Dialect;

/// What a sentinel makes of its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SentinelKind {
    /// An OpenMP directive, such as `!$omp do`.
    OpenMp,
    /// Code that only a build with OpenMP compiles, such as `!$ n = 2`.
    Conditional,
    /// A directive of OpenACC or of a compiler, such as `!GCC$ ivdep`.
    OtherDirective,
}

/// A sentinel at the start of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sentinel {
    /// What the line is.
    pub kind: SentinelKind,
    /// The offset in the line of the character that starts the comment.
    pub start: usize,
}

/// The sentinel of a line of Fortran. In fixed form, `c`, `C` or `*` in the first column may stand for the `!`.
pub fn fortran_sentinel(line: &[u8], dialect: Dialect) -> Option<Sentinel> {
    let start = line.len() - line.trim_ascii_start().len();
    let (mark, comment) = line[start..].split_first()?;
    let is_fixed_form_mark = dialect == Dialect::FixedFortran && start == 0 && b"cC*".contains(mark);
    if *mark != b'!' && !is_fixed_form_mark {
        return None;
    }
    let starts_with =
        |word: &str| comment.get(..word.len()).is_some_and(|text| text.eq_ignore_ascii_case(word.as_bytes()));
    // `!$Id: ...` is a comment, and editors comment out a region with `c$$$`.
    let is_plain_comment = comment.get(1).is_some_and(|&next| next.is_ascii_alphabetic() || next == b'$');
    let kind = if starts_with("$omp") {
        SentinelKind::OpenMp
    } else if ["$acc", "gcc$", "dir$"].into_iter().any(starts_with) {
        SentinelKind::OtherDirective
    } else if starts_with("$") && !is_plain_comment {
        SentinelKind::Conditional
    } else {
        return None;
    };
    Some(Sentinel { kind, start })
}

#[cfg(test)]
mod tests {
    use super::SentinelKind::{Conditional, OpenMp, OtherDirective};
    use super::*;

    #[test]
    fn a_sentinel_depends_on_the_form() {
        for (line, in_free_form, in_fixed_form) in [
            ("  !$OMP do", Some(OpenMp), Some(OpenMp)),
            ("c$omp do", None, Some(OpenMp)),
            (" c$omp do", None, None),
            ("!!$omp do", None, None),
            ("!$ n = 2", Some(Conditional), Some(Conditional)),
            ("*$ 10 n = 2", None, Some(Conditional)),
            ("!$Id: a.f90", None, None),
            ("c$$$  n = 2", None, None),
            ("!GCC$ ivdep", Some(OtherDirective), Some(OtherDirective)),
            ("", None, None),
        ] {
            let kind_in = |dialect| fortran_sentinel(line.as_bytes(), dialect).map(|sentinel| sentinel.kind);
            assert_eq!(kind_in(Dialect::FreeFortran), in_free_form, "{line}");
            assert_eq!(kind_in(Dialect::FixedFortran), in_fixed_form, "{line}");
        }
    }
}
