use depan_interp::{Profile, generate};
use depan_ir::ControlFlow;
use itertools::Itertools;

use super::Tester;
use crate::analyser::comparable;
use crate::{Analyser, Limits, Options};

#[test]
fn shortcuts_agree_with_the_solver() {
    let (mut compared, mut independent) = (0, 0);
    for seed in 0..60 {
        let program = generate(Profile::ConstantAffine, seed);
        let module = depan_ir::parse(&program.text).unwrap();
        let (function, flow) = (&module.functions[0], ControlFlow::new(&module.functions[0]));
        let analyser = Analyser::new(&module, function, &flow, &Options::default());
        for accesses in (0..analyser.instructions.len()).combinations_with_replacement(2) {
            for (positions, contact) in analyser.aliasing.contacts(&analyser.sites, accesses[0], accesses[1]) {
                let pair = comparable(&analyser.sites, &analyser.layout, positions, contact).unwrap();
                let [quick, plain] = [true, false].map(|uses_shortcuts| {
                    let mut tester = Tester::new(&flow, Limits::default());
                    tester.uses_shortcuts = uses_shortcuts;
                    tester.test(&analyser.scev, &pair)
                });
                assert_eq!(quick.vectors, plain.vectors, "seed {seed}, accesses {accesses:?}");
                compared += 1;
                independent += usize::from(quick.is_empty());
            }
        }
    }
    assert!(independent > 100 && compared > independent + 100, "{independent} of {compared}");
}
