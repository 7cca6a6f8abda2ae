//! A type for each kind of id, so that the id of a loop cannot be taken for that of an access or a check.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(transparent)]
        pub struct $name(u32);

        impl $name {
            /// The id with this number. A number that needs more than 32 bits gives an id that no analysis has.
            pub const fn new(index: usize) -> Self {
                Self(if index > u32::MAX as usize { u32::MAX } else { index as u32 })
            }

            /// Its number, as reports and the JSON have it.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self::new(index)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> usize {
                id.index()
            }
        }

        /// The number alone.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.0, f)
            }
        }

        /// The schema of a plain index. A derived one would promise 32 bits, and repeat the type's documentation.
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                usize::inline_schema()
            }

            fn schema_name() -> Cow<'static, str> {
                usize::schema_name()
            }

            fn schema_id() -> Cow<'static, str> {
                usize::schema_id()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                usize::json_schema(generator)
            }
        }
    )*};
}

ids! {
    /// An access of one [`Analysis`](crate::Analysis), by its position in [`accesses`](crate::Analysis::accesses). Like a
    /// [`CheckId`] and a [`LoopId`](depan_ir::LoopId), it indexes the analysis.
    ///
    /// ```
    /// let module = depan::ir::parse("
    ///     define void @spin(ptr %p) {
    ///       br label %loop
    ///     loop:
    ///       store i8 0, ptr %p
    ///       br label %loop
    ///     }")?;
    /// let analysis = depan::analyse(&module, &module.functions[0], &Default::default());
    /// let edge = analysis.dependences().next().unwrap();
    /// let store = &analysis[edge.source];
    /// assert!(store.writes && !analysis[store.in_loop.unwrap()].parallel);
    /// # Ok::<(), depan::ir::ParseError>(())
    /// ```
    ///
    /// A mix-up does not compile:
    ///
    /// ```compile_fail,E0308
    /// fn sink_loop<'a>(analysis: &'a depan::Analysis, edge: &depan::Dependence) -> &'a depan::Loop {
    ///     &analysis[edge.sink]
    /// }
    /// ```
    AccessId;
    /// A run-time check of one [`Analysis`](crate::Analysis), by its position in [`checks`](crate::Analysis::checks).
    CheckId;
    /// A statement of one [`Schedule`](crate::transform::Schedule).
    StatementId;
    /// A variable of one [`Schedule`](crate::transform::Schedule).
    VariableId;
    /// A tile of one [`Schedule`](crate::transform::Schedule).
    TileId;
    /// A parameter of one [`Nest`](crate::transform::Nest).
    ParameterId;
}
