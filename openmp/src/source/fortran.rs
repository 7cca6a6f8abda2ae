//! The `do` statements of a Fortran file, as flang parses them.
//!
//! Flang's tree has no line numbers. So the text that it gets has a marker, in the form of a compiler directive, before
//! each line of interest. That also shows what a real directive there would apply to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::parse_tree::{Node, ParseTree};
use super::{Scope, Statement};
use crate::{Compiler, Dialect, NoDirective, SentinelKind, fortran_sentinel};

const MARKER: &str = "depan_line_";

const PROCEDURES: [&str; 4] = ["MainProgram", "SubroutineSubprogram", "FunctionSubprogram", "SeparateModuleSubprogram"];

/// The statements that give the names in them a second name, or a meaning that a copy would not have.
const HAZARDS: [(&str, &str); 5] = [
    ("EquivalenceStmt", "in an `equivalence`"),
    ("CommonStmt", "in a common block"),
    ("NamelistStmt", "in a namelist"),
    ("BasedPointerStmt", "a Cray pointer or its target"),
    ("TargetStmt", "a `target`"),
];

const INDEX_IN_LOOP: &str = "the index of a construct in the loop";
const DECLARED_IN_LOOP: &str = "declared by a block in the loop";

/// The intrinsics that a directive may name.
const INTRINSICS: [&str; 10] = ["int", "max", "min", "iand", "ior", "ieor", "size", "lbound", "ubound", "shifta"];

pub(super) struct Syntax {
    tree: ParseTree,
    /// By line, the position of its marker in the tree.
    markers: FxHashMap<u32, usize>,
}

/// What names mean at one statement.
#[derive(Default)]
pub(crate) struct Declarations {
    /// The names that no clause may name, each with what it is.
    hazards: FxHashMap<String, &'static str>,
    optional: FxHashSet<String>,
    /// Arguments that the caller has to let the procedure write.
    writable: FxHashSet<String>,
    /// The names to which a construct around the statement may give another meaning.
    shadowed: FxHashSet<String>,
    /// Whether a block around the statement uses a module, which may give any name another meaning.
    is_in_block_with_use: bool,
    /// By name, how many constructs that are not around the statement declare it.
    of_other_constructs: FxHashMap<String, usize>,
    /// The names that an internal procedure mentions.
    of_internal_procedures: FxHashSet<String>,
    /// The variables of the `do` statements inside the loop.
    inner_counters: FxHashSet<String>,
    /// The names in the procedure's own text, without those that a `use` statement of its program unit renames.
    unrenamed: FxHashSet<String>,
    /// The intrinsics whose names the program uses for something else.
    hidden_intrinsics: Vec<&'static str>,
}

impl Declarations {
    /// What stands against a clause for a variable that the loop names.
    pub fn hazard(&self, name: &str) -> Option<&'static str> {
        if self.optional.contains(name) { Some("optional") } else { self.hazards.get(name).copied() }
    }

    /// Whether a variable of the procedure can be read by its name just before the statement.
    pub fn may_read(&self, name: &str) -> bool {
        !self.optional.contains(name)
            && !self.shadowed.contains(name)
            && !self.is_in_block_with_use
            && self.constructs_declaring(name) == 0
    }

    pub fn may_be_of_inner_construct(&self, name: &str) -> bool {
        matches!(self.hazards.get(name), Some(&(INDEX_IN_LOOP | DECLARED_IN_LOOP)))
    }

    pub fn uses_unrenamed(&self, name: &str) -> bool {
        self.unrenamed.contains(name)
    }

    pub fn is_shadowed(&self, name: &str) -> bool {
        self.shadowed.contains(name)
    }

    pub fn is_used_by_internal(&self, name: &str) -> bool {
        self.of_internal_procedures.contains(name)
    }

    pub fn is_inner_counter(&self, name: &str) -> bool {
        self.inner_counters.contains(name)
    }

    pub fn is_writable(&self, argument: &str) -> bool {
        self.writable.contains(argument)
    }

    /// How many `block` and `associate` constructs declare a name, not counting those around the statement.
    pub fn constructs_declaring(&self, name: &str) -> usize {
        self.of_other_constructs.get(name).copied().unwrap_or(0)
    }

    pub fn hidden_intrinsics(&self) -> &[&'static str] {
        &self.hidden_intrinsics
    }

    /// `inside` are the nodes of the loop, and perhaps a few after it.
    fn at<'t>(statement: Node<'t>, procedure: Node<'t>, inside: impl Iterator<Item = Node<'t>>) -> Self {
        let mut names = Self::default();
        for node in inside {
            match node.kind() {
                "LoopBounds" => names.inner_counters.extend(node.names().next().map(String::from)),
                "ConcurrentControl" => names.add_hazards(node.names().take(1), INDEX_IN_LOOP),
                // A block may declare a variable with no type, as in `dimension t(2)`.
                "OtherSpecificationStmt" => names.add_hazards(node.names(), DECLARED_IN_LOOP),
                _ => {}
            }
        }
        let around: Vec<usize> = statement.ancestors().map(Node::position).collect();
        for node in procedure.descendants() {
            let is_around = node.parent().is_some_and(|construct| around.contains(&construct.position()));
            match node.kind() {
                "TypeDeclarationStmt" => names.add_declaration(node),
                "OptionalStmt" => names.optional.extend(node.names().map(String::from)),
                "IntentStmt" if allows_writes(node) => names.writable.extend(node.names().map(String::from)),
                "StmtFunctionStmt" => names.add_statement_function(node),
                "AssociateStmt" | "SelectTypeStmt" | "SelectRankStmt" => names.add_association(node, is_around),
                "InternalSubprogramPart" => names.of_internal_procedures.extend(node.names().map(String::from)),
                "BlockSpecificationPart" => names.add_block(node, is_around),
                kind => {
                    if let Some(&(_, hazard)) = HAZARDS.iter().find(|(statement, _)| *statement == kind) {
                        names.add_hazards(node.names(), hazard);
                    }
                }
            }
        }
        let unit = procedure.ancestors().find(|node| node.kind() == "ProgramUnit").unwrap_or(procedure);
        let renamed: FxHashSet<_> = unit.all("Rename").flat_map(|rename| rename.names()).collect();
        names.unrenamed = procedure.names().filter(|name| !renamed.contains(name)).map(String::from).collect();
        let is_intrinsic = |name: &Node<'_>| {
            name.parent().is_some_and(|parent| matches!(parent.kind(), "ProcedureDesignator" | "IntrinsicStmt"))
        };
        let is_hidden =
            |intrinsic: &&str| unit.all("Name").any(|name| name.value() == *intrinsic && !is_intrinsic(&name));
        names.hidden_intrinsics = INTRINSICS.into_iter().filter(is_hidden).collect();
        names
    }

    fn add_hazards<'t>(&mut self, names: impl Iterator<Item = &'t str>, hazard: &'static str) {
        self.hazards.extend(names.map(|name| (name.into(), hazard)));
    }

    fn add_declaration(&mut self, declaration: Node<'_>) {
        let has = |attribute: &str| declaration.all("AttrSpec").any(|spec| spec.child(attribute).is_some());
        if has("Optional") {
            self.optional.extend(declared_names(declaration).map(String::from));
        }
        if has("Target") {
            self.add_hazards(declared_names(declaration), "a `target`");
        }
        if allows_writes(declaration) {
            self.writable.extend(declared_names(declaration).map(String::from));
        }
    }

    /// In `f(x) = x + t`, only `t` is a variable of the procedure.
    fn add_statement_function(&mut self, definition: Node<'_>) {
        let parameters: Vec<_> =
            definition.children().filter(|child| child.kind() == "Name").map(Node::value).collect();
        self.add_hazards(definition.names().filter(|name| !parameters.contains(name)), "read by a statement function");
    }

    fn add_association(&mut self, statement: Node<'_>, is_around: bool) {
        let holders = statement.all("Association").chain([statement]);
        let introduced = holders.flat_map(Node::children).filter(|child| child.kind() == "Name").map(Node::value);
        if is_around {
            self.shadowed.extend(introduced.map(String::from));
            self.add_hazards(statement.names(), "associated with another name");
        } else {
            for name in introduced {
                *self.of_other_constructs.entry(name.into()).or_default() += 1;
            }
        }
    }

    fn add_block(&mut self, specification: Node<'_>, is_around: bool) {
        if is_around {
            self.shadowed.extend(specification.names().map(String::from));
            self.is_in_block_with_use |= specification.all("UseStmt").next().is_some();
        } else {
            for name in declared_names(specification) {
                *self.of_other_constructs.entry(name.into()).or_default() += 1;
            }
        }
    }
}

fn declared_names(declarations: Node<'_>) -> impl Iterator<Item = &str> {
    declarations.all("EntityDecl").filter_map(|entity| entity.child("Name")).map(Node::value)
}

fn allows_writes(declaration: Node<'_>) -> bool {
    declaration.all("Intent").any(|intent| matches!(intent.value(), "Out" | "InOut"))
}

impl Syntax {
    /// The keys of `loops` are the numbers of the lines on which loops start. OpenMP directives are left out.
    pub fn parse(
        lines: &[&str],
        loops: &BTreeMap<u32, u32>,
        dialect: Dialect,
        compiler: &dyn Compiler,
    ) -> Result<Self, NoDirective> {
        let mut marked = String::new();
        for (index, number) in (0..lines.len()).zip(1..) {
            if loops.contains_key(&number) && !is_continuation(lines, index, dialect) {
                marked += &format!("!dir$ {MARKER}{number}\n");
            }
            let sentinel = fortran_sentinel(lines[index].as_bytes(), dialect);
            let is_directive = sentinel.is_some_and(|sentinel| sentinel.kind == SentinelKind::OpenMp);
            marked.extend([if is_directive { "" } else { lines[index] }, "\n"]);
        }
        let tree = ParseTree::read(&compiler.parse_tree(&marked).map_err(NoDirective::Unreadable)?);
        let line_of = |node: Node<'_>| node.value().strip_prefix(MARKER)?.parse().ok();
        let markers = tree.nodes().filter_map(|node| Some((line_of(node)?, node.position()))).collect();
        Ok(Self { tree, markers })
    }

    /// The counted `do` statement that the first of a loop's lines starts with.
    pub fn statement(&self, lines: &RangeInclusive<u32>) -> Result<Statement, NoDirective> {
        let bounds = self.bounds_after_marker(*lines.start()).ok_or(NoDirective::NotAStatement)?;
        let counter = bounds.names().next().ok_or(NoDirective::NotAStatement)?;
        let procedure = bounds.ancestors().find(|node| PROCEDURES.contains(&node.kind()));
        let procedure = procedure.ok_or(NoDirective::NotAStatement)?;
        if let Some(construct) = bounds.ancestors().find_map(forbidding_construct) {
            return Err(NoDirective::Within(construct));
        }
        // The tree does not show where a labelled loop ends, and its last lines may be dead code. It does end before the next.
        let later = self.markers.iter().filter(|(line, _)| *line > lines.end()).map(|(_, &position)| position);
        let end = later.min().unwrap_or(usize::MAX);
        let inside = procedure.descendants().filter(|node| (bounds.position() + 1..end).contains(&node.position()));
        let declarations =
            Declarations::at(bounds, procedure, inside.take_while(|node| node.kind() != "InternalSubprogramPart"));
        Ok(Statement {
            counter: counter.into(),
            bound: None,
            header_names: bounds.names().skip(1).map(String::from).collect(),
            scope: Scope::Fortran(Box::new(declarations)),
        })
    }

    /// The variable of the counted `do` statement that a line starts with.
    pub fn counter(&self, line: u32) -> Option<&str> {
        self.bounds_after_marker(line)?.names().next()
    }

    /// Labelled loops are not nested in the tree, so it is false of them.
    pub fn is_sole_statement(&self, inner_line: u32, outer_line: u32) -> bool {
        let [Some(inner), Some(outer)] = [inner_line, outer_line].map(|line| self.bounds_after_marker(line)) else {
            return false;
        };
        let construct = outer.parent().and_then(Node::parent).and_then(Node::parent);
        let Some(body) = construct.and_then(|construct| construct.child("Block")) else { return false };
        let is_directive = |child: &Node<'_>| child.children().any(|only| only.child("CompilerDirective").is_some());
        let mut statements = body.children().filter(|child| !is_directive(child));
        let first = statements
            .next()
            .and_then(|only| only.child("ExecutableConstruct")?.child("DoConstruct")?.all("LoopBounds").next());
        first.is_some_and(|bounds| bounds.position() == inner.position()) && statements.next().is_none()
    }

    fn bounds_after_marker(&self, line: u32) -> Option<Node<'_>> {
        let marker = self.tree.node(*self.markers.get(&line)?);
        let next = marker.following().find(|node| node.kind() == "ExecutableConstruct")?;
        let statement = next.child("LabelDoStmt").or_else(|| next.child("DoConstruct")?.child("NonLabelDoStmt"))?;
        statement.child("LoopControl")?.child("LoopBounds")
    }
}

/// What a construct is called, if no directive may stand inside it.
fn forbidding_construct(construct: Node<'_>) -> Option<&'static str> {
    let heading = construct.children().next()?;
    let has_prefix = |prefix: &str| heading.all("PrefixSpec").any(|spec| spec.child(prefix).is_some());
    match construct.kind() {
        "DoConstruct" if heading.all("Concurrent").next().is_some() => Some("`do concurrent`"),
        "SubroutineSubprogram" | "FunctionSubprogram" => {
            let is_pure = has_prefix("Pure") || has_prefix("Elemental") && !has_prefix("Impure");
            is_pure.then_some("a pure procedure")
        }
        _ => None,
    }
}

/// Whether a line goes on with the statement of the lines before it, so that no marker may stand there.
fn is_continuation(lines: &[&str], index: usize, dialect: Dialect) -> bool {
    if dialect == Dialect::FixedFortran {
        let line = lines[index];
        return match line.split_once('\t').filter(|(label, _)| label.len() < 6) {
            Some((_, rest)) => rest.starts_with(|mark: char| matches!(mark, '1'..='9')),
            None => line.chars().nth(5).is_some_and(|mark| !matches!(mark, ' ' | '0')),
        };
    }
    let mut before = lines[..index].iter().rev().map(|line| line.trim());
    let Some(previous) = before.find(|line| !line.is_empty() && !line.starts_with(['!', '#'])) else { return false };
    previous.split('&').skip(1).map(str::trim_start).any(|rest| rest.starts_with('!')) || previous.ends_with('&')
}
