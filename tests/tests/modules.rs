//! The top-level modules of each crate use each other in one direction only.
//!
//! A module uses another if its code has a path that leads there through `crate` or `super`. A name that the crate's
//! root re-exports counts for the module that defines it. The root uses every module, so none may use what the root
//! defines. Comments and the modules of unit tests do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use proc_macro2::{TokenStream, TokenTree};

/// A file under `src`.
struct Source {
    /// The path of its module within the crate, which is empty for the root.
    module: Vec<String>,
    tokens: Vec<TokenTree>,
}

impl Source {
    fn new(file: &Path, text: &str) -> Self {
        let mut module: Vec<_> = file.with_extension("").iter().map(|part| part.display().to_string()).collect();
        if module == ["lib"] || module == ["main"] || module.last().is_some_and(|last| last == "mod") {
            module.pop();
        }
        let tokens: TokenStream = text.parse().unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        Self { module, tokens: tokens.into_iter().collect() }
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// The tokens between the brackets of a group.
fn inside(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().collect(),
        _ => Vec::new(),
    }
}

/// What follows `word::` at the start of `tokens`.
fn after_segment<'t>(tokens: &'t [TokenTree], word: &str) -> Option<&'t [TokenTree]> {
    match tokens {
        [first, colon, second_colon, rest @ ..]
            if is_word(first, word) && is_mark(colon, ':') && is_mark(second_colon, ':') =>
        {
            Some(rest)
        }
        _ => None,
    }
}

/// What follows `crate::`, or as many `super::` as lead to the root from a module at this depth.
fn after_root(tokens: &[TokenTree], depth: usize) -> Option<&[TokenTree]> {
    after_segment(tokens, "crate").or_else(|| (0..depth).try_fold(tokens, |rest, _| after_segment(rest, "super")))
}

/// Adds the names of the crate's root that the code of a module at this depth uses.
fn add_root_names(mut tokens: &[TokenTree], depth: usize, names: &mut BTreeSet<String>) {
    while let [first, rest @ ..] = tokens {
        match tokens {
            [attribute, keyword, _name, _body, after @ ..]
                if is_word(keyword, "mod") && attribute.to_string().replace(' ', "") == "[cfg(test)]" =>
            {
                tokens = after;
                continue;
            }
            [keyword, _name, body @ TokenTree::Group(_), after @ ..] if is_word(keyword, "mod") => {
                add_root_names(&inside(body), depth + 1, names);
                tokens = after;
                continue;
            }
            _ => {}
        }
        match after_root(tokens, depth) {
            Some([list @ TokenTree::Group(_), ..]) => {
                let list = inside(list);
                let paths = list.split(|token| is_mark(token, ','));
                names.extend(paths.filter_map(|path| path.first()).map(TokenTree::to_string));
            }
            Some([name, ..]) => _ = names.insert(name.to_string()),
            _ => add_root_names(&inside(first), depth, names),
        }
        tokens = rest;
    }
}

/// For each name that a `use` in the root brings in, the first segment of its path: a module, or another crate.
fn imports_of(root: &Source) -> BTreeMap<String, String> {
    let mut imports = BTreeMap::new();
    for statement in root.tokens.split(|token| is_mark(token, ';')) {
        let Some(keyword) = statement.iter().position(|token| is_word(token, "use")) else { continue };
        let path = &statement[keyword + 1..];
        let path = after_segment(path, "crate").unwrap_or(path);
        let [origin, .., last] = path else { continue };
        let items = if let TokenTree::Group(_) = last { inside(last) } else { vec![last.clone()] };
        for item in items.split(|token| is_mark(token, ',')) {
            imports.extend(item.last().map(|name| (name.to_string(), origin.to_string())));
        }
    }
    imports
}

/// Each circle of a crate, as the uses that it is made of.
fn circles(sources: &[Source]) -> Vec<String> {
    let imports = imports_of(sources.iter().find(|source| source.module.is_empty()).expect("a crate has a root"));
    let modules = sources.iter().filter_map(|source| source.module.first()).unique();
    let mut graph = DiGraph::<(), String>::new();
    let root = graph.add_node(());
    let nodes: BTreeMap<&String, NodeIndex> = modules.map(|module| (module, graph.add_node(()))).collect();
    for source in sources {
        let Some(user) = source.module.first() else { continue };
        if source.module.last().is_some_and(|last| last == "tests") {
            continue;
        }
        graph.update_edge(root, nodes[user], format!("the root declares {user}"));
        let mut names = BTreeSet::new();
        add_root_names(&source.tokens, source.module.len(), &mut names);
        for name in names {
            let used = match (nodes.get(&name), imports.get(&name)) {
                (Some(module), _) => Some(module),
                (None, Some(origin)) => nodes.get(origin),
                (None, None) => Some(&root),
            };
            if let Some(&used) = used.filter(|&&used| used != nodes[user]) {
                graph.add_edge(nodes[user], used, format!("{} uses {name}", source.module.join("::")));
            }
        }
    }
    let describe = |members: Vec<NodeIndex>| {
        let uses = graph.raw_edges().iter();
        let within = uses.filter(|edge| members.contains(&edge.source()) && members.contains(&edge.target()));
        within.map(|edge| &edge.weight).sorted().join("\n")
    };
    tarjan_scc(&graph).into_iter().filter(|members| members.len() > 1).map(describe).collect()
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_under(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn sources_under(folder: &Path) -> Vec<Source> {
    let files = files_under(folder.to_path_buf()).into_iter().filter(|file| file.extension() == Some("rs".as_ref()));
    files.map(|file| Source::new(file.strip_prefix(folder).unwrap(), &fs::read_to_string(&file).unwrap())).collect()
}

#[test]
fn no_crate_has_a_circle_of_modules() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folders = fs::read_dir(workspace).unwrap().map(|entry| entry.unwrap().path().join("src"));
    let folders: Vec<_> = folders.filter(|folder| folder.is_dir()).sorted().collect();
    assert!(folders.contains(&workspace.join("cli/src")));
    let mut found = Vec::new();
    for folder in folders {
        for circle in circles(&sources_under(&folder)) {
            found.push(format!("A circle in {}:\n{circle}", folder.display()));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n\n"));
}

#[test]
fn a_circle_is_found_however_its_paths_are_written() {
    for (inner, is_circle) in [
        ("use crate::a::A;", true),
        ("use crate::{b::B, a};", true),
        ("use crate::Renamed;", true),
        ("use super::super::a::A;", true),
        ("mod deeper { use super::super::super::a::A; }", true),
        ("fn f() { println!(\"{}\", crate::a::A); }", true),
        ("use crate::DefinedInTheRoot;", true),
        ("use super::a;", false),
        ("use crate::{Path, b::a};", false),
        ("mod deeper { use super::super::a; }", false),
        ("/// See [crate::a].\npub(crate) struct C;", false),
        ("#[cfg(test)] mod tests { use crate::a::A; }", false),
    ] {
        let files = [
            ("lib.rs", "mod a; mod b; use std::path::Path; pub use a::{A as Renamed}; struct DefinedInTheRoot;"),
            ("a.rs", "use crate::b::B;"),
            ("b/mod.rs", "mod inner;"),
            ("b/inner.rs", inner),
        ];
        let sources = files.map(|(file, text)| Source::new(Path::new(file), text));
        assert_eq!(circles(&sources).len(), usize::from(is_circle), "{inner}");
    }
}
