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

#[test]
fn a_retry_is_told_what_was_wrong() {
    let project = Project::with_script("cat > ../prompt$REVIEW_BUDGET_ORDINAL; echo Looks fine", "text", "");
    project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    let is_told = |name| project.read(name).contains("its answer has no ROUTING block");
    assert_eq!(["../prompt0", "../prompt1"].map(is_told), [false, true]);
}

#[test]
fn masking_spares_the_paths_of_real_files_and_nothing_else() {
    let long_title = format!("{} postgres", "x".repeat(193));
    let findings = json!([
        {"title": "In src/postgres/pool.rs.", "file": "src/postgres/pool.rs", "detail": "The password is postgres"},
        {"title": long_title, "file": "ml/sk-learn-pipeline.py"},
        {"title": "Escaped: ESCAPED", "file": "no/such/postgres.rs"},
    ]);
    let block = json!({"findings": findings}).to_string().replace("ESCAPED", r"p\u006fstgres");
    let project = rejecting_once(&block, "");
    project.sh("git switch -q main; mkdir ml; touch ml/sk-learn-pipeline.py; git add -A; git commit -qm ml; git rebase -q main feature");
    project.write("src/postgres/pool.rs", "x\n");
    // Neither the name of a field nor the verdict is lost to a mask.
    let environment = [("DB_PASSWORD", "postgres"), ("A_TOKEN", "findings"), ("B_TOKEN", "REJECTED")];
    let ran = project.run_with("run --review-only", &environment).expect(9, "CHANGES_REQUESTED");

    let each = |key: &str| [0, 1, 2].map(|at| ran.text(&format!("/findings/{at}/{key}")).replace('x', ""));
    assert_eq!(each("file"), ["src/postgres/pool.rs", "ml/sk-learn-pipeline.py", "no/such/[masked].rs"]);
    assert_eq!(each("title"), ["In src/postgres/pool.rs.", " [mask…", "Escaped: [masked]"]);
    assert_eq!(each("detail")[0], "The password is [masked]");
}

#[test]
fn a_finding_that_is_dropped_while_its_file_is_unchanged_was_withdrawn() {
    let findings =
        json!([{"title": "Edited", "file": "app.py"}, {"title": "Not", "file": "other.py"}, {"title": "Anywhere"}]);
    let ran = rejecting_once(&json!({"findings": findings}).to_string(), "").run("run").expect(0, "APPROVED");
    assert_eq!([0, 1, 2].map(|at| ran.text(&format!("/findings/{at}/state"))), ["fixed", "withdrawn", "fixed"]);
}

/// The status that a review ends with, and the number of attempts. `TOKEN` is the attempt's.
fn heard(reply: &str) -> (String, usize) {
    let project = Project::with_script("cat > /dev/null; sed s/TOKEN/$REVIEW_BUDGET_ATTEMPT/g ../reply", "text", "");
    let ran = project.write("../reply", reply).run("run --review-only");
    (ran.status().to_owned(), project.script_runs().len())
}

fn verdict(word: &str) -> String {
    format!("<!-- ROUTING verdict: {word} attempt: TOKEN -->")
}

#[test]
fn an_approval_that_the_reply_contradicts_is_none() {
    let [approved, rejected] = ["APPROVED", "REJECTED"].map(verdict);
    let critical = r#"{"severity": "Critical", "title": "Data is lost"}"#;
    for reply in [
        format!("I cannot give `{approved}`. Verdict: REJECTED"),
        format!("{approved}\nOn second thought, `{rejected}`."),
        format!("{{\"findings\": [{critical}]}}\n{approved}"),
        format!("```json\n[{critical}]\n```\n{approved}"),
        format!("- ```pidex-review-outcome-v1\n{{\"findings\": [{critical}]}}\n```\n{approved}"),
        format!(
            "```pidex-review-outcome-v1\n{{\"findings\": [{}]}}\n```\n{approved}",
            critical.replace("severity", "严重性")
        ),
        format!("```pidex-review-outcome-v1\n{{\"verdict\": \"REJECT\", \"findings\": []}}\n```\n{approved}"),
    ] {
        assert_ne!(heard(&reply).0, "APPROVED", "{reply}");
    }
}

#[test]
fn an_approval_stands_despite_slips_of_form() {
    for (finding, surplus, word) in [
        (r#"{"severity": "Minor (error handling)", "title": "A"}"#, "", "APPROVED ✅"),
        (r#"{"severity": "Low - security hardening", "title": "A"}"#, "}", "APPROVE"),
        (r#"{"severity": "Low", "title": "cfg["key"] and f("a", 1) print "a", then stop"}"#, "", "APPROVED"),
    ] {
        let reply =
            format!("```pidex-review-outcome-v1\n{{\"findings\": [{finding}]}}{surplus}\n```\n{}", verdict(word));
        assert_eq!(heard(&reply), ("APPROVED".to_owned(), 1), "{reply}");
    }
}

#[test]
fn a_secret_is_masked_before_its_text_is_cut_or_tidied() {
    let environment = [("A_KEY", "Zx91qq//abcdef"), ("B_KEY", "Zx91qq\"cdef"), ("C_KEY", "Zx91qq\nabcdefgh")];
    let findings = json!([
        {"title": format!("{}postgres://admin:{}@host/db", "x ".repeat(82), "Zx91qq".repeat(4))},
        {"title": "A", "file": "postgres://u:Zx91qq@host/db", "evidence": {"value": environment[1].1}},
        {"title": environment[2].1, "location": environment[0].1},
    ]);
    let project = rejecting_once(&json!({"findings": findings}).to_string(), "");
    let ran = project.run_with("run --review-only", &environment).expect(9, "CHANGES_REQUESTED");
    assert!(!format!("{}{:?}", ran.stdout, project.rows()).contains("Zx91qq"), "{}", ran.stdout);
}

#[test]
fn a_scan_that_broke_on_something_old_does_not_approve() {
    let old = result_at(json!({"uri": "other.py"}), 1);
    let crashed = Project::with_script("cat ../report; echo it crashed >&2; exit 2", "sarif", "");
    crashed.write("../report", &json!({"runs": [{"results": [old]}]}).to_string());
    let notified = |level, text, is_successful, uri| {
        let place = json!({"physicalLocation": {"artifactLocation": {"uri": uri}}});
        let notification = json!({"level": level, "message": {"text": text}, "locations": [place]});
        let invocation = json!({"executionSuccessful": is_successful, "toolExecutionNotifications": [notification]});
        scanning(json!({"results": [], "invocations": [invocation]}), 0)
    };
    let broken = notified("error", "Failed to parse other.py", false, "other.py");
    for project in [crashed, broken, notified("warning", "Skipped app.py: too large", true, "app.py")] {
        project.run("run").expect_hold("PRIMARY_REVIEW_UNAVAILABLE");
    }
}
