//! Header phis of every class, and near misses of each.

use super::Writer;
use super::accesses::{Arrays, Position};
use crate::generate::builder::{Name, Role, Trust, Ty, Val};

const INTEGER_OPERATORS: &[&str] =
    &["add", "add", "add", "add nsw", "add nuw", "sub", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];
const MINIMA: &[&str] = &["minimum", "minimumnum", "minnum", "olt", "ult"];
const MAXIMA: &[&str] = &["maximum", "maximumnum", "maxnum", "ogt", "ugt"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// Adds a constant, or the loop's counter.
    Induction,
    FloatInduction,
    /// Takes some value of the body.
    Delay,
    Integer(&'static str),
    /// A sum or product, with or without a licence to regroup it.
    Float(&'static str, &'static str),
    /// One of these extremes, with these flags.
    Extreme(&'static [&'static str], &'static str, &'static str),
    AnyOf,
}

/// How a step of an integer reduction changes widths.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Resizing {
    None,
    /// The phi is an `i8` that each step extends and truncates.
    Widened,
    /// Keeps the low byte before or after the operation, by a mask or by casts.
    Before,
    After,
}

/// A variable that a loop carries.
#[derive(Clone)]
pub(super) struct Recurrence {
    class: Class,
    resizing: Resizing,
    /// The chance, in percent, that a step or use departs from the class.
    straying: u32,
    pub current: Val,
    /// Its values so far in this iteration.
    history: Vec<Val>,
}

fn double(number: f64) -> Val {
    Val { name: Name::Constant(number.to_bits().into()), ty: Ty::Double, trust: Trust::Small, role: Role::Plain }
}

impl Recurrence {
    pub fn draw(writer: &mut Writer) -> Self {
        let class = match writer.rng.u32(..20) {
            0 | 1 => Class::Induction,
            2 => Class::FloatInduction,
            3..=7 => Class::Delay,
            8..=14 => Class::Integer(writer.pick(INTEGER_OPERATORS)),
            15 | 16 => Class::Float(writer.pick(&["fadd", "fadd", "fmul"]), writer.pick(&["", " reassoc", " reassoc"])),
            17 | 18 => {
                let family = writer.pick(&[MINIMA, MAXIMA]);
                Class::Extreme(family, writer.pick(&family[..3]), writer.pick(&["", "", " nnan nsz"]))
            }
            _ => Class::AnyOf,
        };
        let resizing = match class {
            Class::Integer(_) if writer.percent(35) => {
                writer.pick(&[Resizing::Widened, Resizing::Before, Resizing::After])
            }
            _ => Resizing::None,
        };
        let current = match class {
            Class::FloatInduction | Class::Float(..) | Class::Extreme(..) => double(3.0),
            _ if resizing == Resizing::Widened => Val::constant(8, 5),
            _ => writer.value(),
        };
        Self { class, resizing, straying: writer.pick(&[0, 0, 0, 25, 50]), current, history: Vec::new() }
    }

    /// Goes on from a phi that has just been written.
    pub fn restart(&mut self, writer: &mut Writer, phi: Val) {
        self.current = phi;
        self.history = vec![phi];
        if matches!(self.class, Class::Induction | Class::Delay) {
            writer.share(phi);
        }
    }

    /// The value that goes on past an exit: as a rule the latest.
    pub fn leaving(&self, writer: &mut Writer) -> Val {
        if writer.percent(self.straying) { writer.pick(&self.history) } else { self.current }
    }

    /// Uses its value after the loop.
    pub fn publish(&self, writer: &mut Writer) {
        let narrow = self.resizing != Resizing::None && writer.percent(50);
        let result = if narrow { writer.code.resize(self.current, 8, "") } else { self.current };
        writer.publish(result);
        if result.ty != Ty::Double && writer.percent(25) {
            writer.share(result);
        }
    }

    /// Gives it a new value, in every iteration or on a condition.
    pub fn advance(&mut self, writer: &mut Writer, arrays: &Arrays, at: Position) {
        let (old, is_regular) =
            (self.current, matches!(self.class, Class::Induction | Class::FloatInduction | Class::Delay));
        let term = if self.class != Class::Delay && writer.percent(60) {
            arrays.read_source(writer, at)
        } else {
            writer.expression()
        };
        self.current = match if is_regular && !writer.percent(self.straying) { 9 } else { writer.rng.u32(..10) } {
            0 => {
                let new = self.step(writer, at, term);
                let condition = writer.condition(1);
                let kept = self.otherwise(writer);
                writer.code.select(condition, new, kept)
            }
            1 => {
                let condition = writer.condition(1);
                let kept = self.otherwise(writer);
                let from = writer.code.current;
                let [side, join] = [(); 2].map(|()| writer.code.label());
                writer.code.branch(condition, side, join);
                writer.code.start(side);
                let new = self.step(writer, at, term);
                writer.code.jump(join);
                writer.code.start(join);
                writer.code.hidden_phi(vec![(kept, from), (new, side)])
            }
            _ => self.step(writer, at, term),
        };
        self.history.push(self.current);
        if old.ty == writer.element && writer.percent(self.straying / 3) {
            // A partial value that something else sees.
            let seen = writer.pick(&[old, self.current]);
            if writer.percent(50) { arrays.store(writer, at, seen) } else { _ = writer.share(seen) }
        }
    }

    /// What a conditional step leaves where its condition fails.
    fn otherwise(&self, writer: &mut Writer) -> Val {
        match self.current.ty {
            Ty::Int(_) if writer.percent(self.straying / 2) => self.current.like(0),
            _ if writer.percent(self.straying / 2) => self.history[0],
            _ => self.current,
        }
    }

    fn step(&self, writer: &mut Writer, at: Position, term: Val) -> Val {
        let old = self.current;
        let strays = writer.percent(self.straying);
        match self.class {
            Class::Induction => {
                let counter = writer.code.resize(at.column, old.width(), "");
                let step = if strays { term } else { writer.pick(&[counter, old.like(3), old.like(-1)]) };
                writer.code.binary("add", "", old, step)
            }
            Class::FloatInduction => {
                writer.code.binary(if strays { "fadd" } else { "fadd reassoc" }, "", old, double(0.5))
            }
            Class::Delay => term,
            Class::Integer(op) => {
                let op = if strays { writer.pick(INTEGER_OPERATORS) } else { op };
                self.resized_step(writer, op, term)
            }
            Class::Float(op, flags) => {
                let op = if strays { writer.pick(&["fadd", "fsub", "fmul"]) } else { op };
                // Regrouping is only comparable where nothing is rounded, and only shows where something is.
                let whole = small_double(writer, term, 1);
                let term = if flags.is_empty() { writer.code.binary("fadd", "", whole, double(0.1)) } else { whole };
                writer.code.binary(op, flags, old, term)
            }
            Class::Extreme(family, usual, flags) => {
                let name = if strays || writer.percent(20) { writer.pick(family) } else { usual };
                let mut term = small_double(writer, term, 15);
                if flags.is_empty() {
                    let is_missing = writer.condition(2);
                    term = writer.code.select(is_missing, double(f64::NAN), term);
                }
                if family[3..].contains(&name) {
                    let condition = writer.code.comparison(&format!("fcmp{flags} {name}"), term, old);
                    return writer.code.select(condition, term, old);
                }
                writer.code.declare(format!("declare double @llvm.{name}.f64(double, double)"));
                writer
                    .code
                    .instruction(Ty::Double, format_args!("call{flags} double @llvm.{name}.f64({old:#}, {term:#})"))
            }
            Class::AnyOf => {
                let chosen = if strays { writer.pick(&[term, old.like(2)]) } else { old.like(1) };
                let condition = writer.condition(2);
                writer.code.select(condition, chosen, old)
            }
        }
    }

    fn resized_step(&self, writer: &mut Writer, op: &str, term: Val) -> Val {
        let old = self.current;
        let extension = writer.pick(&["sext", "zext"]);
        let partial = match self.resizing {
            Resizing::Widened => writer.code.resize(old, term.width(), extension),
            Resizing::Before => low_bits(writer, old, extension),
            _ => old,
        };
        let (lhs, rhs) = if writer.percent(if op == "sub" { self.straying } else { 30 }) {
            (term, partial)
        } else {
            (partial, term)
        };
        let new = match op {
            "smin" | "smax" | "umin" | "umax" if writer.percent(50) => {
                let condition = writer.code.comparison(
                    &format!("icmp {}{}", &op[..1], if op.ends_with('n') { "lt" } else { "gt" }),
                    lhs,
                    rhs,
                );
                writer.code.select(condition, lhs, rhs)
            }
            "smin" | "smax" | "umin" | "umax" => writer.code.intrinsic(op, lhs, rhs),
            _ => writer.code.binary(op, "", lhs, rhs),
        };
        if self.resizing == Resizing::After {
            low_bits(writer, new, extension)
        } else {
            writer.code.resize(new, old.width(), "")
        }
    }
}

fn low_bits(writer: &mut Writer, value: Val, extension: &str) -> Val {
    let bits = writer.pick(&[8, 8, 8, 16]);
    if writer.percent(50) {
        return writer.code.binary("and", "", value, value.like((1 << bits) - 1));
    }
    let low = writer.code.resize(value, bits, "");
    writer.code.resize(low, value.width(), extension)
}

/// A whole number from 1 to `mask + 1`.
fn small_double(writer: &mut Writer, term: Val, mask: i128) -> Val {
    let low = writer.code.binary("and", "", term, term.like(mask));
    let positive = writer.code.binary("add", "", low, low.like(1));
    writer.code.cast("sitofp", positive, Ty::Double)
}
