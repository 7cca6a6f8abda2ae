//! The plans of the kernels in `plans/`, straight from the compilers.
//!
//! A comment `inner: WORDS` or `outer: WORDS` above a function says what holds of its innermost or outermost loops:
//!
//! | Word | The loop |
//! |---|---|
//! | `vector`, `parallel`, `not-vector`, `not-parallel` | has that plan, or not. The other words are about those that it has. |
//! | `checked`, `unchecked` | has checks, or none |
//! | `passes(n=9,a=4096)`, `fails(…)` | has checks that all pass for these arguments, or not |
//! | `width=3` | has that width |
//! | a need or a role | has it. Only a loop with the word `reassociation` may need that. |

use std::collections::HashMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::{assert_contains, depan_on, list, run};

pub const CLANG: &str = "clang-22 -g -S -emit-llvm -fno-discard-value-names";
pub const FLANG: &str = "flang-22 -S -fno-underscoring";
const SCALAR: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";
const KEEP_LOOPS: &str = "-mllvm -enable-load-pre=false -mllvm -disable-loop-idiom-all";

/// Each function's name, whether the words are about its innermost loops, and the words.
fn expectations(source: &str) -> Vec<(&str, bool, Vec<&str>)> {
    let (mut all, mut pending) = (Vec::new(), Vec::new());
    for line in source.lines().filter(|line| !line.starts_with('#')) {
        match line.trim_start_matches(['/', '!', ' ']).split_once(": ") {
            Some((level @ ("inner" | "outer"), words)) => pending.push((level == "inner", words.split(' ').collect())),
            _ => {
                let name = line.split('(').next().unwrap().rsplit([' ', '*']).next().unwrap();
                all.extend(pending.drain(..).map(|(is_inner, words)| (name, is_inner, words)));
            }
        }
    }
    all
}

/// `None` if it reads something that is no argument.
fn evaluate(term: &Value, arguments: &HashMap<&str, i128>) -> Option<i128> {
    if let Some(value) = term["value"].as_str() {
        return arguments.get(&value[1..]).copied();
    }
    let Some(operator) = term["op"].as_str() else { return term["const"].to_string().trim_matches('"').parse().ok() };
    let all: Vec<_> = list(&term["args"]).iter().map(|operand| evaluate(operand, arguments)).collect::<Option<_>>()?;
    Some(match operator {
        "and" | "min" => *all.iter().min()?,
        "or" | "max" => *all.iter().max()?,
        "add" => all.iter().sum(),
        "mul" => all.iter().product(),
        "floordiv" => all[0].div_euclid(all[1]),
        "eq" => (all[0] == all[1]).into(),
        "ne" => (all[0] != all[1]).into(),
        "lt" => (all[0] < all[1]).into(),
        "le" => (all[0] <= all[1]).into(),
        _ => panic!("unknown operator {operator}"),
    })
}

fn passes(function: &Value, plan: &Value, arguments: &str) -> Option<bool> {
    let pairs = arguments.trim_end_matches(')').split(',').map(|pair| pair.split_once('=').unwrap());
    let arguments = pairs.map(|(name, value)| (name, value.parse().unwrap())).collect();
    let conditions =
        list(&plan["checks"]).iter().map(|id| &function["checks"][id.as_u64().unwrap() as usize]["condition"]);
    conditions
        .map(|condition| evaluate(condition, &arguments))
        .find(|&truth| truth != Some(1))
        .map_or(Some(true), |truth| truth.map(|_| false))
}

fn holds(function: &Value, plans: &Value, word: &str, words: &[&str]) -> bool {
    let mut wanted = ["vector", "parallel"].iter().filter(|kind| words.contains(kind)).map(|&kind| &plans[kind]);
    let needs = |plan: &Value, need: &str| list(&plan["needs"]).iter().any(|own| own == need);
    match word.split_once(['(', '=']).unwrap_or((word, "")) {
        ("vector" | "parallel", _) => {
            !plans[word].is_null() && needs(&plans[word], "reassociation") == words.contains(&"reassociation")
        }
        ("not-vector" | "not-parallel", _) => plans[&word[4..]].is_null(),
        ("width", width) => plans["vector"]["width"] == width.parse::<u64>().unwrap(),
        (name, arguments) => wanted.all(|plan| match name {
            _ if plan.is_null() => true,
            "checked" | "unchecked" => list(&plan["checks"]).is_empty() == (name == "unchecked"),
            "passes" | "fails" => passes(function, plan, arguments) == Some(name == "passes"),
            _ => needs(plan, name) || list(&plan["variables"]).iter().any(|variable| variable["role"] == name),
        }),
    }
}

#[track_caller]
fn assert_plans(file: &str, recipes: &[&str]) {
    assert_plans_under(file, recipes, &[]);
}

pub fn path_of(file: &str) -> String {
    format!("{}/tests/cli/plans/{file}", env!("CARGO_MANIFEST_DIR"))
}

pub fn compile(recipe: &str, path: &str) -> String {
    let (compiler, flags) = recipe.split_once(' ').unwrap();
    run(Command::new(compiler).args(flags.split(' ')).args([path, "-o", "-"]), b"").text()
}

#[track_caller]
fn assert_plans_under(file: &str, recipes: &[&str], options: &[&str]) {
    let path = path_of(file);
    let (source, mut faults) = (std::fs::read_to_string(&path).unwrap(), Vec::new());
    let expected = expectations(&source);
    assert!(!expected.is_empty());
    for recipe in recipes {
        let document = depan_on(compile(recipe, &path), &[&["-", "--json"], options].concat()).json();
        for (name, is_inner, words) in &expected {
            let function = list(&document["functions"]).iter().find(|function| function["name"] == *name).expect(name);
            let loops = list(&function["loops"]);
            let is_meant = |own: &&Value| match is_inner {
                true => loops.iter().all(|other| other["parent"] != own["id"]),
                false => own["parent"].is_null(),
            };
            assert!(!loops.is_empty(), "{name} has no loop after {recipe}");
            for plans in loops.iter().filter(is_meant).map(|own| &own["plans"]) {
                let broken: Vec<_> = words.iter().filter(|word| !holds(function, plans, word, words)).collect();
                let level = if recipe.contains("-O2") { "optimized" } else { "as it is" };
                faults.extend(
                    (!broken.is_empty()).then(|| format!("{name}, {level}: {broken:?} is not true of {plans}")),
                );
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[track_caller]
fn assert_plans_in_c(file: &str) {
    assert_plans(file, &[CLANG, &format!("{CLANG} {SCALAR} {KEEP_LOOPS}")]);
}

#[test]
fn checks_pass_for_ordinary_calls_and_fail_past_their_boundary() {
    assert_plans_in_c("checks.c");
}

#[test]
fn checks_keep_stores_off_reloaded_bases_and_bounds() {
    assert_plans_in_c("reloads.c");
    assert_plans("containers.cpp", &[&format!("{CLANG} {SCALAR} {KEEP_LOOPS}"), &format!("{CLANG} {SCALAR}")]);
}

#[test]
fn an_order_keeps_dependences_that_are_in_no_cycle() {
    assert_plans_in_c("order.c");
}

#[test]
fn scalar_idioms_have_roles_and_their_near_misses_do_not() {
    assert_plans_in_c("scalars.c");
}

#[test]
fn arrays_get_copies_if_writes_cover_the_reads_or_all_accesses_are_updates() {
    assert_plans_in_c("arrays.c");
}

#[test]
fn a_call_is_known_by_its_body_and_an_argument_by_its_callers() {
    assert_plans_in_c("calls.c");
}

#[test]
fn exits_need_a_count_or_loads_that_cannot_fault() {
    assert_plans_in_c("exits.c");
    assert_plans("slots.c", &[CLANG]);
    assert_plans(
        "slices.rs",
        &["rustc --crate-type=lib --emit=llvm-ir -Copt-level=2 -Ccodegen-units=1 -Clinker-plugin-lto"],
    );
}

#[test]
fn fortran_arrays_of_every_kind_have_plans() {
    assert_plans(
        "arrays.f90",
        &[&format!("{FLANG} -emit-llvm"), &format!("{FLANG} -O2 -flto=thin -fno-unroll-loops {KEEP_LOOPS}")],
    );
}

#[test]
fn declared_shapes_and_packed_storage_keep_rows_apart() {
    assert_plans_in_c("shapes.c");
    assert_plans(
        "solvers.f90",
        &[&format!("{FLANG} -g -emit-llvm"), &format!("{FLANG} -O2 -flto=thin -fno-unroll-loops {KEEP_LOOPS}")],
    );
}

#[test]
fn the_outer_loops_of_line_solvers_multigrid_and_finite_elements_are_parallel() {
    assert_plans("flow.c", &[CLANG]);
}

#[test]
fn the_user_may_vouch_for_rows_and_indices_and_is_told_where_that_helps() {
    let recipes = [CLANG, &format!("{CLANG} {SCALAR} {KEEP_LOOPS}")];
    assert_plans_under("vouched.c", &recipes, &["--assume", "distinct-rows,distinct-indices"]);

    let ir = compile(CLANG, &path_of("vouched.c"));
    let plans = |name| depan_on(&ir, &["-", "--json", "-f", name]).json()["functions"][0]["loops"][0]["plans"].take();
    assert_eq!(plans("add_rows"), json!({"vector": null, "parallel": null, "parallel_if_assumed": ["distinct-rows"]}));
    assert_eq!(plans("row_before"), json!({"vector": null, "parallel": null}));
    assert_contains(&depan_on(&ir, &["-", "-f", "permute"]).text(), &["it is parallel with --assume distinct-indices"]);
}

#[test]
fn a_promise_is_trusted_on_request_but_not_against_a_dependence_or_for_a_local_array() {
    let recipe = format!("{CLANG} -fopenmp-simd");
    assert_plans_under("promises.c", &[&recipe, &format!("{recipe} {SCALAR}")], &["--assume", "parallel-accesses"]);
    let text = depan_on(compile(&recipe, &path_of("promises.c")), &["-"]).text();
    assert_contains(&text, &["only --assume parallel-accesses relies on it", "warning: the programmer says"]);
}

#[test]
fn each_stack_slot_has_the_role_that_its_reads_ask_for() {
    let ir = compile(CLANG, &path_of("slots.c"));
    let roles = |name| {
        let document = depan_on(&ir, &["-", "--json", "-f", name]).json();
        let variables = list(&document["functions"][0]["loops"][0]["plans"]["parallel"]["variables"]).iter();
        variables
            .map(|own| format!("{} {}", own["value"].as_str().unwrap(), own["role"].as_str().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(roles("read_after"), ["%t lastprivate"]);
    assert_eq!(roles("same_name"), ["%t reduction", "%t1 private"]);
    assert_eq!(roles("restored"), ["%saved private", "%x.addr firstprivate"]);
}

#[test]
fn a_width_sets_the_lanes_of_a_check_and_a_licence_removes_its_need() {
    let plan = |file, name, options: &[&str]| {
        let mut document =
            depan_on(compile(CLANG, &path_of(file)), &[&["-", "--json", "-f", name], options].concat()).json();
        let function = document["functions"][0].take();
        (function["loops"][0]["plans"]["vector"].clone(), function)
    };
    let (vector, function) = plan("checks.c", "echo", &["--width", "4"]);
    let outcomes = ["n=99,lag=4,a=4096", "n=99,lag=3,a=4096"].map(|arguments| passes(&function, &vector, arguments));
    assert_eq!((&vector["width"], outcomes), (&json!(4), [Some(true), Some(false)]));
    assert_eq!(plan("scalars.c", "dot", &["--assume", "reassociation"]).0["needs"], json!([]));

    // The two pointers are in one array, of which `no-overlap` says nothing.
    let (vector, function) = plan("reloads.c", "rows_of_one_array", &["--assume", "no-overlap"]);
    let inner = &function["loops"][1]["plans"]["vector"];
    assert!(vector.is_null() && !list(&inner["checks"]).is_empty(), "{inner}");
}

#[test]
fn the_outermost_loop_over_the_highest_rank_is_parallel_though_unoptimized_ir_needs_higher_limits() {
    let checks = |recipe: &str, factor| {
        let ir = compile(&format!("{FLANG} {recipe}"), &path_of("arrays.f90"));
        let mut document = depan_on(ir, &["-", "--json", "-f", "rank_fifteen", "--raise-limits", factor]).json();
        document["functions"][0]["loops"][0]["plans"]["parallel"]["checks"].take()
    };
    assert!(checks(&format!("-O2 -flto=thin -fno-unroll-loops {KEEP_LOOPS}"), "1").is_array());
    assert_eq!(checks("-emit-llvm", "2"), json!([]));
}

#[test]
fn an_array_beside_its_bounds_is_reduced() {
    let source = "struct totals { int rows, columns; long scale, sum[32]; };
        void add(struct totals *t, long *a) {
          for (int i = 0; i < t->rows; i++) for (int j = 0; j < t->columns; j++) t->sum[j] += t->scale * a[i];
        }";
    let folder = crate::folder_with(&[("totals.c", source)]);
    let document = run(crate::command(&["totals.c", "--json"]).current_dir(&folder), b"").json();
    let variables = &document["functions"][0]["loops"][0]["plans"]["parallel"]["variables"];
    assert!(list(variables).iter().any(|variable| variable["role"] == "reduction"), "{variables}");
}
