//! The ledger of deferred work and a spec's frontmatter, as people write them.

use review_budget_guest::{ledger, spec};

use crate::prelude::*;

const TYPED: &str = "\u{feff}status: done
### **dw-7:** Typed by hand
- **Origin:** Review-Timeout-Defer # why
- Plan: 'Plan-002' # quoted
- gate: \"qa\" and more
- severity: LOW\t# a tab
- location: a.rs # 3
- reason: n/a

## Notes
status: done
# DW-8
Status: Resolved 2027-01-01
location:
";

fn text(story: &Story) -> String {
    String::from_utf8(story.world.ledger.clone()).unwrap()
}

fn deferred_onto(ledger: &str) -> Story {
    let mut story = Story::on_timeout(OnTimeout::Defer);
    story.world.ledger = ledger.into();
    story.run([TIMES_OUT]);
    story
}

#[test]
fn entries_are_read_as_people_type_them() {
    let entries = ledger::read(TYPED.as_bytes()).unwrap();
    assert_snapshot!(entries.iter().map(|entry| format!("{entry:?}\n")).collect::<String>(), @r#"
    Entry { id: "DW-7", open: true, title: "Typed by hand", detail: "", severity: Some(Severity::Low), location: Some("a.rs # 3"), plan: Some("plan-002"), gate: Some("\"qa\" and more"), origin: "review-timeout-defer", answer: None }
    Entry { id: "DW-8", open: false, title: "", detail: "", severity: None, location: None, plan: None, gate: None, origin: "", answer: None }
    "#);
}

#[test]
fn resolving_changes_the_status_and_no_other_byte() {
    // The next day has begun on this clock.
    let now = Moment { utc_offset_seconds: 16 * 3600, ..NOW };
    let entry = |id: &str| Entry { id: id.to_owned(), ..ledger::read(b"# DW-1\nplan: ours").unwrap().remove(0) };
    let resolve = |text: &str, id| ledger::resolve(text.as_bytes(), &entry(id), now).unwrap();
    for (before, after) in [
        ("\u{feff}# DW-1\n- status: 'open' # soon\n", "\u{feff}# DW-1\n- status: 'done 2027-01-16' # soon\n"),
        ("# DW-2\n# DW-1\nstatus: open # soon\n", "# DW-2\n# DW-1\nstatus: done 2027-01-16 # soon\n"),
        ("# DW-1\r\nprose\r\n\r\n## Next", "# DW-1\r\nprose\r\nstatus: done 2027-01-16\r\n\r\n## Next"),
        ("# DW-1\nstatus: Closed", "# DW-1\nstatus: Closed"),
        ("# DW-1\nstatus: done\n# DW-1\nstatus: open", "# DW-1\nstatus: done\n# DW-1\nstatus: done 2027-01-16"),
    ] {
        assert_eq!(resolve(before, " dw-1").as_deref(), Some(after));
    }
    for id in ["DW-2", "DW-1x", "XX-1"] {
        assert_eq!(resolve("# DW-1", id), None);
    }
    assert_eq!(resolve("# DW-1\nplan: theirs", "DW-1"), None);
}

#[test]
fn only_the_status_is_read_past_an_entrys_first_24_fields() {
    let read = |fields: usize| {
        let text = format!("# DW-1\n{}plan: a\ngate: b\nstatus: done", "note: x\n".repeat(fields));
        let Entry { plan, gate, open, .. } = ledger::read(text.as_bytes()).unwrap().remove(0);
        (plan.is_some(), gate.is_some(), open)
    };
    assert_eq!([read(23), read(40)], [(true, false, false), (false, false, false)]);
}

#[test]
fn a_new_entry_gets_the_next_number_and_the_files_own_line_endings() {
    assert_snapshot!(text(&deferred_onto("")), @r#"
    # Deferred work

    ### DW-1: The review of plan-001 at the code-review gate is still owed

    origin: review-timeout-defer
    location: n/a
    plan: plan-001
    source_spec: plan-001
    gate: code-review
    severity: medium
    attempt: 5f121936bd5eec276ab9a0338a75ed27
    reason: The review gave no result: it failed. The work is kept, and nothing was committed.
    uncommitted: ["code.rs"]
    status: open
    change: 0..1
    "#);
    for (before, joined) in [
        ("# DW-7\n# DW-2\n", "# DW-7\n# DW-2\n\n### DW-8: "),
        ("Notes\r\nmore", "Notes\r\nmore\r\n\r\n### DW-1: "),
        ("# DW-1\n# DW-18446744073709551614\n# DW-18446744073709551615\n", "615\n\n### DW-2: "),
    ] {
        assert!(text(&deferred_onto(before)).contains(joined), "{before}");
    }
}

#[test]
fn a_debt_that_has_an_entry_gets_no_second() {
    let (origin, source) = ("origin: Review-Timeout-Defer # why", "source_spec: plan-001");
    for (fields, entries) in [
        (&[origin, source][..], 1),
        (&[origin, source, "plan: PLAN-001", "gate: code-review", "status: done"], 1),
        (&[origin, source, "status: done"], 2),
        (&[origin, source, "plan: plan-002"], 2),
        (&[origin, source, "gate: qa"], 2),
        (&[origin, "source_spec: other.md"], 2),
        (&["origin: other", source], 2),
    ] {
        let after = ledger::read(&deferred_onto(&format!("# DW-1\n{}", fields.join("\n"))).world.ledger).unwrap();
        assert!(after.len() == entries && after[entries - 1].open, "{fields:?}");
    }
}

#[test]
fn a_second_deferral_lists_what_is_uncommitted_by_then_and_a_review_closes_it() {
    let mut story = Story::on_timeout(OnTimeout::Defer);
    story.world.write("<a #1](b)", "new");
    story.run([TIMES_OUT]);
    story.world.write("later.rs", "new");
    story.resume([TIMES_OUT.after_writing("left.md", "notes")]);
    assert_snapshot!(text(&story).split_once("uncommitted").unwrap().1, @r#"
    : ["\u003ca #1]\u0028b)","code.rs","later.rs","left.md"]
    status: open
    change: 0..1
    "#);
    story.resume([Disappoints]);
    assert_snapshot!(story.told(), @"
    PlanOpened: opened
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed TIMED_OUT: reviewer gave no result (timeout): it failed
    > write deferred-work.md
    initial Deferred DEFERRED!: The reviewer reviewer failed (timeout): it failed.
    = Deferred, code-review 0+0 next initial, launched 1
      A review is still owed; it is DW-1 in deferred-work.md.
    initial Resumed: a person resumed the hold
    initial AttemptStarted: reviewer started as reviewer
    initial AttemptFailed TIMED_OUT: reviewer gave no result (timeout): it failed
    > write deferred-work.md
    initial Deferred DEFERRED!: The reviewer reviewer failed (timeout): it failed.
    = Deferred, code-review 0+0 next initial, launched 1
      A review is still owed; it is DW-1 in deferred-work.md.
    initial Resumed: a person resumed the hold
    initial AttemptStarted: reviewer started as reviewer
    > write deferred-work.md
    initial ReviewResult CHANGES_REQUESTED: rejected, 1 to fix
    correction1 AttemptStarted: corrector started as corrector
    correction1 CorrectionResult READY_FOR_REVIEW: corrected
    review1 AttemptStarted: reviewer started as reviewer
    review1 ReviewResult APPROVED: approved, 1 fixed
    GateEnded APPROVED: the gate is approved
    = Approved, mergeable, code-review 2+1, launched 3
    ");
    assert!(text(&story).contains("\nstatus: done 2027-01-15\n"));
}

#[test]
fn a_recommended_follow_up_is_filed_once_for_an_approval() {
    let in_block = |verdict| Says(answer(r#"{"followup_review_recommended": "TRUE"}"#, verdict));
    let in_routing = |yes| Says(format!("<!-- ROUTING\nverdict: APPROVED\nfollowup_review_recommended: {yes}\n-->"));
    for (fate, in_spec, is_filed) in [
        (in_block("APPROVED"), "no", true),
        (in_routing("True"), "no", true),
        (Succeeds, "true", true),
        (in_routing("false"), "no", false),
        (in_block("REJECTED"), "no", false),
    ] {
        let mut story = Story::new();
        story.settings().spec = Some(SPEC.to_owned());
        story.world.write(SPEC, &format!("---\nfollowup_review_recommended: {in_spec}\n---\n"));
        story.run([fate]);
        assert_eq!(!story.world.ledger.is_empty(), is_filed);
    }
    let mut story = Story::new();
    story.run([in_block("APPROVED")]);
    assert_snapshot!(text(&story), @"
    # Deferred work

    ### DW-1: A follow-up review of plan-001 at the code-review gate is still owed

    origin: review-budget-followup
    location: n/a
    plan: plan-001
    source_spec: plan-001
    gate: code-review
    severity: low
    attempt: 5f121936bd5eec276ab9a0338a75ed27
    reason: The review approved the change and recommended another look.
    status: open
    change: 0..1
    ");

    let done = text(&story).replace("status: open", "status: done");
    let mut again = Story::new();
    again.world.ledger = done.clone().into();
    again.run([in_block("APPROVED")]);
    assert_eq!(text(&again), done);
}

#[test]
fn a_specs_status_is_its_one_top_level_field() {
    for (text, status) in [
        ("\u{feff}---\r\ntitle: a\r\nStatus: 'In Review' # soon\r\n--- \r\nstatus: done", Some("in-review")),
        ("---\nstatus: done\nold:\n  status: draft\n---", Some("done")),
        ("---\nstatus: done\nstatus: done\n---", None),
        ("---\nstatus: done\n", None),
        ("\n---\nstatus: done\n---", None),
    ] {
        assert_eq!(spec::status(text).as_deref(), status, "{text}");
    }
    assert_eq!(spec::moved_forward("---\nstatus: in_review # a\n---").unwrap(), "---\nstatus: done # a\n---");
    assert_eq!(spec::moved_forward("---\nstatus: draft\n---"), None);
}
