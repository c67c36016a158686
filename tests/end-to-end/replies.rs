//! Replies and reports that are easy to misread.

use serde_json::{Value, json};

use crate::support::*;

/// The reviewer first rejects with this findings block, and then approves. The corrector keeps its prompt.
fn rejecting_once(block: &str, correctors_words: &str) -> Project {
    let [reject, complete] = ["REJECTED", "COMPLETE"].map(|verdict| APPROVE.replace("APPROVED", verdict));
    let script = format!(
        "case $REVIEW_BUDGET_STEP in
           initial) cat ../block; {reject};;
           correction1) cat > ../prompt; echo fixed >> app.py; echo '{correctors_words}'; {complete};;
           *) {APPROVE};;
         esac"
    );
    let project = Project::with_script(&script, "text", "");
    project.write("../block", &format!("```pidex-review-outcome-v1\n{block}\n```\n"));
    project
}

fn scanning(run: Value, exit_code: i32) -> Project {
    let project = Project::with_script(&format!("cat ../report; exit {exit_code}"), "sarif", "");
    project.write("../report", &json!({"version": "2.1.0", "runs": [run]}).to_string());
    project
}

fn result_at(artifact: Value, line: u32) -> Value {
    let place = json!({"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}});
    json!({"ruleId": "R1", "message": {"text": "It is unsafe."}, "locations": [place]})
}

fn rule_with_level(level: &str) -> Value {
    json!({"driver": {"name": "scanner", "rules": [{"id": "R1", "defaultConfiguration": {"level": level}}]}})
}

#[test]
fn a_slip_in_the_findings_block_costs_no_retry() {
    for block in [
        "{\"findings\": [{\"title\": \"The sum wraps\", \"detail\": \"Use\n```py\nsum(a)\n```\"}]}",
        r#"{"findings": [{"title": "The sum wraps", "detail": "It matches \d+"},]}"#,
        "{“findings”：[{“title”：“The sum wraps”}]}",
    ] {
        let project = rejecting_once(block, "Fixed.");
        project.run("run").expect(0, "APPROVED");
        assert_eq!(project.script_runs(), ["reviewer", "corrector", "reviewer"], "{block}");
        assert!(project.read("../prompt").contains("The sum wraps"), "{block}");
    }
}

#[test]
fn the_components_stack_outlasts_any_nesting() {
    // The parser takes a lone carriage return for the end of a comment, and so sees brackets in it.
    for start in ["{findings: ", "{findings: // \r"] {
        let project = rejecting_once(&format!("{start}{}\n[]}}", "[".repeat(200_000)), "");
        project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    }
}

#[test]
fn a_verdict_with_its_token_counts_as_inline_code_in_a_sentence() {
    let script = r#"printf '没有问题：`<!-- ROUTING verdict：APPROVED，attempt：%s -->`。\n' "$REVIEW_BUDGET_ATTEMPT""#;
    let project = Project::with_script(script, "text", "");
    project.run("run").expect(0, "APPROVED");
    assert_eq!(project.script_runs(), ["reviewer"]);
}

#[test]
fn a_corrector_that_mends_a_dispute_form_has_disputed_nothing() {
    let block = r#"{"findings": [{"title": "The form is lost", "file": "app.py"}]}"#;
    for (words, disputed) in [("The dispute form is saved now.", false), ("F-1: disputed. It is saved.", true)] {
        let ran = rejecting_once(block, words).run("run").expect(0, "APPROVED");
        assert_eq!(ran.json["findings"][0]["disputed"], disputed, "{words}");
    }
}

#[test]
fn a_findings_path_is_relative_to_the_root() {
    let project = rejecting_once("", "");
    let findings = [project.app.join("app.py").to_str().unwrap(), "b/other.py"].map(|file| json!({"file": file}));
    project.write("../block", &format!("```pidex-review-outcome-v1\n{}\n```\n", json!({"findings": findings})));
    let ran = project.run("run --review-only");
    assert_eq!([ran.text("/findings/0/file"), ran.text("/findings/1/file")], ["app.py", "other.py"]);
}

#[test]
fn a_result_with_no_level_has_its_rules() {
    for (level, code, severity) in [("error", 9, "High"), ("note", 0, "Low")] {
        let run = json!({"tool": rule_with_level(level), "results": [result_at(json!({"uri": "app.py"}), 2)]});
        let ran = scanning(run, 0).run("run --review-only");
        assert_eq!((ran.code, ran.text("/findings/0/severity")), (Some(code), severity));
    }
}

#[test]
fn an_error_blocks_whatever_folder_its_path_starts_from() {
    let bases = json!({"TOP": {}, "SHOP": {"uri": "apps/shop/", "uriBaseId": "TOP"}});
    for (artifact, file) in [
        (json!({"uri": "cart.py", "uriBaseId": "SHOP"}), "apps/shop/cart.py"),
        (json!({"uri": "shop/cart.py"}), "apps/shop/cart.py"),
        (json!({"uri": "nowhere.py"}), "nowhere.py"),
    ] {
        let results = [result_at(artifact, 1)];
        let project =
            scanning(json!({"tool": rule_with_level("error"), "originalUriBaseIds": bases, "results": results}), 1);
        let ran = project.write("apps/shop/cart.py", "new\n").run("run --review-only").expect(9, "CHANGES_REQUESTED");
        assert_eq!(ran.text("/findings/0/file"), file);
    }
}

#[test]
fn a_scan_with_an_error_of_its_own_holds_and_shows_it() {
    let notification = json!({"level": "error", "message": {"text": "app.py was too large to scan"}});
    let invocation = json!({"executionSuccessful": true, "toolExecutionNotifications": [notification]});
    let ran = scanning(json!({"results": [], "invocations": [invocation]}), 0).run("run");
    assert!(ran.expect_hold("PRIMARY_REVIEW_UNAVAILABLE").text("/hold/reason").contains("too large to scan"));
}
