//! What the calls of LLVM's OpenMP library show of the code that makes them.

/// The starts of the names of the functions that do the same whichever team calls them.
const INDIFFERENT_TO_TEAM: [&str; 12] = [
    "__kmpc_global_thread_num",
    "__kmpc_fork_",
    "__kmpc_push_",
    "__kmpc_serialized_parallel",
    "__kmpc_end_",
    "__kmpc_critical",
    "__kmpc_flush",
    "__kmpc_atomic",
    "__kmpc_threadprivate_",
    "__kmpc_alloc",
    "__kmpc_aligned_alloc",
    "__kmpc_free",
];

/// Whether a function of this name is one by which code shares work with, or waits for, the team of threads that runs it. Such
/// calls come from directives like `omp for` and `omp barrier`.
pub fn acts_on_callers_team(callee: &str) -> bool {
    callee.starts_with("__kmpc_") && !INDIFFERENT_TO_TEAM.iter().any(|start| callee.starts_with(start))
}
