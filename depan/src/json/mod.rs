//! The result as data that serializes to the JSON of `depan --json`.
//!
//! ```
//! use depan::json::{Document, Function};
//!
//! let module = depan::ir::parse("
//!     define void @spin(ptr %p) {
//!       br label %loop
//!     loop:
//!       store i8 0, ptr %p
//!       br label %loop
//!     }")?;
//! let (function, options) = (&module.functions[0], depan::Options::default());
//! let analysis = depan::analyse(&module, function, &options);
//!
//! let document = Document::new("spin.ll", &options, [Function::new(&module, function, &analysis)]);
//! let value = serde_json::to_value(&document)?;
//! assert_eq!(value["functions"][0]["dependences"][0]["kind"], "output");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Accesses and dependences are built as they are serialized, so writing millions of them takes little memory.

// The documentation of each type that derives `JsonSchema`, and of its fields, is also the text of the schema.

mod accesses;
mod edges;
mod function;
mod loops;
mod plans;
#[doc(hidden)]
pub mod stream;
mod subject;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use crate::report::Options;

pub use function::Function;

/// The memory dependences of one LLVM module.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "depan")]
pub struct Document<'a> {
    /// The version of this format.
    schema: u32,
    /// The path as given; `-` for standard input.
    input: &'a str,
    /// `nest`: the pairs inside one outermost loop or irreducible cycle were tested. `function`: all pairs were.
    scope: &'static str,
    /// The kinds of run-time check that were taken as true, and the licences that were given.
    assumed: Vec<&'static str>,
    /// Present, and true, if no loop was judged and no callee was looked into.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    graph_only: bool,
    /// The functions that have a body, in text order.
    functions: Vec<Function<'a>>,
}

impl<'a> Document<'a> {
    /// `input` names the module, and `options` are those that `functions` were analysed with.
    pub fn new(input: &'a str, options: &Options, functions: impl IntoIterator<Item = Function<'a>>) -> Self {
        let functions = functions.into_iter().collect();
        let assumed = options.assumptions().collect();
        Self { schema: 1, input, scope: options.scope.name(), assumed, graph_only: options.graph_only, functions }
    }
}

/// The text of the JSON Schema of a [`Document`], in draft 2020-12.
pub fn schema() -> String {
    let schema = SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Document<'_>>();
    serde_json::to_string_pretty(&schema).expect("a schema is JSON already")
}
