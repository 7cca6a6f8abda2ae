//! Builds a generated program with and without directives, and compares what each kernel prints.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::Language;
use crate::generate::{Kernel, epilogue, prologue};

/// By line, the directive that goes before it.
pub type Directives = BTreeMap<usize, String>;

pub struct Program {
    language: Language,
    kernels: Vec<Kernel>,
    /// By kernel, the numbers of its lines.
    lines: Vec<Range<usize>>,
    /// All but the main program.
    text: String,
    folder: TempDir,
    analysis: OnceCell<Value>,
}

impl Program {
    pub fn new(language: Language, kernels: Vec<Kernel>) -> Self {
        let (mut text, mut lines) = (prologue(language).to_owned(), Vec::new());
        for kernel in &kernels {
            let first = text.lines().count() + 1;
            lines.push(first..first + kernel.text.lines().count());
            text += &kernel.text;
        }
        Self { language, kernels, lines, text, folder: tempfile::tempdir().unwrap(), analysis: OnceCell::new() }
    }

    pub fn line_of(&self, code: &str) -> usize {
        self.text.lines().position(|line| line.contains(code)).unwrap() + 1
    }

    fn analysis(&self) -> &Value {
        self.analysis.get_or_init(|| {
            let source = self.write(&self.text);
            let output = self.run(env!("CARGO_BIN_EXE_depan"), &[source, "--json", "--compact", "--assume", "no-exit"]);
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            serde_json::from_slice(&output.stdout).unwrap()
        })
    }

    /// The directives that depan gives for the kernels, in sets of which none is inside another.
    pub fn directives(&self) -> Vec<Directives> {
        let functions = self.analysis()["functions"].as_array().unwrap();

        let [mut outer, mut inner, mut simd] = [const { Directives::new() }; 3];
        for each in functions.iter().flat_map(|function| function["loops"].as_array().unwrap()) {
            let line = each["location"]["line"].as_u64().unwrap_or(0) as usize;
            let parallel = if each["parent"].is_null() { &mut outer } else { &mut inner };
            for (plan, set) in [(&each["plans"]["parallel"], parallel), (&each["plans"]["vector"], &mut simd)] {
                assert!(plan.is_null() || plan["directive"].is_string() != plan["no_directive"].is_string(), "{plan}");
                set.extend(plan["directive"].as_str().map(|text| (line, text.to_owned())));
            }
        }
        vec![outer, inner, simd]
    }

    /// A plain directive for each loop without a plan, if the compilers are sure to take it.
    pub fn directives_for_serial_loops(&self) -> Directives {
        let directive =
            if self.language == Language::Fortran { "!$omp parallel do" } else { "#pragma omp parallel for" };
        let is_refused = |kernel: &Kernel| {
            ["break", "goto", "go to", "return", "exit", "stop", "pure ", "&& n;"]
                .iter()
                .any(|word| kernel.text.contains(word))
        };
        let kernels =
            self.kernels.iter().zip(&self.lines).filter(|(kernel, _)| kernel.has_usual_header && !is_refused(kernel));
        let lines = kernels.map(|(kernel, lines)| lines.start + kernel.lines_before_loop);
        let document = self.analysis();
        let loops = || {
            document["functions"].as_array().unwrap().iter().flat_map(|function| function["loops"].as_array().unwrap())
        };
        let is_serial =
            |&line: &usize| loops().any(|each| each["location"]["line"] == line && each["plans"]["parallel"].is_null());
        lines.filter(is_serial).map(|line| (line, directive.into())).collect()
    }

    /// What `depan check` says of each directive of a set, by the same line.
    pub fn verdicts(&self, set: &Directives) -> BTreeMap<usize, Value> {
        let source = self.write(&self.text_with(&Vec::from_iter(0..self.kernels.len()), set));
        let output = self.run(env!("CARGO_BIN_EXE_depan"), &["check", source, "--json", "--assume", "no-exit"]);
        if !output.stderr.is_empty() {
            let messages = self.run(self.language.compilers()[1], &["-fopenmp", "-fsyntax-only", "-w", source]).stderr;
            panic!("{}{}", String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&messages));
        }
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        let entries = document["directives"].as_array().unwrap();
        let entry = |&line: &usize| {
            let added: usize = set.range(..line).map(|(_, directive)| directive.lines().count()).sum();
            (line, entries.iter().find(|entry| entry["location"]["line"] == line + added).unwrap().clone())
        };
        set.keys().map(entry).collect()
    }

    pub fn kernel_at(&self, line: usize) -> &Kernel {
        &self.kernels[self.lines.iter().position(|lines| lines.contains(&line)).unwrap()]
    }

    /// How each set of directives goes wrong under each compiler.
    pub fn faults(&self, sets: &[Directives]) -> Vec<String> {
        let mut faults = Vec::new();
        let has_directive = |kernel: usize, set: &Directives| set.range(self.lines[kernel].clone()).next().is_some();
        let with_any = |sets: &[Directives]| -> Vec<usize> {
            (0..self.kernels.len()).filter(|&kernel| sets.iter().any(|set| has_directive(kernel, set))).collect()
        };
        let ([reference, _], tested) = (self.language.compilers(), with_any(sets));
        self.build(reference, &["-O0"], &tested, &Directives::new()).unwrap_or_else(|error| panic!("{error}"));
        let expected: BTreeMap<_, _> = tested.into_iter().map(|kernel| (kernel, self.output_of(kernel))).collect();

        for compiler in self.language.compilers() {
            for set in sets.iter().filter(|set| !set.is_empty()) {
                let kernels = with_any(std::slice::from_ref(set));
                if let Err(error) = self.build(compiler, &["-O2", "-march=native", "-fopenmp"], &kernels, set) {
                    faults.push(format!("{compiler} refuses a directive:\n{error}"));
                    continue;
                }
                for kernel in kernels {
                    let (found, expected) = (self.output_of(kernel), &expected[&kernel]);
                    if found != *expected {
                        let Kernel { parts, text, .. } = &self.kernels[kernel];
                        let directives: Vec<_> = set.range(self.lines[kernel].clone()).map(|(_, text)| text).collect();
                        faults.push(format!(
                            "{compiler} on {parts:?} with {directives:?}:\n{text}{found}, not\n{expected}"
                        ));
                    }
                }
            }
        }
        faults
    }

    /// Writes the source, and returns its name.
    fn write(&self, text: &str) -> &'static str {
        let name = match self.language {
            Language::C => "kernels.c",
            Language::Cpp => "kernels.cpp",
            Language::Fortran => "kernels.f90",
        };
        std::fs::write(self.folder.path().join(name), text).unwrap();
        name
    }

    fn text_with(&self, kernels: &[usize], directives: &Directives) -> String {
        let mut text = prologue(self.language).to_owned();
        for &kernel in kernels {
            for (line, number) in self.kernels[kernel].text.lines().zip(self.lines[kernel].clone()) {
                text.extend(directives.get(&number).map(|directive| format!("{directive}\n")));
                text.extend([line, "\n"]);
            }
        }
        text
    }

    /// Builds a program of some of the kernels.
    fn build(&self, compiler: &str, flags: &[&str], kernels: &[usize], directives: &Directives) -> Result<(), String> {
        let text = self.text_with(kernels, directives) + &epilogue(self.language, kernels);
        // Each compiler has its own format for module files.
        for entry in std::fs::read_dir(self.folder.path()).unwrap() {
            std::fs::remove_file(entry.unwrap().path()).unwrap();
        }
        let output = self.run(compiler, &[flags, &["-w", self.write(&text), "-lm", "-o", "program"]].concat());
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }

    fn output_of(&self, kernel: usize) -> String {
        let output = self.run("timeout", &["60", "./program", &kernel.to_string()]);
        format!("{}{}", String::from_utf8_lossy(&output.stdout), output.status)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive");
        command.output().unwrap_or_else(|error| panic!("{program}: {error}; scripts/test installs the tools"))
    }
}
