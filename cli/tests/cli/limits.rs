//! A limit that costs something is named, and can be raised.

use serde_json::{Value, json};

use crate::{EXAMPLE, assert_contains, depan, depan_on};

/// `if (n <= 4) for (i = 0; i < n; i++) a[i + 4] = a[i];` with `branches` unrelated tests between the two.
fn guarded_shift(branches: usize) -> String {
    let unrelated: String = (0..branches)
        .map(|k| format!("b{k}:\n %c{k} = call i1 @coin()\n br i1 %c{k}, label %b{}, label %done\n", k + 1))
        .collect();
    format!(
        "declare i1 @coin()
         define void @f(ptr %a, i64 %n) {{
         entry:
           %short = icmp sle i64 %n, 4
           br i1 %short, label %b0, label %done
         {unrelated}
         b{branches}:
           br label %loop
         loop:
           %i = phi i64 [ 0, %b{branches} ], [ %next, %loop ]
           %from = getelementptr inbounds i64, ptr %a, i64 %i
           %to = getelementptr inbounds i64, ptr %from, i64 4
           %x = load i64, ptr %from
           store i64 %x, ptr %to
           %next = add nsw i64 %i, 1
           %more = icmp slt i64 %next, %n
           br i1 %more, label %loop, label %done
         done:
           ret void
         }}"
    )
}

fn function(text: &str, options: &[&str]) -> Value {
    depan_on(text, &[&["-", "--json"], options].concat()).json()["functions"][0].take()
}

#[test]
fn a_guard_too_far_away_is_not_lost_in_silence() {
    let near = function(&guarded_shift(10), &[]);
    assert_eq!((&near["dependences"], &near["limits_reached"]), (&json!([]), &json!([])));

    let text = guarded_shift(300);
    let far = function(&text, &[]);
    assert_eq!(far["dependences"][0]["reason"], "budget");
    assert_eq!(far["limits_reached"], json!(["guard-depth"]));
    assert_contains(&depan_on(&text, &["-"]).text(), &["reached guard-depth", "--raise-limits"]);

    let raised = function(&text, &["--raise-limits", "2"]);
    assert_eq!((&raised["dependences"], &raised["limits_reached"]), (&json!([]), &json!([])));
}

#[test]
fn limits_can_only_be_raised() {
    depan(&[EXAMPLE, "--raise-limits", "0"]).assert_refused(2, &["--raise-limits"]);
    let most = u64::MAX.to_string();
    assert_eq!(depan(&[EXAMPLE, "--json", "--raise-limits", &most]).text(), depan(&[EXAMPLE, "--json"]).text());
}
