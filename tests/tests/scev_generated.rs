//! Every claim of the core against runs of generated nests.
//!
//! `DEPAN_PROGRAMS` sets the number of nests of each profile, and `DEPAN_FIRST_SEED` the seed of the first.

mod scev_support;

use depan_ir::ControlFlow;
use depan_scev::Scev;
use depan_tests::{Profile, generate};
use scev_support::judge::{Tally, judge};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn campaign(profile: Profile) {
    let (first, programs) = (setting("DEPAN_FIRST_SEED", 0), setting("DEPAN_PROGRAMS", 150));
    let (mut tally, mut faults) = (Tally::new(), Vec::new());
    for seed in first..first + programs {
        let program = generate(profile, seed);
        let module = depan_ir::parse(&program.text).unwrap();
        let function = &module.functions[0];
        let flow = ControlFlow::new(function);
        let mut scev = Scev::new(&module, function, &flow);
        let mut fault = judge(&module, &mut scev, &program.inputs, &mut tally).err();
        if seed % 4 == 0 {
            fault = fault.or(scev.verify(seed).mismatches.first().map(ToString::to_string));
        }
        if let Some(fault) = fault {
            println!("{profile:?} seed {seed}: {fault}");
            faults.push((program.text.clone(), seed));
        }
    }
    println!("{profile:?}, {programs} nests: {tally:#?}");
    if let Some((text, seed)) = faults.iter().min_by_key(|fault| fault.0.len()) {
        panic!("{} nests have a false claim. The shortest has seed {seed}:\n{text}", faults.len());
    }
    if programs >= 100 {
        assert_eq!(tally.values().filter(|&&count| count > 0).count(), 13, "a kind of claim was never checked");
    }
}

#[test]
fn claims_hold_in_arithmetic_nests() {
    campaign(Profile::Arithmetic);
}

#[test]
fn claims_hold_in_memory_nests() {
    campaign(Profile::Memory);
}
