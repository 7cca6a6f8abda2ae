//! Writes the Fortran modules that a source uses, each once and after those that it uses itself.
//!
//! Every source that defines modules gets a folder of its own, so two modules of one name stay apart. A source sees only
//! the folders of the modules that its build would have found.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::driver::{Driver, Job};
use super::source::canonical;
use super::statements::{self, Form, Interface};
use super::{Language, SourceFile, openmp};
use crate::cleanup::TemporaryFolder;
use crate::diagnostic::{Failure, note};

/// Those that come with flang.
const INTRINSIC: [&str; 8] = [
    "iso_c_binding",
    "iso_fortran_env",
    "ieee_arithmetic",
    "ieee_exceptions",
    "ieee_features",
    "omp_lib",
    "omp_lib_kinds",
    "openacc",
];

/// The Fortran sources of a run. All that is known about one is found when it is first needed.
#[derive(Default)]
pub struct Modules {
    units: Vec<Unit>,
    /// For each module, the units whose text seems to define it before it is preprocessed.
    definers: OnceLock<FxHashMap<String, Vec<usize>>>,
}

struct Unit {
    source: SourceFile,
    interface: OnceLock<Interface>,
    /// The units that define the modules that it uses.
    providers: OnceLock<Vec<usize>>,
    written: OnceLock<Result<TemporaryFolder, Failure>>,
}

impl Modules {
    pub fn new(sources: impl IntoIterator<Item = SourceFile>) -> Self {
        let fortran = sources.into_iter().filter(|source| source.language == Language::Fortran);
        let units = fortran.map(|source| Unit {
            source,
            interface: OnceLock::new(),
            providers: OnceLock::new(),
            written: OnceLock::new(),
        });
        Self { units: units.collect(), definers: OnceLock::new() }
    }

    /// The folders with the modules that `source` needs, which this writes if it has not yet.
    pub fn folders_for(&self, source: &SourceFile, driver: &Driver) -> Result<Vec<PathBuf>, Failure> {
        if self.units.len() <= 1 {
            return Ok(Vec::new());
        }
        let Some(user) = self.units.iter().position(|unit| unit.source.path == source.path) else {
            return Ok(Vec::new());
        };
        for provider in self.needed_by(user, driver) {
            let unit = &self.units[provider];
            if let Err(failure) = unit.written.get_or_init(|| self.write(provider, driver)) {
                return Err(failure.clone().about(format!("{} needs a module", source.path.display())));
            }
        }
        Ok(self.written_folders(user, driver))
    }

    fn write(&self, unit: usize, driver: &Driver) -> Result<TemporaryFolder, Failure> {
        let folder = TemporaryFolder::new()?;
        let modules = self.written_folders(unit, driver);
        driver.with_either_macros(&self.units[unit].source, |source| {
            let job = Job {
                last: &["-w", "-fsyntax-only"],
                modules: &modules,
                folder: Some(folder.path()),
                ..Job::new(source)
            };
            match driver.run(job) {
                // Flang may object to a directive only.
                Err(_) if driver.has_conditional_lines(source) => openmp::run_flang_without_directives(driver, job),
                outcome => outcome,
            }
        })?;
        Ok(folder)
    }

    /// Those of the modules that it uses directly come first.
    fn written_folders(&self, user: usize, driver: &Driver) -> Vec<PathBuf> {
        let providers = self.providers(user, driver).iter().copied().chain(self.needed_by(user, driver)).unique();
        providers.filter_map(|unit| Some(self.units[unit].written.get()?.as_ref().ok()?.path().into())).collect()
    }

    /// The units whose modules `user` needs, each after those that it needs itself. Flang will report a cycle.
    fn needed_by(&self, user: usize, driver: &Driver) -> Vec<usize> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::from_iter([user]);
        let mut path = vec![(user, self.providers(user, driver).iter())];
        while let Some((unit, providers)) = path.last_mut() {
            if let Some(&provider) = providers.find(|&&provider| seen.insert(provider)) {
                path.push((provider, self.providers(provider, driver).iter()));
            } else {
                order.push(*unit);
                path.pop();
            }
        }
        order.retain(|&unit| unit != user);
        order
    }

    fn providers(&self, user: usize, driver: &Driver) -> &[usize] {
        self.units[user].providers.get_or_init(|| {
            let used = self.units[user].interface(driver).uses.iter().unique();
            used.filter_map(|name| self.provider(name, user, driver)).unique().collect()
        })
    }

    /// The unit that defines the module which the build of `user` finds by this name.
    fn provider(&self, name: &str, user: usize, driver: &Driver) -> Option<usize> {
        let source = &self.units[user].source;
        let search_path = driver.search(source).for_modules().iter().map(|folder| canonical(folder)).collect_vec();
        let is_compiled = search_path.iter().any(|folder| is_written_by_flang(&folder.join(format!("{name}.mod"))));
        let defines = |&unit: &usize| self.units[unit].interface(driver).defines.iter().any(|defined| defined == name);
        let mut candidates =
            self.definers(driver).get(name).into_iter().flatten().copied().filter(defines).collect_vec();
        if candidates.is_empty() && !is_compiled && !INTRINSIC.contains(&name) {
            // The name may come from a macro or an included file.
            candidates = (0..self.units.len()).filter(defines).collect();
        }
        let file = canonical(&source.path);
        let remoteness = |&unit: &usize| {
            let candidate = &self.units[unit].source;
            let output = canonical(&driver.search(candidate).module_output());
            let place_in_search = search_path.iter().position(|folder| *folder == output).unwrap_or(usize::MAX);
            let shared_folders = canonical(&candidate.path).iter().zip(&file).take_while(|(a, b)| a == b).count();
            (place_in_search, Reverse(shared_folders))
        };
        let nearest = candidates.into_iter().min_set_by_key(remoteness);
        // Of those that write the same file, the last before the user has written what that reads.
        let chosen = *nearest.iter().rfind(|&&unit| unit < user).or(nearest.first())?;
        if is_compiled && remoteness(&chosen).0 == usize::MAX {
            return None;
        }
        let path_of = |unit: usize| &self.units[unit].source.path;
        if let Some(&rival) = nearest.iter().find(|&&unit| path_of(unit) != path_of(chosen)) {
            let [user, chosen, rival] = [user, chosen, rival].map(|unit| path_of(unit).display());
            note(format!("{user}: took the module {name} from {chosen}, though {rival} defines one too"));
        }
        Some(chosen)
    }

    fn definers(&self, driver: &Driver) -> &FxHashMap<String, Vec<usize>> {
        self.definers.get_or_init(|| {
            let mut definers: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (position, unit) in self.units.iter().enumerate() {
                for name in unit.interface_as_written(driver).defines.into_iter().unique() {
                    definers.entry(name).or_default().push(position);
                }
            }
            definers
        })
    }
}

impl Unit {
    fn interface(&self, driver: &Driver) -> &Interface {
        self.interface.get_or_init(|| {
            let as_written = self.interface_as_written(driver);
            if !as_written.is_incomplete {
                return as_written;
            }
            // If this fails, so will the compilation, with the reason.
            let Ok(text) =
                driver.run(Job { last: &["-E", "-Xflang", "-fpreprocess-include-lines"], ..Job::new(&self.source) })
            else {
                return as_written;
            };
            statements::scan(&String::from_utf8_lossy(&text), Form::Free, driver.has_conditional_lines(&self.source))
        })
    }

    fn interface_as_written(&self, driver: &Driver) -> Interface {
        let flags = driver.asked_flags(&self.source);
        let form = driver.form(&self.source);
        let bytes = std::fs::read(&self.source.path).unwrap_or_default();
        let mut interface =
            statements::scan(&String::from_utf8_lossy(&bytes), form, driver.has_conditional_lines(&self.source));
        let macros = flags.iter().filter_map(|flag| flag.value_of("-D")?.to_str()?.split('=').next());
        let macros = macros.map(str::to_lowercase).collect_vec();
        interface.is_incomplete |= interface.defines.iter().chain(&interface.uses).any(|name| macros.contains(name));
        interface
    }
}

fn is_written_by_flang(module_file: &Path) -> bool {
    let bytes = std::fs::read(module_file).unwrap_or_default();
    bytes.strip_prefix(depan_ir::lines::BOM.to_string().as_bytes()).unwrap_or(&bytes).starts_with(b"!mod$")
}
