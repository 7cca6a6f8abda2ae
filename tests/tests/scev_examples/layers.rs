//! The modules of the core use each other in one direction only.

use std::fs;
use std::path::{Path, PathBuf};

const ORDER: &str = "sign place limits stats expr integer proof code facts prover lift exits values flags guards \
                     induction address wrapping front symbolic lib";

fn files_of(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_of(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn a_module_names_no_later_one() {
    let position = |module: &str| ORDER.split(' ').position(|listed| listed == module);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scev/src")).unwrap() {
        let path = entry.unwrap().path();
        let own = position(path.file_stem().unwrap().to_str().unwrap()).expect("every module has a place in the order");
        for file in files_of(path) {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for rest in code.flat_map(|line| line.split("crate::").skip(1)) {
                // A name from the crate's root has no position, and would hide its module.
                let used = position(rest.split("::").next().unwrap());
                assert!(used.is_some_and(|used| used <= own), "{} uses crate::{rest}", file.display());
            }
        }
    }
}
