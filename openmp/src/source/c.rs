//! The `for` statements of a preprocessed C or C++ file, as tree-sitter parses them.
//!
//! Only headers that GCC and LLVM both take are allowed. What their types and effects are is left to the IR.

use depan_ir::SourceVariable;
use rustc_hash::FxHashMap;
use tree_sitter::{Node, Parser, Point, Tree};

use super::preprocessed::Preprocessed;
use super::{Scope, Statement};
use crate::{Dialect, NoDirective};

/// The nodes at whose end a declaration inside them ends.
const SCOPES: [&str; 9] = [
    "compound_statement",
    "for_statement",
    "for_range_loop",
    "if_statement",
    "while_statement",
    "switch_statement",
    "catch_clause",
    "lambda_expression",
    "function_definition",
];

/// Expressions that change something, or that not both compilers take in a header.
const EFFECTS: [&str; 5] =
    ["assignment_expression", "update_expression", "comma_expression", "compound_statement", "lambda_expression"];

pub(super) struct Syntax {
    /// The user's lines, without pragmas and indentation.
    text: String,
    tree: Tree,
    /// By row of `text`, its line in the source, unless it is from an included file.
    numbers: Vec<Option<u32>>,
}

/// Where a statement is.
pub(super) struct Extent {
    pub first_line: u32,
    pub last_line: u32,
    pub rows: usize,
    /// Whether nothing but closing braces follows it on its last line.
    pub ends_its_line: bool,
    /// Whether what stands on the next line runs just after it.
    pub is_followed_by_next_line: bool,
}

/// What names mean at one statement.
pub(crate) struct Declarations {
    /// By name, the line of the innermost declaration in the function; `None` if that is not a line of the source.
    declared: FxHashMap<String, Option<u32>>,
    /// Whether the function is in a class or a namespace, whose members may hide a global.
    is_member: bool,
    /// In a lambda, the debug information calls the closure `this`.
    is_in_lambda: bool,
}

impl Declarations {
    /// Whether the variable's name stands for that variable here.
    pub fn denotes(&self, variable: &SourceVariable<'_>) -> bool {
        match self.declared.get(&*variable.name) {
            None if variable.name == "this" && self.is_member => !self.is_in_lambda,
            Some(&line) => variable.is_in_function && line == Some(variable.line),
            None => !variable.is_in_function && !self.is_member,
        }
    }
}

impl Syntax {
    pub fn parse(preprocessed: &Preprocessed, dialect: Dialect) -> Self {
        let mut text = String::new();
        let mut numbers = Vec::new();
        for line in preprocessed.user_lines().filter(|line| !line.is_pragma()) {
            text.extend([line.text.trim_start(), "\n"]);
            numbers.push(line.number);
        }
        let grammar = if dialect == Dialect::Cpp { tree_sitter_cpp::LANGUAGE } else { tree_sitter_c::LANGUAGE };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammar suits this version of tree-sitter");
        let tree = parser.parse(&text, None).expect("a parser with a grammar and no time limit gives a tree");
        Self { text, tree, numbers }
    }

    /// The `for` statement that a line starts with.
    pub fn statement(&self, line: u32) -> Result<Statement, NoDirective> {
        let statement = self.for_statement(line).ok_or(NoDirective::NotAStatement)?;
        let header = ForClauses::read(statement, &self.text).ok_or(NoDirective::NotCanonical)?;
        let function = ancestors(statement).filter(|node| node.kind() == "function_definition").last();
        let function = function.ok_or(NoDirective::NotAStatement)?;

        let is_constant_keyword = |node: Node<'_>| matches!(&self.text[node.byte_range()], "constexpr" | "consteval");
        if function.children(&mut function.walk()).any(is_constant_keyword) {
            return Err(NoDirective::Within("a `constexpr` function"));
        }

        let parts =
            || [Some(header.start), Some(header.bound), header.step].into_iter().flatten().flat_map(descendants);
        let has_call_in_step =
            header.step.into_iter().flat_map(descendants).any(|node| node.kind() == "call_expression");
        if has_call_in_step || parts().any(|node| EFFECTS.contains(&node.kind())) {
            return Err(NoDirective::HeaderHasEffect);
        }
        let identifiers = parts().filter(|node| node.kind() == "identifier");
        Ok(Statement {
            counter: header.counter.into(),
            bound: (header.step.is_none() && matches!(&self.text[header.start.byte_range()], "0" | "1"))
                .then(|| self.text[header.bound.byte_range()].replace('\n', " ")),
            header_names: identifiers.map(|node| self.text[node.byte_range()].to_owned()).collect(),
            scope: Scope::C(self.declarations_at(statement, function)),
        })
    }

    /// The statement that a row starts with. The rows are the user's lines that are no pragmas.
    pub fn extent(&self, row: usize) -> Option<Extent> {
        let start = Point::new(row, 0);
        let first = self.tree.root_node().descendant_for_point_range(start, Point::new(row, 1))?;
        let is_statement = |node: &Node<'_>| node.kind().ends_with("_statement") || node.kind() == "for_range_loop";
        let statement = ancestors(first).find(is_statement).filter(|node| node.start_position() == start)?;
        let rest_of_row = self.text[statement.end_byte()..].lines().next().unwrap_or_default().trim();
        let last_row = statement.end_position().row;
        Some(Extent {
            first_line: (*self.numbers.get(row)?)?,
            last_line: (*self.numbers.get(last_row)?)?,
            rows: last_row - row + 1,
            ends_its_line: rest_of_row.chars().all(|next| matches!(next, '}' | ';' | ' ')),
            is_followed_by_next_line: rest_of_row.is_empty()
                && statement.parent().is_some_and(|parent| parent.kind() == "compound_statement"),
        })
    }

    /// The variable of the `for` statement that a line starts with.
    pub fn counter(&self, line: u32) -> Option<&str> {
        Some(ForClauses::read(self.for_statement(line)?, &self.text)?.counter)
    }

    pub fn is_sole_statement(&self, inner_line: u32, outer_line: u32) -> bool {
        let Some(inner) = self.for_statement(inner_line) else { return false };
        let is_only_braces = |node: &Node<'_>| node.kind() == "compound_statement" && node.named_child_count() == 1;
        ancestors(inner).find(|node| !is_only_braces(node)) == self.for_statement(outer_line)
    }

    fn for_statement(&self, line: u32) -> Option<Node<'_>> {
        let row = self.numbers.iter().position(|&number| number == Some(line))?;
        let keyword = self.tree.root_node().descendant_for_point_range(Point::new(row, 0), Point::new(row, 1))?;
        keyword.parent().filter(|parent| keyword.kind() == "for" && parent.kind() == "for_statement")
    }

    fn declarations_at(&self, statement: Node<'_>, function: Node<'_>) -> Declarations {
        let mut declared = FxHashMap::default();
        // Of the declarations that are in scope, a later one is further in.
        for name in declarations_in_scope(function, statement.start_byte()) {
            declared.insert(self.text[name.byte_range()].to_owned(), self.numbers[name.start_position().row]);
        }
        let is_qualified = function
            .child_by_field_name("declarator")
            .is_some_and(|declarator| descendants(declarator).any(is_qualified_function));
        let is_nested =
            ancestors(function).any(|node| matches!(node.kind(), "namespace_definition" | "field_declaration_list"));
        let is_in_lambda = ancestors(statement).any(|node| node.kind() == "lambda_expression");
        Declarations { declared, is_member: is_qualified || is_nested, is_in_lambda }
    }
}

fn is_qualified_function(node: Node<'_>) -> bool {
    node.kind() == "function_declarator"
        && node.child_by_field_name("declarator").is_some_and(|name| name.kind() == "qualified_identifier")
}

/// The names that a function declares before an offset and that are still in scope there, in order. A name in a part that
/// the parser did not understand counts as declared.
fn declarations_in_scope(function: Node<'_>, offset: usize) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    let mut pending = vec![function];
    while let Some(parent) = pending.pop() {
        for child in parent.named_children(&mut parent.walk()).take_while(|child| child.start_byte() < offset) {
            let has_ended = SCOPES.contains(&child.kind()) && child.end_byte() <= offset;
            if matches!(child.kind(), "identifier" | "type_identifier") && is_declared_by(child, parent) {
                found.push(child);
            } else if !has_ended {
                pending.push(child);
            }
        }
    }
    found.sort_by_key(Node::start_byte);
    found
}

fn is_declared_by(name: Node<'_>, parent: Node<'_>) -> bool {
    let is_field = |field: &str| parent.children_by_field_name(field, &mut parent.walk()).any(|child| child == name);
    match parent.kind() {
        "ERROR" | "parenthesized_declarator" | "reference_declarator" | "structured_binding_declarator" => true,
        "attributed_declarator" | "using_declaration" => true,
        "qualified_identifier" => ancestors(parent).take(4).any(|node| node.kind() == "using_declaration"),
        "enumerator" | "alias_declaration" => is_field("name"),
        "lambda_capture_initializer" => is_field("left"),
        _ => is_field("declarator"),
    }
}

/// The parts of `for (counter = start; counter < bound; counter += step)`.
struct ForClauses<'t> {
    counter: &'t str,
    start: Node<'t>,
    bound: Node<'t>,
    /// `None` for `++` and `--`.
    step: Option<Node<'t>>,
}

impl<'t> ForClauses<'t> {
    fn read(statement: Node<'t>, text: &'t str) -> Option<Self> {
        let [first, test, update] =
            ["initializer", "condition", "update"].map(|field| statement.child_by_field_name(field));
        let first = first?;
        let test = test?;
        let update = update?;
        if [first, test, update].iter().any(Node::has_error) {
            return None;
        }
        let (counter, start) = initialization(first, text)?;
        let counter = &text[counter.byte_range()];
        let is_counter = |node: Node<'_>| node.kind() == "identifier" && &text[node.byte_range()] == counter;

        let bound = match Operation::read(test, text)? {
            Operation { operator: "<" | "<=" | ">" | ">=", left, right } if is_counter(left) => right,
            Operation { operator: "<" | "<=" | ">" | ">=", left, right } if is_counter(right) => left,
            _ => return None,
        };
        if update.kind() == "update_expression" {
            return is_counter(update.child_by_field_name("argument")?).then_some(Self {
                counter,
                start,
                bound,
                step: None,
            });
        }
        let step = match Operation::read(update, text).filter(|assignment| is_counter(assignment.left))? {
            Operation { operator: "+=" | "-=", right, .. } => right,
            Operation { operator: "=", right: sum, .. } => match Operation::read(sum, text)? {
                Operation { operator: "+" | "-", left, right } if is_counter(left) => right,
                Operation { operator: "+", left, right } if is_counter(right) => left,
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { counter, start, bound, step: Some(step) })
    }
}

/// The name and the value in `i = 0`, `int i = 0` or `int *p = a`.
fn initialization<'t>(first: Node<'t>, text: &'t str) -> Option<(Node<'t>, Node<'t>)> {
    if first.kind() != "declaration" {
        let assignment = Operation::read(first, text).filter(|operation| operation.operator == "=")?;
        return (assignment.left.kind() == "identifier").then_some((assignment.left, assignment.right));
    }
    let declarators: Vec<_> = first.children_by_field_name("declarator", &mut first.walk()).collect();
    let [declarator] = declarators[..] else { return None };
    let value = declarator.child_by_field_name("value")?;
    let mut name = declarator.child_by_field_name("declarator")?;
    while name.kind() == "pointer_declarator" {
        name = name.child_by_field_name("declarator")?;
    }
    let is_plain = name.kind() == "identifier" && !matches!(value.kind(), "initializer_list" | "argument_list");
    is_plain.then_some((name, value))
}

/// A binary operation or an assignment.
struct Operation<'t> {
    operator: &'t str,
    left: Node<'t>,
    right: Node<'t>,
}

impl<'t> Operation<'t> {
    fn read(node: Node<'t>, text: &'t str) -> Option<Self> {
        Some(Self {
            operator: &text[node.child_by_field_name("operator")?.byte_range()],
            left: node.child_by_field_name("left")?,
            right: node.child_by_field_name("right")?,
        })
    }
}

fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// A node and all those below it, in no particular order.
fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(node.named_children(&mut node.walk()));
        Some(node)
    })
}
