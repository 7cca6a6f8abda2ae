//! Exit tests on counters of a few bits, where every wrap, flag and promise matters within a few iterations.
//!
//! `DEPAN_PROGRAMS` sets the number of loops.

mod scev_support;

use depan_interp::{Argument, Input};
use depan_ir::ControlFlow;
use depan_scev::Scev;
use fastrand::Rng;
use scev_support::judge::{Tally, judge};

const WIDTHS: [u32; 3] = [3, 4, 6];

struct Writer {
    rng: Rng,
    text: String,
    names: u32,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.u32(..choices.len() as u32) as usize]
    }

    fn emit(&mut self, instruction: String) -> String {
        self.names += 1;
        self.text += &format!("  %v{} = {instruction}\n", self.names);
        format!("%v{}", self.names)
    }

    fn invariant(&mut self, width: u32) -> String {
        match self.rng.u32(..5) {
            0 => format!("%a{width}"),
            1 => format!("%b{width}"),
            2 => self.rng.i32(-(1 << (width - 1))..1 << (width - 1)).to_string(),
            _ => self.pick(&[0, 1, 1, 2, -1, -2]).to_string(),
        }
    }

    fn arithmetic(&mut self, operations: &[&str], value: &str, width: u32) -> String {
        let (operation, flags) = (self.pick(operations), self.pick(&["", "", "nsw", "nuw", "nuw nsw"]));
        format!("{operation} {flags} i{width} {value}, {}", self.invariant(width))
    }

    /// A value of this width that is derived from a counter.
    fn moving(&mut self, width: u32, depth: u32) -> String {
        let other = self.pick(&WIDTHS);
        let instruction = match self.rng.u32(..4) {
            0 if depth > 0 => {
                let source = self.moving(width, depth - 1);
                self.arithmetic(&["add", "add", "sub", "mul", "shl"], &source, width)
            }
            1 | 2 if depth > 0 && other != width => {
                let casts: &[_] = if other < width { &["zext", "sext", "zext nneg"] } else { &["trunc", "trunc nsw"] };
                format!("{} i{other} {} to i{width}", self.pick(casts), self.moving(other, depth - 1))
            }
            _ => return format!("%{}{width}", self.pick(&["i", "next"])),
        };
        self.emit(instruction)
    }

    fn comparison(&mut self, mut lhs: String, mut rhs: String, width: u32) -> String {
        if self.rng.bool() {
            std::mem::swap(&mut lhs, &mut rhs);
        }
        let predicate = self.pick(&["eq", "ne", "ult", "ule", "slt", "sle"]);
        let flag = if self.rng.u32(..8) == 0 { "samesign" } else { "" };
        self.emit(format!("icmp {flag} {predicate} i{width} {lhs}, {rhs}"))
    }

    fn test(&mut self) -> String {
        let width = self.pick(&WIDTHS);
        let lhs = self.moving(width, 3);
        let rhs = if self.rng.u32(..4) == 0 { self.moving(width, 2) } else { self.invariant(width) };
        let first = self.comparison(lhs, rhs, width);
        let instruction = match self.rng.u32(..20) {
            0 => format!("{} i1 {first}, {}", self.pick(&["and", "or"]), self.test()),
            1 => format!("select i1 {first}, i1 {}, i1 {}", self.test(), self.rng.bool()),
            2 => format!("select i1 {first}, i1 {}, i1 {}", self.rng.bool(), self.test()),
            _ => return first,
        };
        self.emit(instruction)
    }

    fn branch(&mut self, condition: String, mut targets: [&str; 2]) {
        targets.rotate_left(self.rng.bool().into());
        self.text += &format!("  br i1 {condition}, label %{}, label %{}\n", targets[0], targets[1]);
    }

    fn function(mut self) -> String {
        let arguments = WIDTHS.map(|width| format!("i{width} %a{width}, i{width} %b{width}")).join(", ");
        self.text = format!("define void @f({arguments}) {} {{\nentry:\n", self.pick(&["", "mustprogress"]));
        let width = self.pick(&WIDTHS);
        let bound = self.invariant(width);
        let guard = self.comparison(format!("%a{width}"), bound, width);
        self.branch(guard, ["loop", "done"]);
        self.text += "loop:\n";
        for width in WIDTHS {
            let start = self.invariant(width);
            self.text += &format!("  %i{width} = phi i{width} [ {start}, %entry ], [ %next{width}, %latch ]\n");
        }
        for width in WIDTHS {
            let step =
                self.arithmetic(&["add", "add", "add", "add", "sub", "sub", "mul"], &format!("%i{width}"), width);
            self.text += &format!("  %next{width} = {step}\n");
        }
        let exits: &[_] = match self.rng.u32(..6) {
            0 => &[(["latch", "done"], "latch")],
            1 => &[(["latch", "side"], "side"), (["latch", "done"], "latch")],
            _ => {
                self.text += "  br label %latch\nlatch:\n";
                &[]
            }
        };
        for &(targets, next) in exits {
            let test = self.test();
            self.branch(test, targets);
            self.text += &format!("{next}:\n");
        }
        let test = self.test();
        self.branch(test, ["loop", "done"]);
        self.text + "done:\n  ret void\n}\n"
    }
}

fn input(rng: &mut Rng) -> Input {
    let argument = |_| if rng.u32(..50) == 0 { Argument::Poison } else { Argument::int(rng.u32(..64)) };
    let mut input = Input::new((0..2 * WIDTHS.len()).map(argument).collect(), Vec::new());
    input.max_steps = 1000;
    input
}

#[test]
fn claims_hold_in_narrow_loops() {
    let programs = std::env::var("DEPAN_PROGRAMS").map_or(500, |text| text.parse().expect("a number of programs"));
    let mut tally = Tally::new();
    for seed in 0..programs {
        let mut rng = Rng::with_seed(seed);
        let text = Writer { rng: rng.fork(), text: String::new(), names: 0 }.function();
        let module = depan_ir::parse(&text).unwrap();
        let flow = ControlFlow::new(&module.functions[0]);
        let inputs: Vec<_> = (0..24).map(|_| input(&mut rng)).collect();
        let verdict = judge(&module, &mut Scev::new(&module, &module.functions[0], &flow), &inputs, &mut tally);
        assert_eq!(verdict, Ok(()), "seed {seed}:\n{text}");
    }
    println!("{programs} loops: {tally:#?}");
    assert!(tally["exact counts"] >= programs, "too few counts were checked: {tally:?}");
}
