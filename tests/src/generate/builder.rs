//! Writes a function as text, and knows which values dominate the current block.

use std::fmt::{self, Display, Write};

use depan_ir::Predicate;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ty {
    Int(u32),
    Ptr,
    Float,
    Double,
}

impl Ty {
    /// Zero unless it is an integer type.
    pub fn width(self) -> u32 {
        match self {
            Ty::Int(width) => width,
            Ty::Ptr | Ty::Float | Ty::Double => 0,
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Int(width) => write!(f, "i{width}"),
            Ty::Ptr => f.write_str("ptr"),
            Ty::Float => f.write_str("float"),
            Ty::Double => f.write_str("double"),
        }
    }
}

/// What a value is expected to be at run time. It steers choices and is not a guarantee.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trust {
    /// An integer near zero, or a pointer well inside its object.
    Small,
    /// Anything but poison.
    Defined,
    /// Possibly poison.
    Risky,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// A header phi.
    Carried,
    /// A position that statements and inner loops advance.
    Cursor,
    Loaded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    Register(u32),
    Argument(usize),
    Global(char),
    Constant(i128),
}

/// An operand. `{}` prints it bare and `{:#}` with its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Val {
    pub name: Name,
    pub ty: Ty,
    pub trust: Trust,
    pub role: Role,
}

impl Val {
    pub fn constant(width: u32, value: i128) -> Self {
        let value = value << (128 - width) >> (128 - width);
        let trust = if value.unsigned_abs() <= 32 { Trust::Small } else { Trust::Defined };
        Self { name: Name::Constant(value), ty: Ty::Int(width), trust, role: Role::Plain }
    }

    /// Zero unless it is an integer.
    pub fn width(self) -> u32 {
        self.ty.width()
    }

    /// A constant of the same type.
    pub fn like(self, value: i128) -> Self {
        Self::constant(self.width(), value)
    }
}

impl Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match self.name {
            Name::Register(number) => write!(f, "%v{number}"),
            Name::Argument(number) => write!(f, "%a{number}"),
            Name::Global(letter) => write!(f, "@{letter}"),
            Name::Constant(value) if self.ty == Ty::Int(1) => write!(f, "{}", value != 0),
            Name::Constant(bits) if self.ty == Ty::Double => write!(f, "0x{bits:016X}"),
            Name::Constant(value) => write!(f, "{value}"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(usize);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

/// A branch, with the values that are available where it starts.
#[derive(Clone)]
pub(super) struct Edge {
    pub from: Label,
    pub scope: Vec<Val>,
}

#[derive(Default)]
struct Block {
    edges: Vec<Edge>,
    phis: Vec<Phi>,
    body: String,
}

struct Phi {
    result: Val,
    incoming: Vec<(Val, Label)>,
}

/// An argument of the function.
pub(super) struct Parameter {
    pub value: Val,
    /// With a space in front of each.
    pub attributes: String,
}

/// Which results enter the [scope](Builder::scope), from which a generator draws operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scoping {
    /// All that are not written as hidden.
    Automatic,
    /// Only those that the generator puts there.
    Manual,
}

pub(super) struct Builder {
    scoping: Scoping,
    blocks: Vec<Block>,
    order: Vec<Label>,
    registers: u32,
    declarations: Vec<String>,
    pub current: Label,
    /// The values that dominate the end of the current block, oldest first.
    pub scope: Vec<Val>,
}

impl Builder {
    pub fn new(scoping: Scoping) -> Self {
        Self {
            scoping,
            blocks: vec![Block::default()],
            order: vec![Label(0)],
            registers: 0,
            declarations: Vec::new(),
            current: Label(0),
            scope: Vec::new(),
        }
    }

    pub fn label(&mut self) -> Label {
        self.blocks.push(Block::default());
        Label(self.blocks.len() - 1)
    }

    /// Continues in `label`, and returns the edges into it so far. Edges added later must come from blocks where
    /// everything now in scope is available.
    pub fn start(&mut self, label: Label) -> Vec<Edge> {
        let edges = std::mem::take(&mut self.blocks[label.0].edges);
        self.scope = edges[0].scope.clone();
        for edge in &edges[1..] {
            let shared = self.scope.iter().zip(&edge.scope).take_while(|(a, b)| a.name == b.name).count();
            self.scope.truncate(shared);
        }
        self.current = label;
        self.order.push(label);
        edges
    }

    fn register(&mut self, ty: Ty, trust: Trust, role: Role) -> Val {
        self.registers += 1;
        Val { name: Name::Register(self.registers), ty, trust, role }
    }

    /// An instruction without a result.
    pub fn effect(&mut self, text: impl Display) {
        let _ = writeln!(self.blocks[self.current.0].body, "  {text}");
    }

    /// An instruction whose result stays out of scope.
    pub fn hidden(&mut self, ty: Ty, trust: Trust, text: impl Display) -> Val {
        let value = self.register(ty, trust, Role::Plain);
        self.effect(format_args!("{value} = {text}"));
        value
    }

    /// An `alloca` at the start of the function.
    pub fn stack_slot(&mut self, ty: impl Display) -> Val {
        let slot = self.register(Ty::Ptr, Trust::Small, Role::Plain);
        self.blocks[0].body.insert_str(0, &format!("  {slot} = alloca {ty}, align 16\n"));
        slot
    }

    pub fn emit(&mut self, ty: Ty, trust: Trust, text: impl Display) -> Val {
        let value = self.hidden(ty, trust, text);
        self.offer(value)
    }

    /// An instruction of whose result nothing special is expected.
    pub fn instruction(&mut self, ty: Ty, text: impl Display) -> Val {
        self.emit(ty, Trust::Defined, text)
    }

    fn offer(&mut self, value: Val) -> Val {
        if self.scoping == Scoping::Automatic {
            self.scope.push(value);
        }
        value
    }

    /// Changes what is expected of a value.
    pub fn mark(&mut self, value: Val, trust: Trust, role: Role) -> Val {
        let marked = Val { trust, role, ..value };
        if let Some(entry) = self.scope.iter_mut().rfind(|entry| entry.name == value.name) {
            *entry = marked;
        }
        marked
    }

    /// A phi that stays out of scope.
    pub fn hidden_phi(&mut self, incoming: Vec<(Val, Label)>) -> Val {
        let value = self.register(incoming[0].0.ty, Trust::Defined, Role::Plain);
        self.blocks[self.current.0].phis.push(Phi { result: value, incoming });
        value
    }

    pub fn phi(&mut self, trust: Trust, role: Role, incoming: Vec<(Val, Label)>) -> Val {
        let value = Val { trust, role, ..self.hidden_phi(incoming) };
        self.offer(value)
    }

    /// Gives a phi of `block` its value on the edge from the current block.
    pub fn feed(&mut self, block: Label, phi: Val, value: Val) {
        for candidate in &mut self.blocks[block.0].phis {
            if candidate.result.name == phi.name {
                candidate.incoming.push((value, self.current));
            }
        }
    }

    /// Flags are written with a space in front of each.
    pub fn binary(&mut self, op: &str, flags: &str, lhs: Val, rhs: Val) -> Val {
        self.emit(lhs.ty, lhs.trust.max(rhs.trust), format_args!("{op}{flags} {lhs:#}, {rhs}"))
    }

    pub fn compare(&mut self, flags: &str, predicate: Predicate, lhs: Val, rhs: Val) -> Val {
        let predicate = format!("{predicate:?}").to_lowercase();
        self.comparison(&format!("icmp{flags} {predicate}"), lhs, rhs)
    }

    /// `operation` is all that comes before the operands, such as `fcmp nnan olt`.
    pub fn comparison(&mut self, operation: &str, lhs: Val, rhs: Val) -> Val {
        self.emit(Ty::Int(1), lhs.trust.max(rhs.trust), format_args!("{operation} {lhs:#}, {rhs}"))
    }

    pub fn select(&mut self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let chooser = if condition.trust == Trust::Risky { Trust::Risky } else { Trust::Small };
        let trust = chooser.max(if_true.trust).max(if_false.trust);
        self.emit(if_true.ty, trust, format_args!("select {condition:#}, {if_true:#}, {if_false:#}"))
    }

    /// Truncates, or applies `extension`, or does nothing.
    pub fn resize(&mut self, value: Val, width: u32, extension: &str) -> Val {
        if value.width() == width {
            return value;
        }
        if let Name::Constant(constant) = value.name {
            return Val::constant(width, constant);
        }
        let op = if width < value.width() { "trunc" } else { extension };
        self.cast(op, value, Ty::Int(width))
    }

    pub fn cast(&mut self, op: &str, value: Val, ty: Ty) -> Val {
        self.emit(ty, value.trust, format_args!("{op} {value:#} to {ty}"))
    }

    pub fn gep(&mut self, flags: &str, element: impl Display, base: Val, index: Val) -> Val {
        let trust = base.trust.max(index.trust);
        self.emit(Ty::Ptr, trust, format_args!("getelementptr{flags} {element}, {base:#}, {index:#}"))
    }

    /// Calls an intrinsic that takes two integers and gives one.
    pub fn intrinsic(&mut self, name: &str, lhs: Val, rhs: Val) -> Val {
        let ty = lhs.ty;
        self.declare(format!("declare {ty} @llvm.{name}.{ty}({ty}, {})", rhs.ty));
        self.emit(ty, lhs.trust.max(rhs.trust), format_args!("call {ty} @llvm.{name}.{ty}({lhs:#}, {rhs:#})"))
    }

    /// Adds a line to the module, once.
    pub fn declare(&mut self, line: impl Into<String>) {
        let line = line.into();
        if !self.declarations.contains(&line) {
            self.declarations.push(line);
        }
    }

    pub fn terminate(&mut self, targets: &[Label], text: impl Display) {
        self.effect(text);
        for target in targets {
            self.blocks[target.0].edges.push(Edge { from: self.current, scope: self.scope.clone() });
        }
    }

    pub fn jump(&mut self, target: Label) {
        self.terminate(&[target], format_args!("br label {target}"));
    }

    pub fn branch(&mut self, condition: Val, if_true: Label, if_false: Label) {
        self.terminate(&[if_true, if_false], format_args!("br {condition:#}, label {if_true}, label {if_false}"));
    }

    /// Adds metadata to the instruction just written.
    pub fn attach(&mut self, attachment: impl Display) {
        let body = &mut self.blocks[self.current.0].body;
        body.pop();
        let _ = writeln!(body, ", {attachment}");
    }

    /// Marks the terminator just written as a backedge of a loop that must make progress.
    pub fn promise_progress(&mut self, header: Label) {
        let node = header.0;
        self.attach(format_args!("!llvm.loop !{node}"));
        self.declare("!0 = !{!\"llvm.loop.mustprogress\"}");
        self.declare(format!("!{node} = distinct !{{!{node}, !0}}"));
    }

    /// The module, whose first function `@nest` has the blocks written so far. `attributes` are those of the function,
    /// with a space in front of each.
    pub fn module_text(&self, data_layout: &str, parameters: &[Parameter], attributes: &str) -> String {
        let parameters = parameters
            .iter()
            .map(|Parameter { value, attributes }| format!("{}{attributes} {value}", value.ty))
            .join(", ");
        let mut text = format!("target datalayout = \"{data_layout}\"\n\n");
        text += &format!("define void @nest({parameters}){attributes} {{\n");
        for label in &self.order {
            let block = &self.blocks[label.0];
            text += &format!("b{}:\n", label.0);
            for Phi { result, incoming } in &block.phis {
                let incoming = incoming.iter().map(|(value, from)| format!("[ {value}, {from} ]")).join(", ");
                text += &format!("  {result} = phi {} {incoming}\n", result.ty);
            }
            text += &block.body;
        }
        text += "}\n\n";
        for line in &self.declarations {
            text += &format!("{line}\n");
        }
        text
    }
}
