//! Symbols as the source spells them.

use cpp_demangle::{DemangleOptions, Symbol};

/// The source's name for a Rust, C++ or Fortran symbol; a C++ name has its parameter types.
pub fn demangled(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new())
}

/// The demangled name, without parameter and return types.
pub fn demangled_path(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new().no_params().no_return_type())
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    if let Some(scopes) = symbol.strip_prefix("_Q") {
        return fortran(scopes);
    }
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => Some(format!("{rust:#}")),
        Err(_) => Symbol::new(symbol).ok()?.demangle_with_options(&options).ok(),
    }
}

/// Flang writes each name in lower case after a capital for its kind: `MgridPsweep` is `grid::sweep`.
fn fortran(scopes: &str) -> Option<String> {
    let names: Vec<_> = scopes.strip_prefix(['M', 'F', 'P'])?.split(['M', 'S', 'F', 'P']).collect();
    let is_plain = names.iter().all(|name| !name.contains(|c: char| c.is_ascii_uppercase()));
    is_plain.then(|| names.join("::").trim_start_matches(':').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_of_each_language_are_demangled() {
        assert_eq!(demangled("_ZN4grid5sweepEPdl").as_deref(), Some("grid::sweep(double*, long)"));
        assert_eq!(demangled_path("_ZN4grid5sweepEPdl").as_deref(), Some("grid::sweep"));
        assert_eq!(demangled("_ZN4grid5sweep17h0123456789abcdefE").as_deref(), Some("grid::sweep"));
        assert_eq!(demangled("_RNvCs1234_4grid5sweep").as_deref(), Some("grid::sweep"));
        assert_eq!(demangled("_QMgridPsweep").as_deref(), Some("grid::sweep"));
    }

    #[test]
    fn other_names_are_left_alone() {
        // A C++ demangler would read `f` as the type `float`.
        for name in ["f", "sweep", "_Z", "_QQmain", "_Reset"] {
            assert_eq!(demangled(name), None, "{name}");
        }
    }
}
