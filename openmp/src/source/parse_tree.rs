//! The parse tree that flang prints.
//!
//! ```text
//! | TypeDeclarationStmt
//! | | AttrSpec -> Optional
//! | | EntityDecl
//! | | | Name = 'total'
//! ```
//!
//! Bars give the depth of a line. An arrow leads to an only child, and the lines below belong to the last node of a line.

/// The nodes in pre-order, so that those below each follow it without a gap.
pub(super) struct ParseTree {
    entries: Vec<Entry>,
}

struct Entry {
    kind: String,
    value: String,
    parent: Option<usize>,
    /// The position after the last node below it.
    end: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Node<'t> {
    tree: &'t ParseTree,
    position: usize,
}

impl ParseTree {
    pub fn read(dump: &str) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        // By depth, the last node of the latest line.
        let mut open: Vec<usize> = Vec::new();
        for line in dump.lines() {
            let rest = line.trim_start_matches("| ");
            let depth = (line.len() - rest.len()) / 2;
            let is_node = if depth == 0 { rest.starts_with("Program") } else { depth <= open.len() };
            if !is_node {
                continue;
            }
            open.truncate(depth);
            let (kinds, value) = rest.split_once(" = ").unwrap_or((rest, ""));
            let mut parent = open.last().copied();
            for kind in kinds.split("->").map(str::trim).filter(|kind| !kind.is_empty()) {
                entries.push(Entry { kind: kind.into(), value: String::new(), parent, end: entries.len() + 1 });
                parent = Some(entries.len() - 1);
            }
            if let Some(last) = parent {
                entries[last].value = value.trim_matches('\'').into();
                open.push(last);
            }
        }
        for position in (0..entries.len()).rev() {
            if let Some(parent) = entries[position].parent {
                entries[parent].end = entries[parent].end.max(entries[position].end);
            }
        }
        Self { entries }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len()).map(|position| Node { tree: self, position })
    }

    pub fn node(&self, position: usize) -> Node<'_> {
        Node { tree: self, position }
    }
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.position]
    }

    pub fn position(self) -> usize {
        self.position
    }

    pub fn kind(self) -> &'t str {
        &self.entry().kind
    }

    pub fn value(self) -> &'t str {
        &self.entry().value
    }

    pub fn parent(self) -> Option<Self> {
        self.entry().parent.map(|position| self.tree.node(position))
    }

    /// The nodes around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// All nodes after it in pre-order.
    pub fn following(self) -> impl Iterator<Item = Self> {
        (self.position + 1..self.tree.entries.len()).map(move |position| self.tree.node(position))
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.following().take(self.entry().end - self.position - 1)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |position: usize| (position < self.entry().end).then(|| self.tree.node(position));
        std::iter::successors(within(self.position + 1), move |child| within(child.entry().end))
    }

    pub fn child(self, kind: &str) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    /// The nodes of one kind below it.
    pub fn all(self, kind: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.kind() == kind)
    }

    /// The names below it.
    pub fn names(self) -> impl Iterator<Item = &'t str> {
        self.all("Name").map(Node::value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_below_belong_to_the_end_of_a_chain() {
        let dump =
            "== a title ==\nProgram -> MainProgram\n| Part -> Decl\n| | Name = 'a -> b'\n| | Name = 'c'\n| End -> \n";
        let tree = ParseTree::read(dump);
        let program = tree.nodes().find(|node| node.kind() == "MainProgram").unwrap();
        assert_eq!(program.children().map(Node::kind).collect::<Vec<_>>(), ["Part", "End"]);
        let declaration = program.all("Decl").next().unwrap();
        assert_eq!(declaration.names().collect::<Vec<_>>(), ["a -> b", "c"]);
        assert_eq!(declaration.ancestors().map(Node::kind).collect::<Vec<_>>(), ["Part", "MainProgram", "Program"]);
    }
}
