use depan_interp::{Profile, generate};
use depan_ir::ControlFlow;
use itertools::Itertools;

use super::Tester;
use crate::accesses::Accesses;
use crate::{Limits, Options};

#[test]
fn shortcuts_agree_with_the_solver() {
    let (mut compared, mut independent) = (0, 0);
    for seed in 0..60 {
        let program = generate(Profile::ConstantAffine, seed);
        let module = depan_ir::parse(&program.text).unwrap();
        let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
        let (all, scev) = Accesses::find(&module, function, &flow, &Options::default());
        for accesses in (0..all.instructions.len()).combinations_with_replacement(2) {
            for (positions, alias) in all.aliases(accesses[0], accesses[1]) {
                let pair = all.comparable(positions, alias).unwrap();
                let [quick, plain] = [true, false].map(|uses_shortcuts| {
                    let mut tester = Tester::new(&flow, Limits::default());
                    tester.uses_shortcuts = uses_shortcuts;
                    tester.test(&scev, &pair)
                });
                assert_eq!(quick.vectors, plain.vectors, "seed {seed}, accesses {accesses:?}");
                compared += 1;
                independent += usize::from(quick.is_empty());
            }
        }
    }
    assert!(independent > 100 && compared > independent + 100, "{independent} of {compared}");
}
