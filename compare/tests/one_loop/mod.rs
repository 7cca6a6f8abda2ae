//! Modules with one loop, and what `opt-22` says of them. The tests of the command line use this file too.

use std::io::Write;
use std::process::{Command, Stdio};

/// `a[i] = a[i - 4]`, where `%p` is `&a[i]`.
pub const SHIFT: &str = "%q = getelementptr inbounds i64, ptr %p, i64 -4; %v = load i64, ptr %q; store i64 %v, ptr %p";
/// `a[i % 8] = 0`, which LLVM 22 takes never to repeat.
pub const RING: &str = "%r = trunc i64 %i to i3; %k = zext i3 %r to i64; %q = getelementptr inbounds i8, ptr %a, i64 %k; store i8 0, ptr %q";

/// A module with one loop of `%n` iterations. The instructions of `body` are separated by `;`.
pub fn module_with(body: &str) -> String {
    let body = body.replace("; ", "\n");
    format!(
        "target datalayout = \"e-i64:64\"
         define void @f(ptr %a, ptr %b, i64 %n, i64 %s) {{
         entry:
           %slot = alloca i64
           %runs = icmp sgt i64 %n, 0
           br i1 %runs, label %loop, label %exit
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %p = getelementptr inbounds i64, ptr %a, i64 %i
           {body}
           %next = add nuw nsw i64 %i, 1
           %done = icmp eq i64 %next, %n
           br i1 %done, label %exit, label %loop
         exit:
           ret void
         }}"
    )
}

/// What LLVM's dependence analysis prints for a module.
pub fn printed_by_opt(module: &str) -> String {
    let mut command = Command::new("opt-22");
    command.args(["-disable-output", "-passes=print<da>"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut opt = command.spawn().expect("these tests need opt-22; on Debian, install llvm-22");
    opt.stdin.take().unwrap().write_all(module.as_bytes()).unwrap();
    String::from_utf8(opt.wait_with_output().unwrap().stderr).unwrap()
}
