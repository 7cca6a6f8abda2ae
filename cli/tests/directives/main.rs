//! The campaign of directives: generated loops get the directives that depan prints, are built by GCC and by LLVM, and must
//! print on three threads what they print without. `depan check` has to call each of them safe. They are then damaged, and loops without a
//! plan get one too. Any of those that `depan check` still calls safe is run in the same way.
//!
//! `DEPAN_PROGRAMS` is how many loops with a directive each language gets, and `DEPAN_FIRST_SEED` is the first seed.

mod damage;
mod generate;
mod program;

use std::collections::{BTreeMap, BTreeSet};

use generate::Kernel;
use program::{Directives, Program};

/// Enough to share the cost of starting the compilers.
const KERNELS_PER_PROGRAM: usize = 60;

/// A campaign stops once it has found so many.
const MAX_FAULTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    C,
    Cpp,
    Fortran,
}

impl Language {
    fn compilers(self) -> [&'static str; 2] {
        match self {
            Self::C => ["gcc", "clang-22"],
            Self::Cpp => ["g++", "clang++-22"],
            Self::Fortran => ["gfortran", "flang-22"],
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn campaign(language: Language) {
    let (wanted, first_seed) = (setting("DEPAN_PROGRAMS", 80) as usize, setting("DEPAN_FIRST_SEED", 0));
    let (mut generated, mut tested, mut faults) = (0, 0, Vec::new());
    let mut damaged = BTreeMap::new();
    for seed in first_seed.. {
        let kernels = generate::kernels(language, KERNELS_PER_PROGRAM, &mut fastrand::Rng::with_seed(seed));
        let program = Program::new(language, kernels);
        let sets = program.directives();
        let still_safe = damage_and_check(&program, &sets, &mut fastrand::Rng::with_seed(seed), &mut damaged);
        let found = [program.faults(&[sets.clone(), still_safe].concat()), not_called_safe(&program, &sets)].concat();
        faults.extend(found.into_iter().map(|fault| format!("seed {seed}: {fault}")));
        generated += KERNELS_PER_PROGRAM;
        tested += sets.iter().flat_map(Directives::keys).collect::<BTreeSet<_>>().len();
        assert!(tested * 10 >= generated, "only {tested} loops in {generated} kernels got a directive");
        if tested >= wanted || faults.len() >= MAX_FAULTS {
            break;
        }
    }
    println!("{language:?}: {generated} kernels, {tested} loops with a directive, {} faults", faults.len());
    println!("{language:?}: verdicts on damaged directives: {damaged:?}");
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(damaged.contains_key("race"));
}

fn not_called_safe(program: &Program, sets: &[Directives]) -> Vec<String> {
    let verdicts = sets.iter().filter(|set| !set.is_empty()).flat_map(|set| program.verdicts(set));
    let others = verdicts.filter(|(_, entry)| entry["verdict"] != "safe");
    others
        .map(|(line, entry)| format!("a right directive is not called safe: {entry}\n{}", program.kernel_at(line).text))
        .collect()
}

/// Damages the directives, counts the verdicts on them, and returns those that are called safe.
fn damage_and_check(
    program: &Program,
    sets: &[Directives],
    random: &mut fastrand::Rng,
    counts: &mut BTreeMap<String, usize>,
) -> Vec<Directives> {
    let damage_each = |set: &Directives| {
        set.iter().filter_map(|(&line, text)| Some((line, damage::damaged(text, random)?))).collect()
    };
    let mut damaged: Vec<Directives> = sets.iter().map(damage_each).collect();
    damaged[0].extend(program.directives_for_serial_loops());
    for set in damaged.iter_mut().filter(|set| !set.is_empty()) {
        let verdicts = program.verdicts(set);
        for entry in verdicts.values() {
            *counts.entry(entry["verdict"].as_str().unwrap().into()).or_default() += 1;
        }
        set.retain(|line, _| verdicts[line]["verdict"] == "safe");
    }
    damaged
}

#[test]
fn directives_keep_the_output_of_c() {
    campaign(Language::C);
}

#[test]
fn directives_keep_the_output_of_cpp() {
    campaign(Language::Cpp);
}

#[test]
fn directives_keep_the_output_of_fortran() {
    campaign(Language::Fortran);
}

#[test]
fn a_clause_for_a_variable_that_a_helper_sets_is_caught() {
    let text = "static unsigned t;\nstatic void load(int i) { t = 2 * b[i]; }\n\
                void kernel_0(int n, unsigned *to, unsigned *from) {\n\
                for (int i = 0; i < n; i++) { load(i); a[i] = t; }\n}\n";
    let program = Program::new(
        Language::C,
        vec![Kernel { parts: vec!["helper"], text: text.into(), has_usual_header: true, lines_before_loop: 3 }],
    );
    assert!(program.directives().iter().all(Directives::is_empty));
    let wrong = Directives::from([(program.line_of("load(i);"), "#pragma omp parallel for lastprivate(t)".into())]);
    assert!(program.verdicts(&wrong).values().all(|entry| entry["verdict"] != "safe"));
    assert_eq!(program.faults(&[wrong]).len(), 2);
}
