//! Damaged text is refused with a sensible error, or analysed to the end. `DEPAN_TEST_SCALE` multiplies the cases.

use std::panic::catch_unwind;

use depan_tests::{Profile, check_pipeline, generate, mutate};
use fastrand::Rng;

fn check_mutants(count: u64, original: impl Fn(u64) -> String) {
    let scale = std::env::var("DEPAN_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"));
    let count = count * scale;
    let mut accepted = 0;
    for seed in 0..count {
        let mut random = Rng::with_seed(seed);
        let mut text = mutate(&original(seed), &mut random);
        while random.u8(..4) == 0 {
            text = mutate(&text, &mut random);
        }
        accepted += u64::from(catch_unwind(|| check_pipeline(&text)).unwrap_or_else(|_| panic!("on this:\n{text}")));
    }
    assert!((count / 10..count * 9 / 10).contains(&accepted), "{accepted} of {count} were accepted");
}

#[test]
fn mutants_of_every_construct() {
    check_mutants(3000, |_| include_str!("../../ir/tests/all/every-construct.ll").into());
}

#[test]
fn mutants_with_debug_information() {
    check_mutants(1000, |_| include_str!("../../ir/tests/all/with-debug-info.ll").into());
}

#[test]
fn mutants_of_generated_nests() {
    let profiles = [Profile::Memory, Profile::Arithmetic, Profile::Memory, Profile::ConstantAffine];
    check_mutants(300, |seed| generate(profiles[seed as usize % profiles.len()], seed).text);
}
