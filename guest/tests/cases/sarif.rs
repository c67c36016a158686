//! A scanner's report as a review.

use crate::prelude::*;

/// Each edited file with its hunks. Besides them, `was.py` has become `moved.py`.
const EDITED: [(&str, &str); 3] = [
    (
        "a b.rs",
        "@@ -8,3 +10,4 @@ fn a() { 1+1 }\n ten\n-old(kept)\n+eleven(kept)\n twelve\n+thirteen\n@@ -20,2 +30 @@\n-removed\n thirty\n",
    ),
    ("api/b.py", "@@ -1,2 +1 @@\n-import os\n-def helper(): pass\n+eval(new)  # os is gone\n"),
    ("n.ipynb", "@@ -4,0 +5 @@\n+\"print(nmae)\"\n"),
];
const OTHERS: &[&str] = &["old.py", "api/legacy.py", "other/a b.rs"];
const NOTEBOOK: &str = r#"{"cells": [{"cell_type": "markdown", "source": ["Text"]}, {"cell_type": "code", "source": [
"import sys\n",
"x = 1"
]}, {"cell_type": "code", "source": [
"print(nmae)"
]}]}"#;

/// A project with these files besides the changed ones.
fn project(others: &[&str]) -> Story {
    let mut story = Story::opened();
    story.settings().providers[0].format = Some("sarif".into());
    story.world.write("n.ipynb", NOTEBOOK);
    others.iter().for_each(|path| story.world.write(path, "eval(old)"));
    story
}

fn review_in(mut story: Story, ending: Fate, tries: usize) -> Outcome {
    let version = |path: &str, id: &str| {
        Some(Version { path: path.into(), mode: FileMode::Regular, id: id.to_owned(), empty: false })
    };
    let mut files = EDITED.map(|(path, _)| Difference { old: version(path, "1"), new: version(path, "2") }).to_vec();
    files.push(Difference { old: version("was.py", "3"), new: version("moved.py", "3") });
    story.intercept(move |_, action| match action {
        Action::Compare(_) => Some(Reply::Compared(files.clone())),
        Action::Diff(_) => Some(Reply::Diffed(EDITED.map(|(_, hunks)| ContentDiff::Hunks(hunks.into())).into())),
        _ => None,
    });
    story.play(dispatch(Step::Initial, None), vec![ending; tries])
}

fn log(code: i32, run: Value) -> Fate {
    exits(code, &json!({"runs": [run]}).to_string())
}

fn review(code: i32, run: Value) -> Outcome {
    review_in(project(OTHERS), log(code, run), 1)
}

fn findings_in(results: Value) -> Vec<Finding> {
    review(1, json!({"results": results})).findings
}

/// Where the finding for this result is, if there is one.
fn place_of(result: Value) -> Option<String> {
    findings_in(json!([result])).pop().and_then(|finding| finding.file)
}

fn saying(text: &str, uri: &str, line: u32) -> Value {
    with(at(uri, json!({"startLine": line})), json!({"message": {"text": text}}))
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// The reason for the hold, or else the status and the findings.
fn ending_of(outcome: Outcome) -> String {
    match outcome.hold {
        Some(hold) => hold.reason.replace("The reviewer reviewer ", ""),
        None => format!("{:?} {}", outcome.status, listed(&outcome.findings)).trim_end().to_owned(),
    }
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
        ("file://localhost/project/x/../a%20b.rs", Some("a b.rs")),
        ("/container/src/a b.rs", Some("a b.rs")),
        ("file:///C:/work/api/b.py", Some("api/b.py")),
        ("api\\b.py", Some("api/b.py")),
        ("/container/other/a b.rs", None),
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
        story.settings().providers[0].format = Some("sarif".into());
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
    The reviewer reviewer failed (malformed): its standard output must be one SARIF log with `runs` and their `results`.
    The reviewer reviewer failed (malformed): its standard output must be one SARIF log with `runs` and their `results`.
    ");
}

#[test]
fn a_location_is_resolved_through_bases_and_artifacts() {
    let bases = json!({
        "ROOT": {"uri": "file:///project/"},
        "API": {"uri": "api/", "uriBaseId": "ROOT"},
        "OTHER": {"uri": "other", "uriBaseId": "UNDEFINED"},
        "CYCLE": {"uri": "x/", "uriBaseId": "CYCLE"},
    });
    let artifacts = json!([{}, {"location": {"uri": "b.py", "uriBaseId": "API"}}, {"location": {"uri": "old.py"}}]);
    for (location, files) in [
        (json!({"uri": "b.py", "uriBaseId": "API"}), vec![Some("api/b.py")]),
        (json!({"uri": "../a%20b.rs", "uriBaseId": "API"}), vec![Some("a b.rs")]),
        (json!({"uri": "file:///project/a%20b.rs", "uriBaseId": "OTHER"}), vec![Some("a b.rs")]),
        (json!({"uri": "a%20b.rs", "uriBaseId": "OTHER"}), vec![]),
        (json!({"uri": "a%20b.rs", "uriBaseId": "CYCLE"}), vec![Some("a b.rs")]),
        (json!({"index": 1}), vec![Some("api/b.py")]),
        (json!({"index": 2}), vec![]),
        (json!({"index": 3}), vec![None]),
    ] {
        let results = json!([{"locations": [{"physicalLocation": {"artifactLocation": location}}]}]);
        let findings =
            review(1, json!({"originalUriBaseIds": bases, "artifacts": artifacts, "results": results})).findings;
        assert_eq!(findings.iter().map(|finding| finding.file.as_deref()).collect::<Vec<_>>(), files, "{location}");
    }
}

#[test]
fn a_scanner_may_run_in_a_subfolder() {
    assert_eq!(place_of(saying("New.", "b.py", 1)).as_deref(), Some("api/b.py"));
    assert_eq!(place_of(saying("Old.", "b.py", 9)), None);
    assert_eq!(place_of(saying("Old.", "legacy.py", 1)), None);

    let mut story = project(&["web/far.js"]);
    story.settings().providers[0].command = names(&["sh", "-c", "cd web && scan"]);
    assert_eq!(review_in(story, log(1, json!({"results": [saying("Old.", "far.js", 1)]})), 1).status, Status::Approved);
}

#[test]
fn only_its_snippet_shows_that_a_result_is_in_an_untouched_namesake() {
    let counts = |snippet: &str| {
        let result = at("b.py", json!({"startLine": 1, "snippet": {"text": snippet}}));
        review_in(project(&["b.py"]), log(1, json!({"results": [result]})), 1).findings.len()
    };
    assert_eq!(["eval(old)", "eval(new)", "REDACTED", ""].map(counts), [0, 1, 1, 1]);
}

#[test]
fn an_error_that_cannot_be_placed_blocks_and_says_so() {
    for uri in ["nowhere.py", "file:///project/nowhere.py", "../outside.py", "https://example.invalid/x.py"] {
        let outcome = review(0, json!({"results": [with(saying("Bad.", uri, 1), json!({"level": "error"}))]}));
        assert_eq!(outcome.status, Status::ChangesRequested, "{uri}");
        assert!(outcome.findings[0].detail.starts_with("No file with this path was found"), "{uri}");
    }
}

#[test]
fn a_problem_on_an_untouched_line_counts_only_if_the_report_ties_it_to_the_change() {
    let touched = &saying("", "a b.rs", 11)["locations"];
    let flow = json!([{"threadFlows": [{"locations": [{"location": touched[0]}]}]}]);
    for (result, counts) in [
        (saying("Undefined name `os`", "api/b.py", 9), true),
        (saying("undefined: os", "api/b.py", 9), true),
        (saying("'old' is defined but never used.", "a b.rs", 1), true),
        (saying("Redefinition of `f` from line 13", "a b.rs", 20), true),
        (saying("SyntaxError: unexpected end", "a b.rs", 99), true),
        (saying("Module has no attribute \"helper\"", "old.py", 1), true),
        (with(saying("Tainted.", "old.py", 1), json!({"codeFlows": flow})), true),
        (with(saying("Clashes.", "old.py", 1), json!({"relatedLocations": touched})), true),
        (with(saying("Odd.", "old.py", 1), json!({"baselineState": "new"})), true),
        (saying("Undefined name `kept`", "a b.rs", 1), false),
        (saying("Undefined name `sys`", "api/b.py", 9), false),
        (saying("Undefined name `os`", "old.py", 1), false),
        (saying("SyntaxError: unexpected end", "old.py", 1), false),
        (saying("SyntaxError: unexpected end", "moved.py", 1), false),
        (at("moved.py", Value::Null), false),
    ] {
        assert_eq!(place_of(result.clone()).is_some(), counts, "{result}");
    }
}

#[test]
fn a_notebooks_lines_are_those_of_its_code() {
    for (text, line, counts) in [
        ("Undefined name `nmae`", 3, true),
        ("Undefined name `nmae`", 1, true),
        ("In the first line of some cell.", 1, true),
        ("Past the end.", 9, true),
        ("`sys` imported but unused", 1, false),
        ("In a line that only the old cell has.", 2, false),
    ] {
        assert_eq!(place_of(saying(text, "n.ipynb", line)).is_some(), counts, "{text} {line}");
    }
}

#[test]
fn a_result_takes_its_level_and_its_message_from_its_rule() {
    let rule = |id, level| json!({"id": id, "guid": format!("{id}-guid"), "defaultConfiguration": {"level": level}});
    let templates = json!({"messageStrings": {"own": {"text": "{1} before {0} in {{{0}}} {2}"}}});
    let tool = json!({
        "driver": {"rules": [with(rule("A", "error"), templates), rule("B", "error")], "globalMessageStrings": {"shared": {"text": "Shared."}}},
        "extensions": [{"guid": "pack", "rules": [rule("X", "note")]}],
    });
    let overrides = json!([{"descriptor": {"index": 1}, "configuration": {"level": "note"}}]);
    let results = json!([
        {"ruleIndex": 0, "message": {"id": "own", "arguments": ["a", "b"]}},
        {"ruleId": "A/part", "message": {"id": "shared"}},
        {"ruleId": "A", "ruleIndex": -1, "level": "warning", "message": {"text": "Code: {{0}}"}},
        {"rule": {"guid": "A-guid"}, "message": {"text": "Got {0}.", "arguments": ["it"]}},
        {"ruleId": "B", "message": {"text": "Overridden."}},
        {"ruleId": "B", "provenance": {"invocationIndex": 1}, "message": {"text": "Elsewhere."}},
        {"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": {"id": "lost", "arguments": ["a"]}},
        {"rule": {"index": 0, "toolComponent": {"guid": "pack"}}},
        {"ruleId": "X", "message": {"text": "By id."}},
        {"ruleId": "Z", "ruleIndex": 9},
        {"ruleId": "A", "kind": "review"},
    ]);
    let outcome = review(
        1,
        json!({"tool": tool, "invocations": [{"ruleConfigurationOverrides": overrides}], "results": results}),
    );
    assert_snapshot!(listed(&outcome.findings), @r#"
    F-1 active High "A: b before a in {a} {2}"
    F-2 active High "A/part: Shared."
    F-3 active Medium "A: Code: {{0}}"
    F-4 active High "A: Got it."
    F-5 archived Low "B: Overridden."
    F-6 active High "B: Elsewhere."
    F-7 archived Low "X: lost a"
    F-8 archived Low "X"
    F-9 archived Low "X: By id."
    F-10 active Medium "Z"
    F-11 archived Low "A"
    "#);
}

#[test]
fn a_result_that_is_gone_old_or_accepted_is_left_out() {
    for (more, counts) in [
        (json!({"baselineState": "absent"}), false),
        (json!({"baselineState": "unchanged"}), false),
        (json!({"baselineState": "updated"}), true),
        (json!({"kind": "notApplicable"}), false),
        (json!({"suppressions": [{"status": "accepted"}]}), false),
        (json!({"suppressions": [{"status": "underReview"}]}), true),
        (json!({"suppressions": [{"status": "accepted"}, {"status": "rejected"}]}), true),
        (json!({"suppressions": []}), true),
    ] {
        assert_eq!(place_of(with(saying("Odd.", "a b.rs", 11), more.clone())).is_some(), counts, "{more}");
    }
}

#[test]
fn a_notification_is_a_finding_a_failed_scan_or_nothing() {
    let said = |level, text| json!({"level": level, "message": {"text": text}});
    let eslint = |text, uri| with(saying(text, uri, 11), json!({"level": "error", "descriptor": {"id": "ESL0999"}}));
    let told = [
        (1, false, eslint("Parsing error: Unexpected token", "a b.rs"), 1),
        (1, false, eslint("Parsing error: Unexpected token", "old.py"), 1),
        (2, false, eslint("Parsing error: Unexpected token", "old.py"), 2),
        (1, false, eslint("Unused eslint-disable directive.", "a b.rs"), 1),
        (0, true, said("warning", "Syntax error at line b.py:4:\n `)` was unexpected"), 1),
        (0, true, said("warning", "Syntax error at line legacy.py:4:\n `)` was unexpected"), 1),
        (2, true, said("warning", "Syntax error at line legacy.py:4:\n `)` was unexpected"), 2),
        (0, true, said("warning", "Timeout when running r on api/b.py:"), 2),
        (0, true, said("warning", "Timeout when running r on old.py:"), 1),
        (0, true, said("error", "Out of memory."), 2),
        (0, true, with(saying("Rule parse error: no pattern", "old.py", 1), json!({"level": "error"})), 2),
        (0, false, said("warning", "No licence."), 2),
    ]
    .map(|(code, succeeded, notification, tries)| {
        let invocation = json!({"executionSuccessful": succeeded, "toolConfigurationNotifications": [notification]});
        ending_of(review_in(project(OTHERS), log(code, json!({"results": [], "invocations": [invocation]})), tries))
    });
    assert_snapshot!(told.join("\n"), @r#"
    Status::ChangesRequested F-1 active High a b.rs:11 "ESL0999: Parsing error: Unexpected token"
    Status::Approved
    failed (transient): its report says that the scan did not succeed: Parsing error: Unexpected token.
    Status::ChangesRequested F-1 active High a b.rs:11 "ESL0999: Unused eslint-disable directive."
    Status::ChangesRequested F-1 active High api/b.py:4 "Syntax error at line b.py:4: `)` was unexpected"
    Status::Approved
    failed (transient): it exited with code 2: it printed no report.
    failed (transient): its report says that the scan did not succeed: Timeout when running r on api/b.py.
    Status::Approved
    failed (transient): its report says that the scan did not succeed: Out of memory.
    failed (transient): its report says that the scan did not succeed: Rule parse error: no pattern.
    failed (transient): its report says that the scan did not succeed: No licence.
    "#);
}
