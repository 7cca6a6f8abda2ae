//! Writes source as IR: with SSA values and rotated loops, or with stack slots and loops that test in their headers.

use super::operations::{Typed, binary, common_type, convert};
use super::syntax::{Expression, Loop, Statement, Type};
use super::{KNOWN_LENGTH, Style, callees, size_of};
use crate::generate::builder::{Builder, Label, Name, Parameter, Role, Scoping, Trust, Ty, Val};

/// Higher than the numbers of the nodes that the builder makes.
const ACCESS_GROUP: u32 = 9000;

#[derive(Clone, Copy)]
struct Variable<'s> {
    name: &'s str,
    /// Its value, or the address of its slot.
    holder: Typed,
    is_in_slot: bool,
}

/// A branch to a block that is yet to be written, with the variables as they are there.
#[derive(Clone)]
struct Arrival<'s> {
    from: Label,
    variables: Vec<Variable<'s>>,
}

struct Lowering<'s> {
    style: &'s Style,
    code: Builder,
    variables: Vec<Variable<'s>>,
    /// For each open loop, the block after it and the branches to that.
    exits: Vec<(Label, Vec<Arrival<'s>>)>,
    is_in_promised_loop: bool,
}

pub(super) fn module_text(source: &[Statement<'_>], style: &Style) -> String {
    let mut lowering = Lowering {
        style,
        code: Builder::new(Scoping::Manual),
        variables: Vec::new(),
        exits: Vec::new(),
        is_in_promised_loop: false,
    };
    let given =
        |name, ty: Type| Typed { value: Val { name, ty: ty.in_ir(), trust: Trust::Small, role: Role::Plain }, ty };
    let mut parameters = Vec::new();
    for (position, (name, ty, attributes)) in style.parameters().into_iter().enumerate() {
        let argument = given(Name::Argument(position), ty);
        parameters.push(Parameter { value: argument.value, attributes });
        lowering.declare(name, argument);
    }
    let holder = given(Name::Global('g'), Type { base: style.elements[0], stars: 1 });
    lowering.variables.push(Variable { name: "g", holder, is_in_slot: false });
    lowering.code.declare(format!("@g = global [{KNOWN_LENGTH} x {}] zeroinitializer, align 16", style.elements[0]));
    lowering.block(source);
    lowering.code.effect("ret void");
    lowering.code.module_text("e-i64:64", &parameters, "")
}

impl<'s> Lowering<'s> {
    fn declare(&mut self, name: &'s str, value: Typed) {
        let mut holder = value;
        let is_in_slot = !self.style.is_optimized;
        if is_in_slot {
            holder = Typed {
                value: self.code.stack_slot(value.value.ty),
                ty: Type { stars: value.ty.stars + 1, ..value.ty },
            };
            self.store(holder, value);
        }
        self.variables.push(Variable { name, holder, is_in_slot });
    }

    fn position_of(&self, name: &str) -> usize {
        self.variables
            .iter()
            .rposition(|variable| variable.name == name)
            .unwrap_or_else(|| panic!("`{name}` is not declared"))
    }

    /// What follows the address in a load or store.
    fn access_suffix(&self, ty: Ty) -> String {
        let group =
            if self.is_in_promised_loop { format!(", !llvm.access.group !{ACCESS_GROUP}") } else { String::new() };
        format!("align {}{group}", if self.style.is_packed { 1 } else { size_of(ty) })
    }

    fn load(&mut self, pointer: Typed) -> Typed {
        let ty = pointer.ty.pointee();
        let suffix = self.access_suffix(pointer.ty.pointee().in_ir());
        let text = format!("load {}, {:#}, {suffix}", ty.in_ir(), pointer.value);
        Typed { value: self.code.instruction(ty.in_ir(), text), ty }
    }

    fn store(&mut self, pointer: Typed, value: Typed) {
        let value = convert(&mut self.code, value, pointer.ty.pointee()).value;
        self.code.effect(format_args!("store {value:#}, {:#}, {}", pointer.value, self.access_suffix(value.ty)));
    }

    fn operate(&mut self, operator: &str, [lhs, rhs]: &[Expression<'s>; 2]) -> Typed {
        let (lhs, rhs) = (self.value(lhs), self.value(rhs));
        binary(&mut self.code, self.style, operator, lhs, rhs)
    }

    /// `None` for a variable that is an SSA value.
    fn address(&mut self, place: &Expression<'s>) -> Option<Typed> {
        match place {
            Expression::Element(parts) if matches!(parts[1], Expression::Number(0)) => Some(self.value(&parts[0])),
            Expression::Element(parts) => Some(self.operate("+", parts)),
            Expression::Name(name) => {
                let variable = self.variables[self.position_of(name)];
                if variable.is_in_slot { Some(variable.holder) } else { None }
            }
            _ => None,
        }
    }

    fn value(&mut self, expression: &Expression<'s>) -> Typed {
        if let Some(pointer) = self.address(expression) {
            return self.load(pointer);
        }
        match expression {
            Expression::Number(number) => Typed { value: Val::constant(64, *number), ty: Type::scalar(Ty::Int(64)) },
            Expression::Name(name) => self.variables[self.position_of(name)].holder,
            Expression::Binary(operator, operands) => self.operate(operator, operands),
            Expression::Cast(ty, operand) => {
                let operand = self.value(operand);
                convert(&mut self.code, operand, *ty)
            }
            Expression::ZeroExtended(operand) => {
                let operand = self.value(operand).value;
                Typed { value: self.code.resize(operand, 64, "zext"), ty: Type::scalar(Ty::Int(64)) }
            }
            Expression::Choice(parts, branches) if *branches || !self.style.is_optimized => {
                self.choice_by_branch(parts)
            }
            Expression::Choice(parts, _) => {
                let [condition, a, b] = parts.each_ref().map(|part| self.value(part));
                let ty = common_type(a, b);
                let [a, b] = [a, b].map(|arm| convert(&mut self.code, arm, ty).value);
                Typed { value: self.code.select(condition.value, a, b), ty }
            }
            Expression::Element(_) => unreachable!("an element has an address"),
        }
    }

    /// It has the type of the first value.
    fn choice_by_branch(&mut self, [condition, arms @ ..]: &[Expression<'s>; 3]) -> Typed {
        let (condition, [taken, other, join]) = (self.value(condition), [(); 3].map(|()| self.code.label()));
        self.code.branch(condition.value, taken, other);
        let mut incoming = Vec::new();
        let mut common = None;
        for (label, arm) in [taken, other].into_iter().zip(arms) {
            self.code.start(label);
            let value = self.value(arm);
            let ty = *common.get_or_insert(value.ty);
            incoming.push((convert(&mut self.code, value, ty).value, self.code.current));
            self.code.jump(join);
        }
        self.code.start(join);
        Typed { value: self.code.hidden_phi(incoming), ty: common.unwrap_or(condition.ty) }
    }

    /// It tells whether control reaches the end.
    fn block(&mut self, statements: &[Statement<'s>]) -> bool {
        let outer = self.variables.len();
        let goes_on = statements.iter().all(|statement| self.statement(statement));
        if goes_on {
            for statement in statements {
                if let Statement::Array(_, name, _) = statement {
                    self.mark_lifetime("end", name);
                }
            }
        }
        self.variables.truncate(outer);
        goes_on
    }

    fn mark_lifetime(&mut self, event: &str, array: &str) {
        if self.style.has_lifetime_markers {
            let pointer = self.variables[self.position_of(array)].holder.value;
            self.code.declare(format!("declare void @llvm.lifetime.{event}.p0(ptr)"));
            self.code.effect(format_args!("call void @llvm.lifetime.{event}.p0({pointer:#})"));
        }
    }

    fn statement(&mut self, statement: &Statement<'s>) -> bool {
        match statement {
            Statement::Variable(ty, name, value) => {
                let value = self.value(value);
                let value = convert(&mut self.code, value, *ty);
                self.declare(name, value);
            }
            Statement::Array(ty, name, length) => {
                let value = self.code.stack_slot(format_args!("[{length} x {}]", ty.in_ir()));
                let holder = Typed { value, ty: Type { stars: ty.stars + 1, ..*ty } };
                self.variables.push(Variable { name, holder, is_in_slot: false });
                self.mark_lifetime("start", name);
            }
            Statement::Assignment(place, operator, value) => self.assign(place, operator, value),
            Statement::If(condition, arms) => self.branch(condition, arms),
            Statement::For(source_loop) => self.repeat(source_loop),
            Statement::Call(name, arguments) => self.block_operation(name, arguments),
            Statement::Break => {
                let exit = self.arrive_at_exit();
                self.code.jump(exit);
            }
            Statement::Abort => {
                self.code.declare("declare void @abort() noreturn nounwind");
                self.code.effect("call void @abort()\n  unreachable");
            }
        }
        !matches!(statement, Statement::Break | Statement::Abort)
    }

    fn assign(&mut self, place: &Expression<'s>, operator: &str, value: &Expression<'s>) {
        let mut value = self.value(value);
        let pointer = self.address(place);
        if !operator.is_empty() {
            let old = if let Some(pointer) = pointer { self.load(pointer) } else { self.value(place) };
            // Integers are combined in the type of the place, as an optimizer would have it.
            if old.value.width() > 0 {
                value = convert(&mut self.code, value, old.ty);
            }
            value = binary(&mut self.code, self.style, operator, old, value);
        }
        match (pointer, place) {
            (Some(pointer), _) => self.store(pointer, value),
            (None, Expression::Name(name)) => {
                let position = self.position_of(name);
                self.variables[position].holder = convert(&mut self.code, value, self.variables[position].holder.ty);
            }
            _ => unreachable!("the grammar assigns to a value"),
        }
    }

    fn block_operation(&mut self, name: &str, arguments: &[Expression<'s>; 3]) {
        let [to, mut source, length] = arguments.each_ref().map(|argument| self.value(argument));
        let element = self.style.elements[0];
        if source.ty.stars == 0 {
            source = convert(&mut self.code, source, Type::scalar(if name == "memset" { Ty::Int(8) } else { element }));
        }
        let (to, source, length) =
            (to.value, source.value, convert(&mut self.code, length, Type::scalar(Ty::Int(64))).value);
        if !name.starts_with("mem") {
            self.code.declare(callees::definition(name, element));
            return self.code.effect(format_args!("call void @{name}({to:#}, {source:#}, {length:#})"));
        }
        let callee = format!("void @llvm.{name}.p0{}.i64", if name == "memset" { "" } else { ".p0" });
        self.code.declare(format!("declare {callee}(ptr, {}, i64, i1)", source.ty));
        self.code.effect(format_args!("call {callee}({to:#}, {source:#}, {length:#}, i1 false)"));
    }

    fn arrival(&self) -> Arrival<'s> {
        Arrival { from: self.code.current, variables: self.variables.clone() }
    }

    /// Notes that the current block may leave the innermost loop, and gives where that leads.
    fn arrive_at_exit(&mut self) -> Label {
        let arrival = self.arrival();
        let (exit, arrivals) = self.exits.last_mut().expect("a loop is open");
        arrivals.push(arrival);
        *exit
    }

    /// Continues in a block, with a phi for each of the first `count` variables that differs among the ways in.
    fn join(&mut self, label: Label, arrivals: &[Arrival<'s>], count: usize) {
        self.code.start(label);
        self.variables = arrivals[0].variables[..count].to_vec();
        for (position, variable) in self.variables.iter_mut().enumerate() {
            let incoming: Vec<_> =
                arrivals.iter().map(|arrival| (arrival.variables[position].holder.value, arrival.from)).collect();
            if incoming.iter().any(|way| way.0 != incoming[0].0) {
                variable.holder.value = self.code.hidden_phi(incoming);
            }
        }
    }

    fn branch(&mut self, condition: &Expression<'s>, arms: &[Vec<Statement<'s>>; 2]) {
        let condition = self.value(condition).value;
        let join = self.code.label();
        let labels = [self.code.label(), if arms[1].is_empty() { join } else { self.code.label() }];
        let before = self.arrival();
        let mut arrivals = Vec::new();
        self.code.branch(condition, labels[0], labels[1]);
        for (label, arm) in labels.into_iter().zip(arms) {
            if label == join {
                arrivals.push(before.clone());
                continue;
            }
            self.code.start(label);
            self.variables.clone_from(&before.variables);
            if self.block(arm) {
                arrivals.push(self.arrival());
                self.code.jump(join);
            }
        }
        self.join(join, &arrivals, before.variables.len());
    }

    /// Goes on to `label` if the condition of the loop holds, and else leaves the loop.
    fn test(&mut self, condition: &Expression<'s>, label: Label) {
        let condition = self.value(condition).value;
        let exit = self.arrive_at_exit();
        self.code.branch(condition, label, exit);
    }

    fn repeat(&mut self, source_loop: &Loop<'s>) {
        let (outer, [before, header, body, exit]) = (self.variables.len(), [(); 4].map(|()| self.code.label()));
        self.statement(&source_loop.start);
        self.exits.push((exit, Vec::new()));
        if self.style.is_optimized {
            self.test(&source_loop.condition, before);
            self.code.start(before);
        }
        let from = self.code.current;
        self.code.jump(header);
        self.code.start(header);
        let mut phis = Vec::new();
        for (position, variable) in self.variables.iter_mut().enumerate() {
            if !variable.is_in_slot && source_loop.assigns(variable.name) {
                variable.holder.value = self.code.hidden_phi(vec![(variable.holder.value, from)]);
                phis.push((position, variable.holder.value));
            }
        }
        let was_promised = self.is_in_promised_loop;
        self.is_in_promised_loop |= source_loop.is_promised;
        if !self.style.is_optimized {
            self.test(&source_loop.condition, body);
            self.code.start(body);
        }
        self.block(&source_loop.body);
        self.statement(&source_loop.step);
        if self.style.is_optimized {
            self.test(&source_loop.condition, header)
        } else {
            self.code.jump(header)
        }
        for (position, phi) in phis {
            self.code.feed(header, phi, self.variables[position].holder.value);
        }
        if source_loop.is_promised {
            let [node, promise] = [ACCESS_GROUP + 1, ACCESS_GROUP + 2];
            self.code.attach(format_args!("!llvm.loop !{node}"));
            self.code.declare(format!("!{ACCESS_GROUP} = distinct !{{}}\n!{node} = distinct !{{!{node}, !{promise}}}"));
            self.code.declare(format!("!{promise} = !{{!\"llvm.loop.parallel_accesses\", !{ACCESS_GROUP}}}"));
        } else {
            self.code.promise_progress(header);
        }
        self.is_in_promised_loop = was_promised;
        let (_, arrivals) = self.exits.pop().expect("this loop is open");
        self.join(exit, &arrivals, outer);
    }
}
