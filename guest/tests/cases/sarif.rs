//! A scanner's report as a review.

use crate::prelude::*;

const PATCH: &str = "diff --git a/a b.rs b/a b.rs
--- a/a b.rs
+++ b/a b.rs
@@ -8,4 +10,4 @@ fn a() { 1+1 }
 ten
-old
+eleven
 twelve
+thirteen
@@ -20,2 +30 @@
-removed
 thirty
";

fn review(code: i32, report: &str) -> Outcome {
    let mut story = Story::opened();
    story.settings().providers[0].format = Some(Format::Sarif);
    let files = vec![TouchedFile { path: "a b.rs".to_owned(), added: false }];
    let diff = Reply::Compared(Diff { files, patch: PATCH.to_owned(), withheld: Vec::new() });
    story.replying(diff, |action| matches!(action, Action::Compare(_)));
    story.play(dispatch(Step::Initial, None), [exits(code, report)])
}

fn findings_in(results: Value) -> Vec<Finding> {
    review(1, &json!({"runs": [{"results": results}]}).to_string()).findings
}

fn at(uri: &str, region: Value) -> Value {
    json!({"message": {"text": "Odd."}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}]})
}

#[test]
fn only_results_on_touched_lines_count() {
    let on_line = findings_in((1..40).map(|line| at("a b.rs", json!({"startLine": line}))).collect());
    assert_eq!(on_line.iter().flat_map(|finding| finding.line).collect::<Vec<_>>(), [11, 13, 30]);
    let counts = |region| findings_in(json!([at("a b.rs", region)])).len();
    let spans = [json!({"startLine": 1, "endLine": 11}), json!({"startLine": 14, "endLine": 29}), Value::Null];
    assert_eq!(spans.map(counts), [1, 0, 1]);
}

#[test]
fn a_file_is_known_by_any_spelling_of_its_path() {
    for (uri, file) in [
        ("./a%20b.rs", Some("a b.rs")),
        ("file:///project/a%20b.rs", Some("a b.rs")),
        ("file:/sandboxes/{token}/a b.rs", Some("a b.rs")),
        ("/container/src/a b.rs", Some("/container/src/a b.rs")),
        ("src/[masked]/db.py", Some("src/[masked]/db.py")),
        ("other/a b.rs", None),
    ] {
        assert_eq!(findings_in(json!([at(uri, Value::Null)])).pop().and_then(|it| it.file).as_deref(), file, "{uri}");
    }
}

#[test]
fn levels_decide_what_blocks_and_suppressed_results_are_left_out() {
    let findings = findings_in(json!([
        {"level": "error", "ruleId": "E1", "message": {"text": "Error."}},
        {"level": "note", "message": {"text": "Note."}},
        {"message": {"text": "Not suppressed."}, "suppressions": [{"status": "rejected"}]},
        {"message": {"text": "Suppressed."}, "suppressions": [{}]},
        {"message": {"text": "Passed."}, "kind": "pass"},
    ]));
    assert_snapshot!(listed(&findings), @r#"
    F-1 active High "E1: Error."
    F-2 archived Low "Note."
    F-3 active Medium "Not suppressed."
    "#);
}

#[test]
fn a_scanner_that_did_not_scan_gives_no_review() {
    let told = |code, report: Value| {
        let mut story = Story::new();
        story.settings().providers[0].format = Some(Format::Sarif);
        let outcome = crate::verdicts::first_review(&mut story, exits(code, &report.to_string()));
        outcome.hold.map_or(format!("{:?}", outcome.status), |hold| hold.reason)
    };
    let run = |succeeded| json!({"runs": [{"results": [], "invocations": [{"executionSuccessful": succeeded}]}]});
    let results = [
        told(0, run(true)),
        told(1, json!({"runs": [{"results": [{"level": "note"}]}]})),
        told(1, json!({"runs": [{"results": [{"level": "error"}]}]})),
        told(1, run(true)),
        told(0, run(false)),
        told(0, json!({"runs": []})),
        told(0, json!({"runs": [{}]})),
    ];
    assert_snapshot!(results.join("\n"), @"
    Status::Approved
    Status::Approved
    Status::ChangesRequested
    The reviewer reviewer failed (transient): it exited with code 1: it printed no report.
    The reviewer reviewer failed (transient): its report says that the scan did not succeed.
    The reviewer reviewer failed (malformed): its output is not a SARIF report with results.
    The reviewer reviewer failed (malformed): its output is not a SARIF report with results.
    ");
}
