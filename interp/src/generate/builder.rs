//! Writes a function as text, and knows which values dominate the current block.

use std::fmt::{self, Display, Write};

use depan_ir::Predicate;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ty {
    Int(u32),
    Ptr,
    Float,
    Double,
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
        match self.ty {
            Ty::Int(width) => width,
            Ty::Ptr | Ty::Float | Ty::Double => 0,
        }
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
    phis: Vec<(Val, Vec<(Val, Label)>)>,
    body: String,
}

pub(super) struct Builder {
    blocks: Vec<Block>,
    order: Vec<Label>,
    registers: u32,
    declarations: Vec<String>,
    pub current: Label,
    /// The values that dominate the end of the current block, oldest first.
    pub scope: Vec<Val>,
}

impl Builder {
    pub fn new() -> Self {
        Self {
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
        self.scope.push(value);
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
        self.blocks[self.current.0].phis.push((value, incoming));
        value
    }

    pub fn phi(&mut self, trust: Trust, role: Role, incoming: Vec<(Val, Label)>) -> Val {
        let value = Val { trust, role, ..self.hidden_phi(incoming) };
        self.scope.push(value);
        value
    }

    /// Gives a phi of `block` its value on the edge from the current block.
    pub fn feed(&mut self, block: Label, phi: Val, value: Val) {
        for (_, incoming) in self.blocks[block.0].phis.iter_mut().filter(|(other, _)| other.name == phi.name) {
            incoming.push((value, self.current));
        }
    }

    /// Flags are written with a space in front of each.
    pub fn binary(&mut self, op: &str, flags: &str, lhs: Val, rhs: Val) -> Val {
        self.emit(lhs.ty, lhs.trust.max(rhs.trust), format_args!("{op}{flags} {lhs:#}, {rhs}"))
    }

    pub fn compare(&mut self, flags: &str, predicate: Predicate, lhs: Val, rhs: Val) -> Val {
        let predicate = format!("{predicate:?}").to_lowercase();
        self.emit(Ty::Int(1), lhs.trust.max(rhs.trust), format_args!("icmp{flags} {predicate} {lhs:#}, {rhs}"))
    }

    pub fn select(&mut self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let chooser = if condition.trust == Trust::Risky { Trust::Risky } else { Trust::Small };
        let trust = chooser.max(if_true.trust).max(if_false.trust);
        self.emit(if_true.ty, trust, format_args!("select {condition:#}, {if_true:#}, {if_false:#}"))
    }

    /// Truncates, or applies `extension`, or does nothing.
    pub fn resize(&mut self, value: Val, width: u32, extension: &str) -> Val {
        match value.name {
            _ if value.width() == width => value,
            Name::Constant(constant) => Val::constant(width, constant),
            _ => {
                let op = if width < value.width() { "trunc" } else { extension };
                self.emit(Ty::Int(width), value.trust, format_args!("{op} {value:#} to i{width}"))
            }
        }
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

    /// The blocks, the closing brace and the declarations.
    pub fn write_rest(&self, out: &mut String) -> fmt::Result {
        for label in &self.order {
            let block = &self.blocks[label.0];
            writeln!(out, "b{}:", label.0)?;
            for (phi, incoming) in &block.phis {
                write!(out, "  {phi} = phi {}", phi.ty)?;
                for (position, (value, from)) in incoming.iter().enumerate() {
                    write!(out, "{} [ {value}, {from} ]", if position == 0 { "" } else { "," })?;
                }
                out.push('\n');
            }
            out.push_str(&block.body);
        }
        out.push_str("}\n\n");
        self.declarations.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}
