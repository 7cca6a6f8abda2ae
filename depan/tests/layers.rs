//! The modules of this crate use each other in one direction only.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The modules of the crate's root. Each may use only those before it.
const LAYERS: [&str; 15] = [
    "demangle",
    "forks",
    "limits",
    "report",
    "alias",
    "access",
    "pairs",
    "checks",
    "dependence",
    "loops",
    "transform",
    "calls",
    "fatal_paths",
    "json",
    "analyser",
];

/// The path of a module or an item from the crate's root, such as `["loops", "plans", "focus"]`.
type ItemPath = Vec<String>;

struct Module {
    path: ItemPath,
    /// Its text without comments and tests.
    code: String,
}

/// One module names something of another. Both are cut to the two children of the innermost folder that holds both.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    user: ItemPath,
    used: ItemPath,
}

fn read_modules(folder: &Path, folder_path: &[String], modules: &mut Vec<Module>) {
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let path = match name {
            "tests" => continue,
            "lib" | "mod" => folder_path.to_vec(),
            _ => [folder_path, &[name.to_owned()]].concat(),
        };
        if file.is_dir() {
            read_modules(&file, &path, modules);
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let before_tests = text.lines().take_while(|line| *line != "mod tests {");
        let code: Vec<&str> = before_tests.filter(|line| !line.trim_start().starts_with("//")).collect();
        modules.push(Module { path, code: code.join("\n") });
    }
}

/// The paths that `text` starts with: one for `a::b`, and two for `a::{b, c}`.
fn leading_paths(text: &str) -> Vec<ItemPath> {
    let is_in_path = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == ':';
    let (stem, rest) = text.split_at(text.find(|letter| !is_in_path(letter)).unwrap_or(text.len()));
    let segments = |path: String| path.split("::").map(str::to_owned).collect();
    match rest.strip_prefix('{') {
        Some(list) => {
            let members = list[..list.find('}').unwrap()].split(',').map(str::trim).filter(|name| !name.is_empty());
            members.map(|member| segments(format!("{stem}{member}"))).collect()
        }
        None => vec![segments(stem.to_owned())],
    }
}

/// All that a module names through `crate::` or `super::`.
fn named_items(module: &Module) -> Vec<ItemPath> {
    let mut items: Vec<ItemPath> = module.code.split("crate::").skip(1).flat_map(leading_paths).collect();
    for relative in module.code.split("super::").skip(1).flat_map(leading_paths) {
        items.push([&module.path[..module.path.len() - 1], &relative].concat());
    }
    items
}

fn uses() -> BTreeSet<Use> {
    let mut modules = Vec::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut modules);
    let mut uses = BTreeSet::new();
    for module in &modules {
        for item in named_items(module) {
            let shared = module.path.iter().zip(&item).take_while(|(a, b)| a == b).count();
            if shared == module.path.len() {
                continue;
            }
            let used: ItemPath = item.iter().take(shared + 1).cloned().collect();
            // A folder's `mod.rs` stands above its modules. A name from there is a circle, or hides where it is from.
            assert!(
                used.len() > shared && modules.iter().any(|other| other.path == used),
                "{} names {}, which is in a module around it",
                module.path.join("::"),
                item.join("::"),
            );
            uses.insert(Use { user: module.path[..=shared].to_vec(), used });
        }
    }
    uses
}

#[test]
fn a_layer_names_no_later_one() {
    let position = |name: &str| {
        LAYERS.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} has no place in the order"))
    };
    let mut compared = 0;
    for Use { user, used } in uses().iter().filter(|link| link.user.len() == 1) {
        assert!(position(&used[0]) < position(&user[0]), "{} uses {}", user[0], used[0]);
        compared += 1;
    }
    assert!(compared > LAYERS.len());
}

#[test]
fn the_modules_of_a_folder_form_no_circle() {
    let mut uses = uses();
    assert!(uses.iter().any(|link| link.user.len() > 1));
    // A use is on no circle if it leads to a module that uses nothing, or comes from one that nothing uses.
    loop {
        let users: BTreeSet<ItemPath> = uses.iter().map(|link| link.user.clone()).collect();
        let used: BTreeSet<ItemPath> = uses.iter().map(|link| link.used.clone()).collect();
        let before = uses.len();
        uses.retain(|link| users.contains(&link.used) && used.contains(&link.user));
        if uses.len() == before {
            break;
        }
    }
    assert!(uses.is_empty(), "these form a circle: {uses:?}");
}
