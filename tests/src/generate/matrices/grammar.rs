//! Draws the statements of a nest.

use depan_ir::Predicate;
use fastrand::Rng;

use super::syntax::{
    ARRAYS, Condition, Element, Expression, Loop, LoopForm, SCALARS, SIZES, Statement, Subscript, Sum,
};
use crate::generate::{percent, pick};

pub(super) struct Grammar<'r> {
    rng: &'r mut Rng,
    /// How many loops are around what is being drawn, and how many there may be.
    depth: usize,
    max_depth: usize,
    /// The chance of each irregular construct, in percent. Many programs have none, so that long sequences of steps are legal.
    oddity: u32,
    /// Elements that are in scope. Using one again, or its neighbour, makes the dependences that real nests have.
    recent: Vec<(usize, Element)>,
}

impl<'r> Grammar<'r> {
    pub fn new(rng: &'r mut Rng) -> Self {
        let (max_depth, oddity) = (pick(rng, &[1, 2, 2, 2, 2, 3, 3, 3, 4]), pick(rng, &[0, 0, 3, 6, 15]));
        Self { rng, depth: 0, max_depth, oddity, recent: Vec::new() }
    }

    pub fn nest(&mut self) -> Statement {
        let (mut low, mut high) = (self.constant(&[0, 0, 0, 1, 1, 2, -1]), self.limit());
        if self.depth > 0 && percent(self.rng, 25) {
            let outer = Sum { indices: vec![(self.below(self.depth), 1)], ..self.constant(&[0, 0, 1, 1, -1]) };
            *if percent(self.rng, 50) { &mut low } else { &mut high } = outer;
        }
        let also_below = self.is_odd().then(|| Sum { constant: 3, ..self.subscript() });
        let step = pick(self.rng, &[1, 1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2]);
        let forms = [LoopForm::Rotated, LoopForm::Rotated, LoopForm::TestsFirst, LoopForm::CountsDown];
        let form = if self.is_odd() { LoopForm::TestsLast } else { pick(self.rng, &forms) };
        self.depth += 1;
        let body = self.body();
        self.depth -= 1;
        self.recent.retain(|&(depth, _)| depth <= self.depth);
        Statement::Loop(Loop { low, high, also_below, step, form, body })
    }

    fn body(&mut self) -> Vec<Statement> {
        if self.depth == self.max_depth || self.depth > 1 && percent(self.rng, 15) {
            return self.statements(&[1, 1, 1, 2, 2, 3]);
        }
        let mut body = self.statements(&[0, 0, 0, 1]);
        for _ in 0..pick(self.rng, &[1, 1, 1, 1, 1, 2]) {
            let inner = if percent(self.rng, 25) { self.dot_product() } else { vec![self.nest()] };
            if percent(self.rng, 15) {
                body.push(Statement::If(self.condition(), [inner, Vec::new()]));
            } else {
                body.extend(inner);
            }
            body.extend(self.statements(&[0, 0, 0, 1]));
        }
        body
    }

    /// A scalar that starts before a loop, grows in it, and is stored after it.
    fn dot_product(&mut self) -> Vec<Statement> {
        let scalar = self.below(SCALARS);
        let start = Statement::Assign(scalar, self.expression(0));
        let mut lp = self.nest();
        if let Statement::Loop(lp) = &mut lp {
            lp.body.truncate(pick(self.rng, &[0, 0, 1, 9]));
            self.depth += 1;
            lp.body.push(Statement::Assign(scalar, self.blend(Expression::Scalar(scalar))));
            self.depth -= 1;
            self.recent.retain(|&(depth, _)| depth <= self.depth);
        }
        vec![start, lp, Statement::Store(self.element(), Expression::Scalar(scalar))]
    }

    fn statements(&mut self, counts: &[usize]) -> Vec<Statement> {
        (0..pick(self.rng, counts)).map(|_| self.statement()).collect()
    }

    fn statement(&mut self) -> Statement {
        if self.is_odd() {
            return if percent(self.rng, 60) { Statement::Advance } else { Statement::Clear(self.element()) };
        }
        match self.rng.u32(..100) {
            0..12 => Statement::If(self.condition(), [self.statements(&[1, 1, 2]), self.statements(&[0, 0, 1])]),
            12..22 => Statement::Assign(self.below(SCALARS), self.expression(2)),
            22..27 => {
                let scalar = self.below(SCALARS);
                Statement::Assign(scalar, self.blend(Expression::Scalar(scalar)))
            }
            27..65 => {
                let element = self.element();
                Statement::Store(element.clone(), self.blend(Expression::Load(element)))
            }
            _ => Statement::Store(self.element(), self.expression(2)),
        }
    }

    fn condition(&mut self) -> Condition {
        if percent(self.rng, 40) {
            return Condition::IsPositive(self.expression(0));
        }
        let predicates = [Predicate::Slt, Predicate::Sge, Predicate::Sgt, Predicate::Eq, Predicate::Ne, Predicate::Ult];
        let other = match self.rng.u32(..3) {
            0 => self.subscript(),
            1 => self.limit(),
            _ => self.constant(&[0, 1, 2]),
        };
        Condition::Indices(pick(self.rng, &predicates), self.subscript(), other)
    }

    fn blend(&mut self, first: Expression) -> Expression {
        Expression::Blend(Box::new([first, self.expression(1)]))
    }

    fn expression(&mut self, levels: u32) -> Expression {
        if levels > 0 && percent(self.rng, 60) {
            let operation =
                pick(self.rng, &[Expression::Blend, Expression::Blend, Expression::Product, Expression::Greater]);
            return operation(Box::new([self.expression(levels - 1), self.expression(levels - 1)]));
        }
        if self.is_odd() {
            return Expression::Quotient(self.subscript(), self.below(SIZES));
        }
        match self.rng.u32(..100) {
            0..6 => Expression::Constant(pick(self.rng, &[0, 1, 7])),
            6..18 => Expression::Scalar(self.below(SCALARS)),
            18..25 => Expression::Index(self.subscript()),
            _ => Expression::Load(self.element()),
        }
    }

    fn element(&mut self) -> Element {
        let element =
            if !self.recent.is_empty() && percent(self.rng, 35) { self.neighbour() } else { self.new_element() };
        self.recent.push((self.depth, element.clone()));
        element
    }

    fn neighbour(&mut self) -> Element {
        let position = self.below(self.recent.len());
        let mut element = self.recent[position].1.clone();
        if let Some(row) = &mut element.row {
            row.constant += pick(self.rng, &[0, 0, 0, 1, -1]);
        }
        if let Subscript::Affine(column) = &mut element.column {
            column.constant += pick(self.rng, &[0, 0, 0, 1, -1, 2]);
        }
        element
    }

    fn new_element(&mut self) -> Element {
        let column = match (self.is_odd(), percent(self.rng, 50)) {
            (false, _) => Subscript::Affine(self.subscript()),
            (true, true) => Subscript::Cursor,
            (true, false) => Subscript::Loaded(self.below(ARRAYS), self.subscript()),
        };
        let row = percent(self.rng, if self.max_depth == 1 { 20 } else { 70 }).then(|| self.subscript());
        Element { array: self.below(ARRAYS), row, column }
    }

    fn subscript(&mut self) -> Sum {
        let mut sum = self.constant(&[0, 0, 0, 0, 0, 0, 1, -1]);
        if self.depth > 0 && percent(self.rng, 94) {
            sum.indices.push((self.below(self.depth), 1));
        }
        if self.depth > 0 && self.is_odd() {
            sum.indices.push((self.below(self.depth), pick(self.rng, &[1, 1, -1, 2])));
        }
        sum.size = self.is_odd().then(|| self.below(SIZES));
        sum
    }

    fn limit(&mut self) -> Sum {
        if percent(self.rng, 12) {
            return self.constant(&[1, 2, 3, 4, 5, 8]);
        }
        Sum { size: Some(self.below(SIZES)), ..self.constant(&[0, 0, 0, 0, -1, 1]) }
    }

    fn constant(&mut self, choices: &[i128]) -> Sum {
        Sum { constant: pick(self.rng, choices), ..Sum::default() }
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.u32(..count as u32) as usize
    }

    fn is_odd(&mut self) -> bool {
        percent(self.rng, self.oddity)
    }
}
