//! What the report calls an access is the source's own term for it, and true when the program runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use crate::{assert_contains, depan, path_in, run};

fn path_of(name: &str) -> String {
    format!("{}/tests/cli/terms/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// By line, the terms of the stores that are given in the source's.
fn printed_stores(path: &str, flags: &[&str]) -> BTreeMap<usize, Vec<String>> {
    let (report, mut stores) = (depan(&[&["delin", path, "--"], flags].concat()).text(), BTreeMap::<_, Vec<_>>::new());
    for title in report.lines().filter_map(|line| line.trim().strip_prefix('#')?.split_once(" store ")) {
        if let Some((term, line)) = title.1.rsplit_once(" (line ").filter(|own| !own.0.ends_with("in the IR's terms")) {
            stores.entry(line.trim_end_matches(')').parse().unwrap()).or_default().push(term.to_owned());
        }
    }
    stores
}

/// Each line that has a store, with its number, its left side and its comment.
fn stated_stores(source: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    (1..).zip(source.lines()).filter_map(|(number, line)| {
        let (statement, comment) = line.split_once("; // ").or(line.split_once(" ! "))?;
        Some((number, statement.split_once(" = ")?.0.trim(), comment))
    })
}

/// Runs the program with a test before each store, that the printed term has the address of the written one.
fn holds_in_a_run(path: &str, printed: &BTreeMap<usize, Vec<String>>) -> bool {
    let (source, extension) =
        (std::fs::read_to_string(path).unwrap(), Path::new(path).extension().unwrap().to_str().unwrap());
    let mut lines: Vec<_> = source.lines().map(String::from).collect();
    for (number, written, _) in stated_stores(&source) {
        for term in printed.get(&number).into_iter().flatten() {
            lines[number - 1] = match extension {
                "f90" => format!("if (loc({term}) /= loc({written})) error stop\n{}", lines[number - 1]),
                _ => format!("(&({term}) == &({written}) ? (void)0 : exit(1)), {}", lines[number - 1]),
            };
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let (name, program) = (format!("checked.{extension}"), path_in(&folder, "checked"));
    std::fs::write(folder.path().join(&name), lines.join("\n")).unwrap();
    let compiler =
        [("c", "clang-22"), ("cpp", "clang++-22"), ("f90", "flang-22")].into_iter().find(|own| own.0 == extension);
    run(Command::new(compiler.unwrap().1).args(["-w", &name, "-o", &program]).current_dir(&folder), b"").text();
    run(&mut Command::new(program), b"").status == 0
}

#[test]
fn stores_are_named_as_the_source_has_them() {
    for name in ["terms.c", "terms.cpp", "terms.f90", "terms.rs"] {
        let (source, printed) = (std::fs::read_to_string(path_of(name)).unwrap(), printed_stores(&path_of(name), &[]));
        let wrong = stated_stores(&source)
            .filter(|(number, _, term)| printed.get(number).is_none_or(|own| own.iter().any(|own| own != term)));
        let wrong: Vec<_> =
            wrong.map(|(number, _, term)| format!("{name}:{number}: {:?}, not {term}", printed.get(&number))).collect();
        assert!(wrong.is_empty() && stated_stores(&source).count() > 2, "{}", wrong.join("\n"));
    }
}

#[test]
fn the_terms_are_true_at_each_level() {
    for (name, level) in itertools::iproduct!(["terms.c", "terms.cpp", "terms.f90"], ["-O0", "-O2"]) {
        let flags = if level == "-O0" { &[][..] } else { &[level] };
        let printed = printed_stores(&path_of(name), flags);
        assert!(printed.len() > 4 && holds_in_a_run(&path_of(name), &printed), "{name} {level}: {printed:#?}");
    }
    let mut printed = printed_stores(&path_of("terms.c"), &[]);
    printed.values_mut().flatten().for_each(|term| *term = term.replace("c[j]", "c[i]"));
    assert!(!holds_in_a_run(&path_of("terms.c"), &printed));
}

/// A nest whose variables are copied, stepped and reassigned between its stores.
fn random_kernel(rng: &mut Rng, number: usize) -> String {
    let index = |rng: &mut Rng| {
        let [a, b] = [(); 2].map(|()| rng.choice(["i", "j", "s", "t", "k"]).unwrap());
        let forms = [
            a.into(),
            format!("{a} + 1"),
            format!("2 * {a} + {b}"),
            format!("{a} + {b} + 3"),
            format!("40 - {a}"),
            format!("{a} / 2"),
        ];
        rng.choice(forms).unwrap()
    };
    let statement = |rng: &mut Rng| {
        let [x, y] = [(); 2].map(|()| index(rng));
        let stores = [
            format!("a[{x}]"),
            format!("g[{x}][{y}]"),
            format!("p[{x}].v[{y}]"),
            format!("p->w[{x}]"),
            format!("row[{y}]"),
        ];
        let others = ["s++;", "t = s;", "t = j;", "s = i + 1;", "row = a + i;", "if (j > k) t = i;", "row++;"];
        if rng.bool() {
            format!("{} = i + j; // ?", rng.choice(stores).unwrap())
        } else {
            rng.choice(others).unwrap().into()
        }
    };
    let body: Vec<_> = (0..7).map(|_| statement(rng)).collect();
    format!(
        "__attribute__((noinline)) void f{number}(long *a, struct S *p, int n, int k) {{\nint s = k, t = 0; long *row = a;\n\
         for (int i = 0; i < n; i++) for (int j = {}; j < n; j++) {{\n{}\n}} }}\n",
        rng.choice(["0", "1", "i"]).unwrap(),
        body.join("\n")
    )
}

#[test]
fn the_terms_of_random_nests_are_true() {
    let (mut rng, folder) = (Rng::with_seed(1), tempfile::tempdir().unwrap());
    let kernels: String = (0..40).map(|number| random_kernel(&mut rng, number)).collect();
    let calls: String = (0..40).map(|number| format!("f{number}(a, p, n, n - 2);")).collect();
    let source = format!(
        "#include <stdlib.h>\nstruct S {{ int tag; short v[200], w[200]; }};\nint g[200][200];\n{kernels}\
         int main(int n, char **words) {{ static long a[999]; static struct S p[200]; n += 2; {calls} }}"
    );
    let path = path_in(&folder, "random.c");
    std::fs::write(&path, &source).unwrap();
    let (all, printed) = (stated_stores(&source).count(), printed_stores(&path, &[]));
    assert!(printed.len() == all && holds_in_a_run(&path, &printed));
    let printed = printed_stores(&path, &["-O2"]);
    assert!(printed.len() * 2 > all && holds_in_a_run(&path, &printed), "{} of {all}", printed.len());
}

#[test]
fn checks_counts_and_scalars_have_no_names_of_the_ir() {
    let report = depan(&[&path_of("terms.f90"), "-f", "explicit"]).text();
    assert_contains(&report, &["max(0, ldb)", "backedges    max(0, n - 1)"]);
    assert!(!report.contains('%') && !report.contains("its own j"), "{report}");
    assert_contains(
        &depan(&[&path_of("terms.c"), "-f", "members"]).text(),
        &["list->length", "mesh.list.items", "its own list->next->length"],
    );
    assert_contains(&depan(&[&path_of("terms.rs")]).text(), &["from.len()", "grid.cells.len()"]);

    let folder = tempfile::tempdir().unwrap();
    let path = path_in(&folder, "delay.c");
    std::fs::write(
        &path,
        "void f(int *restrict a, int *b, int n, int x) { for (int i = 0; i < n; i++) { b[i] = x; x = a[i]; } }",
    )
    .unwrap();
    assert_contains(&depan(&[&path]).text(), &["x: a[i] of 1 iteration ago"]);
}
