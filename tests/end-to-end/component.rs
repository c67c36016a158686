//! The built component: what it is made of, and that nothing makes it trap.

use std::fs;
use std::path::Path;

use review_budget::wit::*;
use review_budget::{COMPONENT, Plan, Policy};
use sha2::{Digest, Sha256};

use crate::support::*;

const NOW: Moment = Moment { unix_ms: 0, utc_offset_seconds: 0 };

#[test]
fn it_has_no_imports_and_is_under_2_mb() {
    let mut depth = 0;
    let mut exports = 0;
    for payload in wasmparser::Parser::new(0).parse_all(COMPONENT) {
        match payload.unwrap() {
            wasmparser::Payload::Version { .. } => depth += 1,
            wasmparser::Payload::End(_) => depth -= 1,
            wasmparser::Payload::ComponentImportSection(_) => assert!(depth > 1, "the component has an import"),
            wasmparser::Payload::ComponentExportSection(section) if depth == 1 => exports += section.count(),
            _ => {}
        }
    }
    assert!(exports > 0 && COMPONENT.len() < 2_000_000, "{} bytes", COMPONENT.len());
}

#[test]
fn it_was_built_from_the_sources_as_they_are() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut sources: Vec<_> = ["wit", "guest/src", "guest/json", "guest/prompts"]
        .iter()
        .flat_map(|folder| files_in(&root.join(folder)))
        .collect();
    sources.push(root.join("guest/Cargo.toml"));
    let recorded = fs::read_to_string(root.join("host-harness/component/sources.sha256")).unwrap();
    for path in &sources {
        let line =
            format!("{:x}  {}\n", Sha256::digest(fs::read(path).unwrap()), path.strip_prefix(root).unwrap().display());
        assert!(recorded.contains(&line), "{path:?} has changed; run scripts/build-component");
    }
    assert_eq!(recorded.lines().count(), sources.len());
}

fn request(workspace: Option<Workspace>, format: &str) -> Request {
    let setting = |key: &str, value| Setting { key: ["provider", "claude", key].map(str::to_owned).into(), value };
    let configured = vec![
        setting("command", SettingValue::Texts(vec!["agent".into()])),
        setting("format", SettingValue::Text(format.into())),
    ];
    let settings =
        Settings { configured, installed: vec![], spec: None, base: None, selection: None, follows: None, workspace };
    let context = Context { argument: None, running_pi: None, pidex: None };
    Request { settings, caller: Caller::Person, context, branch: None, seed: vec![7; 16], environment: vec![] }
}

#[test]
fn a_call_in_the_wrong_order_gets_a_typed_error_and_changes_nothing() {
    let plan = Policy::new().unwrap().plan("/project", "plan-007").unwrap();
    let (goal, run) = (Goal::Run(Run::default()), request(None, "text"));
    let refused = |error: Option<Error>| assert_eq!(error.map(|error| error.code), Some(ErrorCode::OutOfOrder));
    refused(plan.next(&Reply::Done, NOW).unwrap().err());
    refused(plan.begin(&goal, &run).unwrap().err());
    plan.seal(&Provenance::default()).unwrap().unwrap();
    refused(plan.seal(&Provenance::default()).unwrap().err());
    refused(plan.begin(&goal, &Request { seed: vec![], ..run.clone() }).unwrap().err());
    plan.begin(&goal, &run).unwrap().unwrap();
    refused(plan.begin(&goal, &run).unwrap().err());
    refused(plan.read(b"{}\n").unwrap().err());
    refused(plan.journal(0).unwrap().err());
    refused(plan.next(&Reply::Dead, NOW).unwrap().err());
    assert!(plan.next(&Reply::Done, NOW).unwrap().unwrap().append.is_some());
}

/// Each makes much structure out of few bytes.
const PATTERNS: [(&str, &str); 12] = [
    ("", "\n"),
    ("", "{}\n"),
    ("", "["),
    ("{\"a\":", "["),
    ("{", "\"\":0,"),
    ("{\"type\":\"assistant\",\"message\":{\"content\":[", "{},"),
    ("", "<!-- ROUTING "),
    ("", "<!--ROUTING verdict: x-->\n"),
    ("", "```pidex-review-outcome-v1\n["),
    ("```pidex-review-outcome-v1\n[", "{\"a\":1},"),
    ("", "### DW-1\na:b\n"),
    ("", "diff --git \n@@ +1\n+\u{1f600}\n"),
];

fn hostile(bytes: usize) -> impl Iterator<Item = String> {
    PATTERNS.iter().map(move |(start, unit)| format!("{start}{}0]}}}}\n", unit.repeat(bytes / unit.len())))
}

/// Drives one review in which both the patch and the reply are this text.
fn review_of(plan: &Plan, text: &str, format: &str) {
    let scope = Scope { exclude: vec![], reserved: vec![], archive: vec![], byproducts: vec![] };
    let workspace = Workspace {
        root: "/".into(),
        versioned: true,
        disposable: false,
        scope,
        configuration: Configuration {
            paths: vec![],
            borrowed: None,
            digest: String::new(),
            agreed: false,
            folder: String::new(),
        },
        ledger: "l".into(),
        exchange: "/".into(),
        sandboxes: "/sandboxes".into(),
        isolation: None,
    };
    plan.seal(&Provenance::default()).unwrap().unwrap();
    plan.begin(&Goal::Run(Run { correction: Correction::Author, ..Run::default() }), &request(Some(workspace), format))
        .unwrap()
        .unwrap();
    let (mut reply, mut token) = (Reply::Done, String::new());
    loop {
        reply = match plan
            .next(&reply, Moment { unix_ms: u64::MAX, utc_offset_seconds: i32::MIN })
            .unwrap()
            .unwrap()
            .action
        {
            Action::Finish(_) => return,
            Action::Audit => Reply::Audited(Audit { project_unchanged: true, configuration: vec![], tampered: vec![] }),
            Action::Outlook => {
                let limit = ProviderLimit { key: text.into(), reason: text.into(), until: u64::MAX, is_stated: true };
                Reply::Foreseen(Outlook { limits: vec![limit], funds_usd: Some(f64::NAN), until: Some(u64::MAX) })
            }
            Action::Read(_) => Reply::Content(text.into()),
            Action::Find(_) => Reply::Found(
                [".gitattributes", "REVIEW.md", text]
                    .map(|path| FoundFile { path: path.into(), contents: text.into() })
                    .into(),
            ),
            Action::Log(_) => Reply::Logged(vec![text.to_owned()]),
            Action::Snapshot(_) => {
                Reply::Captured(Snapshot { tree: "t".into(), commit: "c".into(), withheld: vec![], merging: false })
            }
            Action::Branches(_) => {
                Reply::Listed(Branches { refs: vec!["refs/heads/main".into()], remote_default: None })
            }
            Action::Resolve(_) => Reply::Resolved(Revision { commit: "b".into(), full_ref: None }),
            Action::MergeBase(_) => Reply::Located("b".into()),
            Action::Compare(_) => {
                let new = Version { path: "a".into(), mode: FileMode::Regular, id: "1".into(), empty: false };
                Reply::Compared(vec![Difference { old: None, new: Some(new) }])
            }
            Action::Diff(_) => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                let hunk = format!("@@ -0,0 +1,{} @@\n{lines}", text.lines().count());
                Reply::Diffed(vec![ContentDiff::Hunks(hunk.into())])
            }
            Action::Prepare(job) => {
                token = job.token;
                Reply::Done
            }
            Action::Wait(_) => {
                let usage =
                    Usage { turns: u32::MAX, input_tokens: u64::MAX, output_tokens: u64::MAX, cost_usd: f64::NAN };
                let reply = format!("{text}\n<!-- ROUTING\nverdict: REJECTED\n-->");
                let (class, reason, diagnostics) = (EndingClass::Completed, String::new(), String::new());
                let ending = Ending {
                    class,
                    reason,
                    retry: false,
                    reset_at: None,
                    reply,
                    diagnostics,
                    exit_code: Some(0),
                    stop: None,
                    usage,
                    elapsed_ms: u64::MAX,
                    skipped_lines: 0,
                    unmasked: None,
                };
                Reply::Ended(EndedJob { token: token.clone(), ending })
            }
            _ => Reply::Done,
        };
    }
}

fn no_export_traps_on(inputs: impl Iterator<Item = String>) {
    for text in inputs {
        let (policy, bytes) = (Policy::new().unwrap(), text.as_bytes());
        for format in &Policy::new().unwrap().formats().unwrap() {
            let transcript = policy.transcript(format, Limits::default(), false).unwrap();
            [Channel::Stdout, Channel::Stderr]
                .into_iter()
                .for_each(|channel| transcript.feed_all(channel, bytes).unwrap());
            transcript.watch(u64::MAX).unwrap();
            transcript.finish(Exit { code: Some(1), signal: None, stop: None, elapsed_ms: 0 }, NOW).unwrap();
        }
        let plan = policy.plan("/project", "plan-007").unwrap();
        bytes.chunks(1 << 20).for_each(|chunk| drop(plan.read(chunk).unwrap()));
        assert!(plan.seal(&Provenance::default()).unwrap().is_err() || text.trim().is_empty());
        drop(plan);
        policy.survey(bytes).unwrap();
        policy.mask(&text).unwrap();
        drop((
            policy.plan_id(&text).unwrap(),
            policy.branch_plan(&text).unwrap(),
            policy.project_key(&text).unwrap(),
            policy.remote_name(&text).unwrap(),
        ));
        drop((
            policy.read_ledger(bytes).unwrap(),
            policy.read_item(bytes, Some(bytes)).unwrap(),
            policy.registry_root(bytes, "id", "/").unwrap(),
        ));
        ["text", "sarif"]
            .into_iter()
            .for_each(|format| review_of(&policy.plan("/project", "plan-007").unwrap(), &text, format));
    }
}

#[test]
fn no_export_traps_on_hostile_input() {
    no_export_traps_on(hostile(300_000));
}

#[test]
#[ignore = "takes a minute"]
fn no_export_traps_on_hostile_input_at_the_size_limits() {
    // A stream's longest line, and for the two that need most memory, the largest patch.
    no_export_traps_on(hostile(4_000_000).chain(hostile(32_000_000).skip(4).step_by(7)));
}
