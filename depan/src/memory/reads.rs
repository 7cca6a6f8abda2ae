//! Pairs of reads, as LLVM sees them.
//!
//! `noalias`, TBAA and alias scopes only speak of memory that is written, so two reads that they separate may still
//! share a byte, and the graph keeps their input dependence. LLVM reports none.

use itertools::Itertools;

use crate::Analyser;

impl Analyser<'_> {
    /// For two accesses that only read and need not stay in order: why they could not meet if one of them wrote,
    /// whatever their addresses. It is `None` for any other pair.
    #[doc(hidden)]
    pub fn apart_if_written(&self, a: usize, b: usize) -> Option<&'static str> {
        let sites = |access: usize| if access < self.instructions.len() { self.sites.of(access) } else { &[] };
        let reasons = sites(a).iter().cartesian_product(sites(b)).map(|(a, b)| {
            let only_read = [a, b].iter().all(|site| !site.writes() && !site.touch.ordered);
            self.aliasing.memory.classes.apart_if_written(a.touch.class, b.touch.class).filter(|_| only_read)
        });
        Some(reasons.collect::<Option<Vec<_>>>()?.into_iter().max()?.description())
    }
}

#[cfg(test)]
mod tests {
    use depan_ir::ControlFlow;

    use crate::{Analyser, Options};

    #[test]
    fn only_plain_reads_that_a_promise_separates_are_apart() {
        let module = depan_ir::parse(
            "define void @f(ptr noalias readonly %own, ptr %p, ptr %q) {
               %a = load i8, ptr %own
               %b = load i8, ptr %p
               %c = load i8, ptr %q
               %d = load volatile i8, ptr %q
               store i8 0, ptr %q
               ret void
             }",
        )
        .unwrap();
        let function = &module.functions[0];
        let flow = ControlFlow::new(function);
        let analyser = Analyser::new(&module, function, &flow, &Options::default());
        assert!(analyser.apart_if_written(0, 1).is_some_and(|why| why.contains("noalias")));
        for (a, b) in [(0, 0), (1, 2), (0, 3), (0, 4), (0, 5)] {
            assert_eq!(analyser.apart_if_written(a, b), None, "{a} {b}");
        }
    }
}
