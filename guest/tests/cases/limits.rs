//! Input at each stated limit is taken, and one byte or item more is refused.

use review_budget_guest::{Plan, Transcript, ledger};

use crate::prelude::*;
use crate::streams::exit;
use crate::verdicts::first_review;

const MIB: usize = 1 << 20;

/// One line of JSON that is this long.
fn padded(start: &str, bytes: usize) -> String {
    format!("{{{start}{}}}", " ".repeat(bytes - start.len() - 2))
}

fn ending(format: Format, text: &str, chunk_bytes: usize) -> Ending {
    let mut transcript = Transcript::new(format, NO_LIMITS, false, Vec::new());
    text.as_bytes().chunks(chunk_bytes).for_each(|chunk| transcript.feed(Channel::Stdout, chunk));
    transcript.finish(exit(0), NOW)
}

#[test]
fn a_history_has_32_mib_in_100_000_rows_of_8_mib() {
    let is_read = |text: &str| Plan::new(String::new(), PLAN.to_owned()).read(text.as_bytes()).is_ok();
    let blank = |bytes| " ".repeat(bytes) + "\n";
    assert_eq!([0, 1].map(|more| is_read(&blank(8 * MIB + more))), [true, false]);
    assert_eq!(["", "\n"].map(|more| is_read(&(blank(MIB - 1).repeat(32) + more))), [true, false]);
    assert_eq!([0, 1].map(|more| is_read(&"{}\n".repeat(100_000 + more))), [true, false]);
}

#[test]
fn no_row_is_written_that_could_not_be_read_back() {
    let mut story = Story::opened();
    let note = || Goal::Note("a".to_owned());
    let opening = story.world.rows[0].clone();
    story.play(note(), []);
    let room = 32 * MIB - story.world.rows.concat().len();
    let is_written = |filler_bytes: usize| {
        let mut story = Story::opened();
        let filler = (" ".repeat(MIB - 1) + "\n").repeat(31) + &" ".repeat(filler_bytes - 31 * MIB);
        story.world.rows = vec![(filler + &opening).into()];
        story.attempt(note(), []).map(drop).map_err(|error| error.code)
    };
    assert_eq!([room, room + 1].map(is_written), [Ok(()), Err(ErrorCode::TooLarge)]);

    let mut story = Story::new();
    story.settings().base = Some("x".repeat(8 * MIB));
    assert_eq!((story.refused(Goal::Open), story.world.rows.len()), (ErrorCode::TooLarge, 0));
}

#[test]
fn a_line_of_a_stream_has_4_mib() {
    for chunk_bytes in [MIB, usize::MAX] {
        for end in ["\n", ""] {
            let skipped = |more| ending(Format::Claude, &(" ".repeat(4 * MIB + more) + end), chunk_bytes).skipped_lines;
            assert_eq!([0, 1].map(skipped), [0, 1]);
        }
    }
    let after_long_line = " ".repeat(5 * MIB) + "{}\n" + &padded(r#""type":"result","result":"Yes.""#, 40);
    assert_eq!(ending(Format::Claude, &after_long_line, MIB).reply, "Yes.");
}

#[test]
fn a_reply_is_its_last_2_mib_unless_that_loses_its_findings() {
    const BLOCK: &str = "`pidex-review";
    let class = |format, text: &str| ending(format, text, MIB).class;
    let dots = |bytes| ".".repeat(bytes);
    assert_eq!(ending(Format::Text, &(dots(5 * MIB) + "end"), MIB).reply, dots(2 * MIB - 3) + "end");
    assert_eq!(
        class(Format::Text, &(BLOCK.to_owned() + &dots(2 * MIB + 1 - BLOCK.len()))),
        EndingClass::IncompleteStream
    );
    assert_eq!(class(Format::Text, &(BLOCK.to_owned() + &dots(5 * MIB))), EndingClass::IncompleteStream);
    assert_eq!(class(Format::Text, &(BLOCK.to_owned() + &dots(2 * MIB) + BLOCK)), EndingClass::Completed);
    assert_eq!(class(Format::ExitCode, &(BLOCK.to_owned() + &dots(2 * MIB))), EndingClass::Completed);
}

#[test]
fn a_sarif_report_has_24_mib() {
    // A run of letters is the quickest text to mask.
    let class = |bytes| ending(Format::Sarif, &"a".repeat(bytes), usize::MAX).class;
    assert_eq!(
        [24 * MIB, 24 * MIB + 1, 48 * MIB + 1].map(class),
        [EndingClass::Completed, EndingClass::InputTooLarge, EndingClass::InputTooLarge]
    );
}

#[test]
fn a_review_has_5000_findings() {
    let in_block = |count| first_review(&mut Story::new(), rejects(vec!["a"; count].into()));
    assert_eq!(in_block(5000).findings.len(), 5000);
    assert!(in_block(5001).hold.unwrap().reason.contains("it has more than 5,000 findings"));
    let in_sarif = |count| {
        let mut story = Story::new();
        story.settings().providers[0].format = Some(Format::Sarif);
        first_review(&mut story, exits(1, &json!({"runs": [{"results": vec![json!({}); count]}]}).to_string()))
            .findings
            .len()
    };
    assert_eq!([5000, 5001].map(in_sarif), [5000, 0]);
}

#[test]
fn a_reviews_findings_have_3_mib_and_a_lanes_512_kib() {
    let finding = |bytes| rejects(json!([{"title": "a", "detail": "x".repeat(bytes)}]));
    let hold = |bytes| first_review(&mut Story::new(), finding(bytes)).hold;
    assert!(hold(3 * MIB - 1000).is_none() && hold(3 * MIB).unwrap().reason.ends_with("5,000 and 3072 KiB."));

    let reported = |bytes| {
        let mut story = Story::new();
        story.use_lanes(&["a"], None);
        story.run([Succeeds, finding(bytes)]);
        let report = story
            .world
            .rows
            .iter()
            .find_map(|row| Some(row.split_once(r#""report":{"#)?.1.split_once(r#","failure""#)?.0.len() + 1));
        report.unwrap()
    };
    let frame_bytes = reported(1) - 1;
    assert_eq!(reported(MIB / 2 - frame_bytes), MIB / 2);
    assert!(reported(MIB / 2 - frame_bytes + 1) < frame_bytes);
}

#[test]
fn a_task_has_1_mib_a_document_16_and_a_patch_32() {
    let refusal = |story: &mut Story, goal| story.attempt(goal, []).err().map(|error| error.code);
    let with_task = |more| {
        refusal(
            &mut Story::opened(),
            dispatch_with(Step::Initial, |dispatch| dispatch.task = Some(" ".repeat(MIB + more))),
        )
    };
    let with_spec = |more| {
        let mut story = Story::new();
        story.settings().spec = Some(SPEC.to_owned());
        refusal(
            story.replying(Reply::Content(vec![b' '; 16 * MIB + more]), |action| matches!(action, Action::Read(_))),
            Goal::Open,
        )
    };
    let with_patch = |more| {
        let diff =
            Reply::Compared(Diff { files: Vec::new(), patch: " ".repeat(32 * MIB + more), withheld: Vec::new() });
        refusal(Story::new().replying(diff, |action| matches!(action, Action::Compare(_))), run())
    };
    assert_eq!(
        [[0, 1].map(with_task), [0, 1].map(with_spec), [0, 1].map(with_patch)],
        [[None, Some(ErrorCode::TooLarge)]; 3]
    );
}

#[test]
fn a_ledger_has_100_000_entries() {
    assert_eq!([0, 1].map(|more| ledger::read("#DW-1\n".repeat(100_000 + more).as_bytes()).is_ok()), [true, false]);
}

#[test]
fn a_hold_lists_2000_paths() {
    let files: Vec<_> = (0..2001).map(|number| TouchedFile { path: number.to_string(), added: false }).collect();
    let mut story = Story::new();
    let diff = Reply::Compared(Diff { files, patch: String::new(), withheld: Vec::new() });
    assert_eq!(
        story
            .replying(diff, |action| matches!(action, Action::Compare(_)))
            .run([BreachesFence])
            .hold
            .unwrap()
            .paths
            .len(),
        2000
    );
}

#[test]
fn output_of_any_length_is_read_in_bounded_memory() {
    let chunk = vec![b'x'; 100_000];
    for (format, channel) in
        [(Format::Text, Channel::Stdout), (Format::Claude, Channel::Stdout), (Format::Text, Channel::Stderr)]
    {
        let mut transcript = Transcript::new(format, NO_LIMITS, false, Vec::new());
        let allocated = allocation_counter::measure(|| (0..400).for_each(|_| transcript.feed(channel, &chunk)));
        assert!(allocated.bytes_max < 16 << 20, "{allocated:?}");
    }
}
