//! Calls that are known by their callees, in one file and across several.

use serde_json::{Value, json};

use crate::plans::{CLANG, compile, path_of};
use crate::{assert_contains, depan, depan_on, folder_with, list, path_in};

const CALLER: &str = "
    void scale(long n, double *x);
    void add(long n, double *to, const double *from);
    double u[99], v[99];
    static double width;
    void fixed_rows(long m, double (*restrict a)[8]) { for (long i = 0; i < m; i++) { width = i; scale(8, a[i]); } }";

const LIBRARY: &str = "
    static double width = 2;
    static double times(double x) { return width * x; }
    void scale(long n, double *x) { for (long j = 0; j < n; j++) x[j] = times(x[j]); }
    void add(long n, double *to, const double *from) { for (long j = 0; j < n; j++) to[j] += from[j]; }";

const MAIN: &str =
    "void add(long, double *, const double *); extern double u[99], v[99]; int main(void) { add(99, u, v); }";

/// The parallel plan of the first loop of a function, when these sources are the inputs.
fn plan(sources: &[&str], options: &[&str], name: &str) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let write = |(at, source): (usize, &&str)| {
        let (c, ll) = (path_in(&directory, &format!("{at}.c")), path_in(&directory, &format!("{at}.ll")));
        std::fs::write(&c, source).unwrap();
        std::fs::write(&ll, compile(CLANG, &c)).unwrap();
        ll
    };
    let paths: Vec<String> = sources.iter().enumerate().map(write).collect();
    let arguments: Vec<&str> =
        paths.iter().map(String::as_str).chain(["--json", "-f", name]).chain(options.iter().copied()).collect();
    let text = depan(&arguments).text();
    let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    documents
        .find_map(|document| Some(list(&document["functions"]).first()?["loops"][0]["plans"]["parallel"].clone()))
        .unwrap()
}

#[test]
fn linked_inputs_see_each_others_bodies_unless_two_define_one_name() {
    assert_eq!(plan(&[CALLER, LIBRARY], &[], "fixed_rows"), Value::Null);
    assert_eq!(plan(&[CALLER, LIBRARY], &["--link"], "fixed_rows")["checks"], json!([]));
    assert_eq!(plan(&[CALLER, LIBRARY, "void scale(long n, double *x) {}"], &["--link"], "fixed_rows"), Value::Null);
}

#[test]
fn callers_are_all_known_only_in_a_program_with_a_main() {
    assert_ne!(plan(&[CALLER, LIBRARY], &["--link"], "add")["checks"], json!([]));
    assert_ne!(plan(&[CALLER, LIBRARY, MAIN], &[], "add")["checks"], json!([]));
    assert_eq!(plan(&[CALLER, LIBRARY, MAIN], &["--link"], "add")["checks"], json!([]));
    let overlapping =
        "void add(long, double *, const double *); extern double u[99]; void shift(void) { add(9, u + 1, u); }";
    assert_ne!(plan(&[CALLER, LIBRARY, MAIN, overlapping], &["--link"], "add")["checks"], json!([]));
}

/// Whether `add` is parallel without a check, in a program that also has these files.
fn has_all_callers_known(more: &[&str]) -> bool {
    plan(&[&[CALLER, LIBRARY, MAIN], more].concat(), &["--link"], "add")["checks"] == json!([])
}

#[test]
fn inputs_are_a_whole_program_only_if_they_define_all_that_they_name() {
    let function = "void finish(void) {}";
    for (user, definition) in [
        ("void finish(void); void call(void) { finish(); }", function),
        ("#include <stdlib.h>\n void finish(void); void take_address(void) { atexit(finish); }", function),
        ("void finish(void); void (*table[])(void) = {finish};", function),
        ("__attribute__((weak)) void finish(void); void if_present(void) { if (finish) finish(); }", function),
        ("__attribute__((weak)) void finish(void) {} void call(void) { finish(); }", function),
        ("extern void (*hook)(void); void call(void) { hook(); }", "void (*hook)(void);"),
        (
            "void finish(void); void call(void) { finish(); }",
            r#"void quit(void) {} void finish(void) __attribute__((alias("quit")));"#,
        ),
    ] {
        assert!(!has_all_callers_known(&[user]), "{user}");
        assert!(has_all_callers_known(&[user, definition]), "{user}");
    }
    let hidden = "static void finish(void) {} void other(void) { finish(); }";
    assert!(!has_all_callers_known(&["void finish(void); void call(void) { finish(); }", hidden]));
}

#[test]
fn the_c_library_is_no_caller_unless_it_loads_code() {
    let prints = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>
        void show(double x) { fprintf(stderr, \"%f %p\", sqrt(x), malloc(8)); }";
    assert!(has_all_callers_known(&[prints]));
    assert!(!has_all_callers_known(&["#include <dlfcn.h>\n void load(char *path) { dlopen(path, RTLD_NOW); }"]));
}

#[test]
fn a_function_that_a_library_an_alias_or_assembly_can_name_has_unknown_callers() {
    assert!(has_all_callers_known(&[r#"__asm__("nop"); void wait(void) { __asm__("nop"); }"#]));
    assert!(!has_all_callers_known(&[r#"__asm__("other:\tjmp\tadd");"#]));
    assert!(!has_all_callers_known(&[r#"void other(void) { __asm__("call add"); }"#]));
    let checks = |name: &str, more: &str| {
        let source = format!(
            "void {name}(char *to, char *from) {{ for (int j = 0; j < 99; j++) to[j] = from[j]; }} {more}
             char u[99], v[99]; int main(void) {{ {name}(u, v); }}"
        );
        plan(&[&source], &["--link"], name)["checks"].clone()
    };
    assert_eq!(checks("copy", ""), json!([]));
    assert_ne!(checks("copy", r#"void move(char *, char *) __attribute__((alias("copy")));"#), json!([]));
    assert_ne!(checks("rename", ""), json!([]));
}

#[test]
fn assembly_may_call_a_static_function_or_define_an_alias() {
    let with_static = |assembly: &str| {
        let source = format!(
            "static void copy(char *to, char *from) {{ for (int j = 0; j < 99; j++) to[j] = from[j]; }}
             char u[99], v[99]; void both(void) {{ copy(u, v); }} __asm__(\"{assembly}\");"
        );
        plan(&[&source], &[], "copy")["checks"].clone()
    };
    assert_eq!(with_static("nop"), json!([]));
    assert_ne!(with_static("other: jmp copy"), json!([]));

    let shift = "int g[100]; extern int h[100]; void shift(void) { for (int j = 0; j < 99; j++) g[j + 1] = h[j]; }";
    let (nothing, alias) = (r#"__asm__("nop");"#, r#"__asm__(".globl h\n.set h, g");"#);
    assert_eq!(plan(&[shift, nothing], &["--link"], "shift")["checks"], json!([]));
    assert_ne!(plan(&[shift, alias], &["--link"], "shift")["checks"], json!([]));
    assert_ne!(plan(&[&format!("{shift} {alias}")], &[], "shift")["checks"], json!([]));
}

#[test]
fn a_note_names_what_keeps_inputs_from_being_the_whole_program() {
    let folder = folder_with(&[
        ("main.c", "void finish(void); int main(void) { finish(); }"),
        ("end.c", "void finish(void) {}"),
    ]);
    let [main, end] = ["main.c", "end.c"].map(|name| path_in(&folder, name));
    assert_contains(&depan(&[&main, "--link"]).stderr, &["no input defines `finish`"]);
    assert_eq!(depan(&[&main, &end, "--link"]).stderr, "");
}

#[test]
fn a_variable_that_another_input_defines_as_an_alias_may_be_any_other() {
    let direct = "extern int a[99], b[99]; void shift(void) { for (int i = 1; i < 99; i++) a[i] = b[i - 1]; }";
    let passed = "extern int a[99], b[99];
        static void shift(int *to, int *from) { for (int i = 1; i < 99; i++) to[i] = from[i - 1]; }
        void call(void) { shift(a, b); }";
    let in_callee =
        "extern int a[99]; int get(int); void shift(void) { for (int i = 1; i < 99; i++) a[i] = get(i - 1); }";
    let getter = "extern int b[99]; int get(int i) { return b[i]; }";
    let alias = r#"int a[99]; extern int b[99] __attribute__((alias("a")));"#;
    for user in [direct, passed, in_callee] {
        assert_eq!(plan(&[user, getter, "int a[99], b[99];"], &["--link"], "shift")["checks"], json!([]), "{user}");
        assert_ne!(plan(&[user, getter, alias], &["--link"], "shift")["checks"], json!([]), "{user}");
    }

    let folder = folder_with(&[("user.c", direct), ("alias.c", alias)]);
    let entry = |file| json!({"directory": folder.path(), "file": file, "arguments": ["clang", "-c", file]});
    std::fs::write(folder.path().join("compile_commands.json"), json!(["user.c", "alias.c"].map(entry)).to_string())
        .unwrap();
    assert_contains(&depan(&["-p", &path_in(&folder, "."), "--link"]).text(), &["(may-alias)"]);
}

#[test]
fn a_link_with_an_input_that_cannot_be_read_gives_no_answer() {
    depan(&[crate::EXAMPLE, "missing.ll", "--link"]).assert_refused(1, &["missing.ll"]);
}

#[test]
fn a_body_narrows_the_edges_of_its_call_and_is_named_by_explain() {
    let ir = compile(&format!("{CLANG} -O1"), &path_of("calls.c"));
    let edges = |name, options: &[&str]| {
        let document = depan_on(&ir, &[&["-", "--json", "-f", name], options].concat()).json();
        let edges = list(&document["functions"][0]["dependences"]).iter();
        edges.map(|edge| json!([edge["kind"], edge["reason"], edge["vectors"][0]["distance"]])).collect::<Vec<_>>()
    };
    assert_eq!(edges("rows", &[]), [] as [Value; 0]);
    let exact = ["flow", "anti", "output"].map(|kind| json!([kind, null, [1]]));
    assert_eq!([edges("one_too_far", &[]), edges("one_too_far", &["--compact"])], [exact.clone(), exact]);
    let explained = depan_on(&ir, &["explain", "-", "-f", "one_too_far", "0", "0"]).text();
    assert_contains(&explained, &["the body of the callee: load a[", " in overshoot (", "calls.c:6)"]);
}

#[test]
fn a_check_may_read_what_only_the_callee_loads() {
    let document = depan_on(compile(CLANG, &path_of("calls.c")), &["-", "--json", "-f", "length_in_the_callee"]).json();
    let load = json!({"function": "sweep_row", "address": {"value": "@pitch_of_rows", "signed": false}, "bytes": 8});
    assert_contains(&document["functions"][0]["checks"].to_string(), &[&load.to_string()]);
}

#[test]
fn a_call_that_is_not_looked_into_keeps_its_edges_beside_one_that_is() {
    let source = "declare void @poll(ptr) nounwind willreturn
        define i32 @seven() {
          ret i32 7
        }
        define void @f(ptr %port) {
        entry:
          br label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %next, %loop ]
          call void @poll(ptr %port)
          %x = call i32 @seven()
          %next = add i8 %i, 1
          %more = icmp ult i8 %next, 100
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    let document = depan_on(source, &["-", "--json", "-f", "f"]).json();
    let ends: Vec<_> = list(&document["functions"][0]["dependences"])
        .iter()
        .map(|edge| json!([edge["source"], edge["sink"]]))
        .collect();
    assert_eq!(ends, [json!([0, 0]), json!([0, 0]), json!([0, 0])]);
}

#[test]
fn an_argument_may_be_a_global_that_only_an_imported_callee_names() {
    let walk = "int get(int); void walk(int *a, int n) { for (int i = 0; i < n; i++) a[i + 1] = get(i) + 1; }";
    let main = |storage: &str, passed: &str| {
        format!(
            "{storage} int g[101], h[101]; void walk(int *, int); int get(int i) {{ return g[i]; }} int main(void) {{ walk({passed}, 100); }}"
        )
    };
    for storage in ["", "static"] {
        assert_eq!(plan(&[&main(storage, "h"), walk], &["--link"], "walk")["checks"], json!([]));
        assert_ne!(plan(&[&main(storage, "g"), walk], &["--link"], "walk")["checks"], json!([]));
    }
}

#[test]
fn a_barrier_orders_the_accesses_to_a_dummy_argument_that_threads_share() {
    let source = "subroutine exchange(a, me, total)
        real :: a(2)
        do i = 1, 99
          a(me) = i
          !$omp barrier
          total = total + a(3 - me)
          call pause
        end do
        end";
    let folder = folder_with(&[("a.f90", source)]);
    let store_is_ordered = |flags: &str| {
        let ir = compile(&format!("flang-22 -S -emit-llvm -O1{flags}"), &path_in(&folder, "a.f90"));
        let document = depan_on(ir, &["-", "--json"]).json();
        let function = &document["functions"][0];
        let is_on_array = |id: &Value| function["accesses"][id.as_u64().unwrap() as usize]["base"] == "%0";
        list(&function["dependences"]).iter().any(|edge| edge["reason"] == "ordering" && is_on_array(&edge["source"]))
    };
    assert!(store_is_ordered(" -fopenmp"));
    assert!(!store_is_ordered(""));
}

#[test]
fn a_callee_that_never_returns_is_known_by_its_attributes() {
    let source = "define void @hang(ptr %p) {
          br label %again
        again:
          store i8 0, ptr %p
          br label %again
        }
        define void @f(ptr %p, i1 %more) {
          br label %loop
        loop:
          call void @hang(ptr %p)
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    assert_contains(&depan_on(source, &["-", "-f", "f"]).text(), &["call hang  [<] (call)"]);
}
