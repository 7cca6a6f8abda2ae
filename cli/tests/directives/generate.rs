//! Makes programs of kernels, each of which is one loop that is put together from a header and a few bodies.
//!
//! The parts are in `c.parts`, `cpp.parts` and `fortran.parts`. Each starts with `header NAME` or `body NAME`, and each of its lines says
//! which section of the kernel it goes to. Within a line:
//!
//! | Text | Becomes |
//! |---|---|
//! | `«a¦b»` | `a` or `b` |
//! | `@` | A number that no other part of the program has |
//! | `$index` | The header's `index`: a subscript from 0 or 1 to 1099. A header without one gets no body that uses it. |
//! | `$value` | A number that the counter gives |

use fastrand::Rng;

use crate::Language;

/// The sizes that each kernel is run at.
const SIZES: &str = "0, 1, 2, 3, 38, 1000";

/// The first so many headers are the usual ones, under which the bodies are what is tested.
const USUAL_HEADERS: usize = 4;

struct Part {
    name: &'static str,
    is_header: bool,
    /// Each line with its section.
    lines: Vec<(&'static str, &'static str)>,
}

impl Part {
    fn index(&self) -> Option<&'static str> {
        self.lines.iter().find(|(section, _)| *section == "index").map(|&(_, text)| text)
    }

    fn uses_index(&self) -> bool {
        self.lines.iter().any(|(_, text)| text.contains("$index"))
    }
}

fn parts(language: Language) -> Vec<Part> {
    let text = match language {
        Language::C => include_str!("c.parts"),
        Language::Cpp => include_str!("cpp.parts"),
        Language::Fortran => include_str!("fortran.parts"),
    };
    let mut parts: Vec<Part> = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(content) = line.strip_prefix("  ") {
            parts.last_mut().unwrap().lines.push(content.split_once(": ").unwrap());
        } else {
            let (kind, name) = line.split_once(' ').unwrap();
            parts.push(Part { name, is_header: kind == "header", lines: Vec::new() });
        }
    }
    parts
}

pub struct Kernel {
    /// The names of its parts.
    pub parts: Vec<&'static str>,
    pub text: String,
    pub has_usual_header: bool,
    pub lines_before_loop: usize,
}

/// The lines of a kernel, each with its section.
struct Sections(Vec<(&'static str, String)>);

impl Sections {
    fn text(&self, section: &str) -> String {
        self.0.iter().filter(|(name, _)| *name == section).map(|(_, line)| format!("{line}\n")).collect()
    }

    /// The same backwards, as constructs are closed.
    fn reversed(&self, section: &str) -> String {
        self.0.iter().rev().filter(|(name, _)| *name == section).map(|(_, line)| format!("{line}\n")).collect()
    }
}

pub fn kernels(language: Language, count: usize, random: &mut Rng) -> Vec<Kernel> {
    let (headers, bodies): (Vec<_>, Vec<_>) = parts(language).into_iter().partition(|part| part.is_header);
    let kernel = |number: usize| {
        let choices = if random.bool() { &headers[..USUAL_HEADERS] } else { &headers[..] };
        let header = random.choice(choices).unwrap();
        let mut suitable: Vec<_> =
            bodies.iter().filter(|body| header.index().is_some() || !body.uses_index()).collect();
        random.shuffle(&mut suitable);
        suitable.truncate(random.choice([1, 1, 1, 2, 2, 3]).unwrap());
        let chosen: Vec<_> = [header].into_iter().chain(suitable).collect();

        let mut lines = Vec::new();
        for (position, part) in chosen.iter().enumerate() {
            for &(section, line) in &part.lines {
                let value = if language == Language::Fortran { "int(iand(int(i), 1023))" } else { "((unsigned)i)" };
                let line = choose(line, random).replace('@', &format!("_{number}_{position}"));
                lines.push((section, line.replace("$index", header.index().unwrap_or("")).replace("$value", value)));
            }
        }
        let sections = Sections(lines);
        let text = match language {
            Language::C | Language::Cpp => c_kernel(number, &sections),
            Language::Fortran => fortran_kernel(number, &sections),
        };
        let loop_start = text.find(&(sections.text("for") + &sections.text("body"))).unwrap();
        Kernel {
            parts: chosen.iter().map(|part| part.name).collect(),
            has_usual_header: headers[..USUAL_HEADERS].iter().any(|usual| usual.name == header.name),
            lines_before_loop: text[..loop_start].lines().count(),
            text,
        }
    };
    (0..count).map(kernel).collect()
}

fn choose(line: &str, random: &mut Rng) -> String {
    let Some((before, rest)) = line.split_once('«') else { return line.into() };
    let (alternatives, after) = rest.split_once('»').unwrap();
    let alternative = random.choice(alternatives.split('¦').collect::<Vec<_>>()).unwrap();
    format!("{before}{alternative}{}", choose(after, random))
}

fn c_kernel(number: usize, sections: &Sections) -> String {
    let [file, local, head, body, after] = ["file", "local", "for", "body", "after"].map(|name| sections.text(name));
    format!("{file}void kernel_{number}(int n, unsigned *to, unsigned *from) {{\n{local}{head}{body}}}\n{after}}}\n")
}

fn fortran_kernel(number: usize, sections: &Sections) -> String {
    let text = |names: &[&str]| names.iter().map(|name| sections.text(name)).collect::<String>();
    let (module, procedures) = (text(&["module"]), text(&["procedures"]));
    let statements = text(&["local", "statement functions", "before", "open", "for", "body"]);
    let (close, after, internal) = (sections.reversed("close"), text(&["after"]), text(&["internal"]));
    format!(
        "module module_{number}\nuse output\nimplicit none\n{module}contains\n{procedures}\
         subroutine kernel_{number}(n, a, b, grid, maybe)\n\
         integer :: n, a(4096), b(4096), grid(8, 1100)\ninteger, optional :: maybe\n\
         {statements}end do\n{close}{after}contains\n{internal}end subroutine\nend module\n"
    )
}

/// What comes before the kernels of a program.
pub fn prologue(language: Language) -> &'static str {
    match language {
        Language::C => {
            "#include <math.h>\n#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
             unsigned a[4096], b[4096], grid[1100][8];\nvoid note(unsigned long x);\n"
        }
        Language::Cpp => {
            "#include <algorithm>\n#include <cstdio>\n#include <cstdlib>\n#include <vector>\n\
             unsigned a[4096], b[4096], grid[1100][8];\nvoid note(unsigned long x);\n"
        }
        Language::Fortran => {
            "module output\ninteger(8) :: hash = 0\ncontains\nsubroutine note(x)\ninteger :: x\n\
             hash = mod(hash * 31 + x, 1000000007_8)\nend subroutine\nend module\n"
        }
    }
}

/// A main program that runs that of these kernels whose number is its argument, and prints a hash for each size.
pub fn epilogue(language: Language, numbers: &[usize]) -> String {
    let each = |line: &str| numbers.iter().map(|number| line.replace('@', &number.to_string())).collect::<String>();
    let main = match language {
        Language::C | Language::Cpp => {
            include_str!("main.c").replace("KERNELS", &each("case @: kernel = kernel_@; break; "))
        }
        Language::Fortran => include_str!("main.f90")
            .replace("! USES\n", &each("use module_@, only: kernel_@\n"))
            .replace("! CASES\n", &each("case (@); call kernel_@(n, a, b, grid, maybe)\n")),
    };
    main.replace("SIZES", SIZES)
}
