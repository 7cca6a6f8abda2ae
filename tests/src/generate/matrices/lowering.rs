//! Writes statements as optimized code would have them, with scalars in registers.

use depan_ir::Predicate;

use super::syntax::{
    ARRAYS, CURSOR, Condition, Element, Expression, Loop, LoopForm, SCALARS, SIZES, Statement, Subscript, Sum, assigns,
};
use super::{Layout, Style};
use crate::generate::builder::{Builder, Label, Name, Parameter, Role, Scoping, Trust, Ty, Val};

/// The arguments are the arrays, the struct, where the scalars end up, the sizes, and the length of a row.
const STRUCT: usize = ARRAYS;
const RESULTS: usize = ARRAYS + 1;
const FIRST_SIZE: usize = ARRAYS + 2;
const ROW_LENGTH: usize = FIRST_SIZE + SIZES;

type Variables = [Val; SCALARS + 1];

pub(super) fn module_text(style: &Style, statements: &[Statement]) -> String {
    let index_ty = Ty::Int(style.index_width);
    let argument = |number| {
        let ty = if number < FIRST_SIZE { Ty::Ptr } else { index_ty };
        Val { name: Name::Argument(number), ty, trust: Trust::Small, role: Role::Plain }
    };
    let arguments: Vec<_> = (0..=ROW_LENGTH).map(argument).collect();
    let mut variables = [style.constant(1); SCALARS + 1];
    variables[CURSOR] = Val::constant(style.index_width, 0);
    let code = Builder::new(Scoping::Manual);
    let mut lowering = Lowering { style, code, arguments, indices: Vec::new(), variables };
    lowering.statements(statements);
    lowering.store_results();

    let parameter = |(number, &value): (usize, &Val)| {
        let is_exclusive = number < FIRST_SIZE && style.has_exclusive_arrays;
        Parameter { value, attributes: if is_exclusive { " noalias noundef" } else { " noundef" }.into() }
    };
    let parameters: Vec<_> = lowering.arguments.iter().enumerate().map(parameter).collect();
    lowering.code.module_text("e-i64:64-n8:16:32:64", &parameters, "")
}

struct Lowering<'s> {
    style: &'s Style,
    code: Builder,
    arguments: Vec<Val>,
    /// Of the loops around the current block, from the outermost.
    indices: Vec<Val>,
    variables: Variables,
}

impl Lowering<'_> {
    fn store_results(&mut self) {
        for &variable in &self.style.results {
            let offset = Val::constant(64, variable as i128);
            let address = self.code.gep(" inbounds", "i64", self.arguments[RESULTS], offset);
            self.code.effect(format_args!("store {:#}, {address:#}", self.variables[variable]));
        }
        self.code.effect("ret void");
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Store(element, expression) => {
                    let (value, address) = (self.expression(expression), self.address(element));
                    self.code.effect(format_args!("store {value:#}, {address:#}"));
                }
                Statement::Assign(scalar, expression) => self.variables[*scalar] = self.expression(expression),
                Statement::Advance => self.variables[CURSOR] = self.add(self.variables[CURSOR], 1),
                Statement::Clear(element) => {
                    let (address, bytes) = (self.address(element), 2 * self.style.element_bytes());
                    self.code.declare("declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)");
                    self.code.effect(format_args!(
                        "call void @llvm.memset.p0.i64({address:#}, i8 0, i64 {bytes}, i1 false)"
                    ));
                }
                Statement::If(condition, arms) => {
                    let condition = self.condition(condition);
                    self.either(condition, |lowering, arm| lowering.statements(&arms[arm]));
                }
                Statement::Loop(lp) => self.counted_loop(lp),
            }
        }
    }

    /// Writes the two arms of a branch, and merges the variables after them.
    fn either(&mut self, condition: Val, write_arm: impl Fn(&mut Self, usize)) {
        let (labels, join, before) = ([self.code.label(), self.code.label()], self.code.label(), self.variables);
        self.code.branch(condition, labels[0], labels[1]);
        let ends = [0, 1].map(|arm| {
            self.code.start(labels[arm]);
            self.variables = before;
            write_arm(self, arm);
            self.code.jump(join);
            (self.variables, self.code.current)
        });
        self.code.start(join);
        for variable in (0..=CURSOR).filter(|&variable| ends[0].0[variable] != ends[1].0[variable]) {
            self.variables[variable] =
                self.code.hidden_phi(ends.iter().map(|(values, from)| (values[variable], *from)).collect());
        }
    }

    fn counted_loop(&mut self, lp: &Loop) {
        let first = if lp.step > 0 {
            self.sum(&lp.low)
        } else {
            let high = self.high(lp);
            self.add(high, -1)
        };
        if matches!(lp.form, LoopForm::TestsFirst | LoopForm::TestsLast) {
            return self.iterations(lp, first);
        }
        let runs = self.is_in_range(lp, first);
        self.either(runs, |lowering, arm| {
            if arm == 0 {
                lowering.iterations(lp, first);
            }
        });
    }

    fn iterations(&mut self, lp: &Loop, first: Val) {
        let count = (lp.form == LoopForm::CountsDown).then(|| self.count(lp));
        let (before, header, exit) = (self.code.current, self.code.label(), self.code.label());
        self.code.jump(header);
        self.code.start(header);
        let index = self.code.hidden_phi(vec![(first, before)]);
        let remaining = count.map(|count| self.code.hidden_phi(vec![(count, before)]));
        let assigned: Vec<_> = (0..=CURSOR).filter(|&variable| assigns(&lp.body, variable)).collect();
        for &variable in &assigned {
            self.variables[variable] = self.code.hidden_phi(vec![(self.variables[variable], before)]);
        }
        let in_header = self.variables;
        if lp.form == LoopForm::TestsFirst {
            let (goes_on, body) = (self.is_in_range(lp, index), self.code.label());
            self.code.branch(goes_on, body, exit);
            self.code.start(body);
        }

        self.indices.push(index);
        self.statements(&lp.body);
        self.indices.pop();

        let next = self.add(index, lp.step);
        self.code.feed(header, index, next);
        assigned.into_iter().for_each(|variable| self.code.feed(header, in_header[variable], self.variables[variable]));
        if lp.form == LoopForm::TestsFirst {
            self.variables = in_header;
            self.code.jump(header);
        } else {
            let goes_on = remaining.map(|remaining| self.count_down(header, remaining));
            let goes_on = goes_on.unwrap_or_else(|| self.is_in_range(lp, next));
            self.code.branch(goes_on, header, exit);
        }
        self.code.start(exit);
    }

    /// The iterations of a loop that has some.
    fn count(&mut self, lp: &Loop) -> Val {
        let (low, high) = (self.sum(&lp.low), self.high(lp));
        let length = self.code.binary("sub", " nsw", high, low);
        if lp.step.abs() == 1 {
            return length;
        }
        let rounded_up = self.add(length, lp.step.abs() - 1);
        self.code.binary("udiv", "", rounded_up, length.like(lp.step.abs()))
    }

    /// Whether another iteration remains.
    fn count_down(&mut self, header: Label, remaining: Val) -> Val {
        let fewer = self.add(remaining, -1);
        self.code.feed(header, remaining, fewer);
        self.code.compare("", Predicate::Ne, fewer, fewer.like(0))
    }

    fn is_in_range(&mut self, lp: &Loop, index: Val) -> Val {
        let (predicate, bound) =
            if lp.step > 0 { (Predicate::Slt, self.high(lp)) } else { (Predicate::Sge, self.sum(&lp.low)) };
        self.code.compare("", predicate, index, bound)
    }

    fn high(&mut self, lp: &Loop) -> Val {
        let high = self.sum(&lp.high);
        let Some(other) = &lp.also_below else { return high };
        let other = self.sum(other);
        self.code.intrinsic("smin", high, other)
    }

    fn condition(&mut self, condition: &Condition) -> Val {
        match condition {
            Condition::Indices(predicate, lhs, rhs) => {
                let (lhs, rhs) = (self.sum(lhs), self.sum(rhs));
                self.code.compare("", *predicate, lhs, rhs)
            }
            Condition::IsPositive(expression) => {
                let value = self.expression(expression);
                self.is_greater(value, self.style.constant(0))
            }
        }
    }

    fn is_greater(&mut self, lhs: Val, rhs: Val) -> Val {
        self.code.comparison(if lhs.ty == Ty::Double { "fcmp ogt" } else { "icmp sgt" }, lhs, rhs)
    }

    fn expression(&mut self, expression: &Expression) -> Val {
        let [add, multiply] = if self.style.element == Ty::Double { ["fadd", "fmul"] } else { ["add", "mul"] };
        match expression {
            Expression::Constant(value) => self.style.constant(*value),
            Expression::Scalar(scalar) => self.variables[*scalar],
            Expression::Load(element) => {
                let address = self.address(element);
                self.load(self.style.element, address)
            }
            Expression::Index(sum) => {
                let index = self.sum(sum);
                self.as_element(index)
            }
            Expression::Quotient(sum, size) => {
                let (index, size) = (self.sum(sum), self.member(FIRST_SIZE + size));
                let quotient = self.code.binary("sdiv", "", index, size);
                self.as_element(quotient)
            }
            Expression::Blend(operands) => {
                let [first, second] = operands.each_ref().map(|operand| self.expression(operand));
                let tripled = self.code.binary(multiply, "", first, self.style.constant(3));
                self.code.binary(add, "", tripled, second)
            }
            Expression::Product(operands) => {
                let [first, second] = operands.each_ref().map(|operand| self.expression(operand));
                self.code.binary(multiply, "", first, second)
            }
            Expression::Greater(operands) => {
                let [first, second] = operands.each_ref().map(|operand| self.expression(operand));
                let is_first = self.is_greater(first, second);
                self.code.select(is_first, first, second)
            }
        }
    }

    fn as_element(&mut self, index: Val) -> Val {
        match self.style.element {
            Ty::Int(width) => self.code.resize(index, width, "sext"),
            ty => self.code.cast("sitofp", index, ty),
        }
    }

    fn address(&mut self, element: &Element) -> Val {
        let mut base = self.member(element.array);
        let mut column = self.subscript(&element.column);
        if let Some(row) = &element.row {
            let row = self.sum(row);
            match self.style.layout {
                Layout::FixedRows(length) => {
                    base = self.offset(format!("[{length} x {}]", self.style.element), base, row)
                }
                Layout::OneSubscript => {
                    let start = self.row_start(row);
                    column = self.code.binary("add", " nsw", start, column);
                }
                Layout::RowPointer | Layout::DividedStride => {
                    let mut start = self.row_start(row);
                    if let Layout::DividedStride = self.style.layout {
                        start = self.code.binary("sdiv", "", start, start.like(2));
                    }
                    base = self.offset(self.style.element.to_string(), base, start);
                }
            }
        }
        self.offset(self.style.element.to_string(), base, column)
    }

    fn row_start(&mut self, row: Val) -> Val {
        let length = self.member(ROW_LENGTH);
        self.code.binary("mul", " nsw", row, length)
    }

    fn offset(&mut self, element: String, base: Val, index: Val) -> Val {
        let index = self.code.resize(index, 64, "sext");
        self.code.gep(" inbounds", element, base, index)
    }

    fn subscript(&mut self, subscript: &Subscript) -> Val {
        match subscript {
            Subscript::Affine(sum) => self.sum(sum),
            Subscript::Cursor => self.variables[CURSOR],
            Subscript::Loaded(array, sum) => {
                let address =
                    self.address(&Element { array: *array, row: None, column: Subscript::Affine(sum.clone()) });
                let byte = self.load(Ty::Int(8), address);
                let low_bits = self.code.binary("and", "", byte, byte.like(3));
                self.code.resize(low_bits, self.style.index_width, "zext")
            }
        }
    }

    fn sum(&mut self, sum: &Sum) -> Val {
        let mut terms = Vec::from_iter(sum.size.map(|size| self.member(FIRST_SIZE + size)));
        for &(depth, coefficient) in &sum.indices {
            let index = self.indices[depth];
            terms.push(if coefficient == 1 {
                index
            } else {
                self.code.binary("mul", " nsw", index, index.like(coefficient))
            });
        }
        match terms.into_iter().reduce(|total, term| self.code.binary("add", " nsw", total, term)) {
            Some(total) => self.add(total, sum.constant),
            None => Val::constant(self.style.index_width, sum.constant),
        }
    }

    fn add(&mut self, value: Val, constant: i128) -> Val {
        if constant == 0 { value } else { self.code.binary("add", " nsw", value, value.like(constant)) }
    }

    /// An argument, or its copy in the struct, which is read anew at each use.
    fn member(&mut self, argument: usize) -> Val {
        if !self.style.members.contains(&argument) {
            return self.arguments[argument];
        }
        let address = self.code.gep(" inbounds", "i64", self.arguments[STRUCT], Val::constant(64, argument as i128));
        self.load(self.arguments[argument].ty, address)
    }

    fn load(&mut self, ty: Ty, address: Val) -> Val {
        self.code.instruction(ty, format_args!("load {ty}, {address:#}"))
    }
}
