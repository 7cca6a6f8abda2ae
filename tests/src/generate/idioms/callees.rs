//! The functions with a body that programs call, for `count` elements:
//!
//! - `fill ( to , value , count )` sets `to[j] = value`.
//! - `accrue ( to , from , count )` does `to[j] += from[j]`.

use crate::generate::builder::Ty;

/// Its definition, for elements of this type.
pub(super) fn definition(name: &str, element: Ty) -> String {
    let (source, value) = match name {
        "fill" => (format!("{element} %value"), String::new()),
        _ => (
            "ptr %from".into(),
            format!(
                "%place = getelementptr inbounds {element}, ptr %from, i64 %j
  %term = load {element}, ptr %place, align 1
  %old = load {element}, ptr %element, align 1
  %value = add {element} %old, %term"
            ),
        ),
    };
    format!(
        "define void @{name}(ptr %to, {source}, i64 %count) {{
entry:
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %loop, label %done
loop:
  %j = phi i64 [ 0, %entry ], [ %next, %loop ]
  %element = getelementptr inbounds {element}, ptr %to, i64 %j
  {value}
  store {element} %value, ptr %element, align 1
  %next = add nuw nsw i64 %j, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}}"
    )
}
