//! Ordinary work.

use crate::prelude::*;

fn errand(adjust: impl FnOnce(&mut Errand)) -> Goal {
    let (task, provider) = ("Tidy up.".to_owned(), "Reviewer".to_owned());
    let mut errand = Errand { task, provider, fallback: None, limits: NO_LIMITS, resume: None };
    adjust(&mut errand);
    Goal::Errand(errand)
}

fn with_no_plan() -> Story {
    let mut story = Story::new();
    story.world.plan = "".into();
    story
}

#[test]
fn a_failure_gets_a_retry_or_the_fallback_and_never_both() {
    let told = |fallback: Option<&str>, fate: Fate| {
        let mut story = with_no_plan();
        let outcome =
            story.world.pursue(errand(|it| it.fallback = fallback.map(str::to_owned)), |_| fate.clone()).unwrap();
        let providers: Vec<_> = story.world.attempts.iter().map(|attempt| &*attempt.job.provider).collect();
        let (waited_ms, hold) = (story.world.now.unix_ms - NOW.unix_ms, outcome.hold.unwrap());
        format!("{providers:?} after {waited_ms} ms, {}: {}", hold.kind, hold.reason)
    };
    let results = [
        told(None, exits(3, "Done.")),
        told(None, IsLimited(EndingClass::RateLimit, 900)),
        told(None, Fails(EndingClass::Quota, None)),
        told(Some("PI"), IsLimited(EndingClass::RateLimit, 900)),
        told(Some("pi"), Fails(EndingClass::Quota, None)),
        told(Some("pi"), CannotStart { may_pass: true }),
        told(Some("pi"), Fails(EndingClass::Auth, None)),
    ];
    assert_snapshot!(results.join("\n"), @r#"
    ["reviewer", "reviewer"] after 0 ms, ESSENTIAL_HOLD: The worker reviewer failed (transient): it exited with code 3.
    ["reviewer", "reviewer"] after 900 ms, ESSENTIAL_HOLD: The worker reviewer failed (rate-limit): it failed. Wait for the limit to lift.
    ["reviewer"] after 0 ms, ESSENTIAL_HOLD: The worker reviewer failed (quota): it failed. Add credit or wait for the limit to lift.
    ["reviewer", "pi"] after 0 ms, ESSENTIAL_HOLD: The worker pi failed (rate-limit): it failed. Wait for the limit to lift.
    ["reviewer", "pi"] after 0 ms, ESSENTIAL_HOLD: The worker pi failed (quota): it failed. Add credit or wait for the limit to lift.
    ["reviewer", "pi"] after 0 ms, ESSENTIAL_HOLD: The worker pi failed (launch): it could not start: no process.
    ["reviewer"] after 0 ms, ESSENTIAL_HOLD: The worker reviewer failed (auth): it failed. Log in to it or set its key.
    "#);
}

#[test]
fn an_errand_gives_its_reply_and_records_nothing() {
    let mut story = with_no_plan();
    story.caller = Caller::Child;
    let lingered = Ends(Ending { stop: Some(Stop::Lingered), ..completed("Done.".to_owned(), 143) }.into());
    let outcome = story.play(errand(|_| {}), [CRASHES, lingered]);
    assert_eq!((outcome.reply.as_deref(), outcome.usage.turns, story.world.rows.len()), (Some("Done."), 2, 0));
    assert!(!story.actions().any(|action| matches!(action, Action::Snapshot(_))));
    story.play(errand(|_| {}), [ABORTED]);
    assert_eq!(story.play(errand(|_| {}), [CRASHES, CRASHES]).hold.unwrap().id, None);
    assert_snapshot!(story.told(), @"
    = Open, launched 2
      The worker reviewer failed (transient): it failed.
    = Aborted, launched 1
    Hold ESSENTIAL_HOLD!: The worker reviewer failed (transient): it failed.
    = Held, launched 2
      The worker reviewer failed (transient): it failed.
    ");
    let event = &story.turns.last().unwrap().events[0];
    assert_eq!((&*event.time, event.usage.unwrap().turns), ("2027-01-15T08:00:00.000Z", 2));
}

#[test]
fn a_held_errand_is_resumed_by_a_persons_yes_with_their_answer() {
    let resumed = |confirmed| {
        errand(|it| it.resume = Some(Resume { hold_id: String::new(), confirmed, answer: Some("Gently.".to_owned()) }))
    };
    let mut story = with_no_plan();
    assert!(story.play(errand(|_| {}), [CRASHES, CRASHES]).hold.unwrap().id.is_some());
    assert_eq!(story.refused(resumed(false)), ErrorCode::ResumeInvalid);
    story.play(resumed(true), []);
    assert_eq!(story.job(2).prompt, "Tidy up.\n\nGently.");
    story.caller = Caller::HostAgent;
    assert_eq!(story.refused(resumed(true)), ErrorCode::CallerRefused);
}

#[test]
fn an_errand_that_cannot_work_launches_nothing() {
    let mut story = with_no_plan();
    let mistakes: [fn(&mut Errand); 3] = [
        |it| it.task = " ".to_owned(),
        |it| it.fallback = Some("nobody".to_owned()),
        |it| it.limits.timeout_ms = Some(0),
    ];
    assert_eq!(mistakes.map(|make| story.refused(errand(make))), [ErrorCode::ConfigurationInvalid; 3]);
    assert_eq!([story.refused(run()), Story::new().refused(errand(|_| {}))], [ErrorCode::OutOfOrder; 2]);
    let stranger = Reply::Ended(("stranger".to_owned(), completed("Done.".to_owned(), 0)));
    let is_wait = |action: &Action| matches!(action, Action::Wait(_));
    assert_eq!(story.replying(stranger, is_wait).refused(errand(|_| {})), ErrorCode::OutOfOrder);
    assert_eq!(story.replying(Reply::Interrupted, is_wait).play(errand(|_| {}), []).status, Status::Aborted);
}

#[test]
fn an_isolated_errands_edits_come_back_or_are_kept() {
    let mut story = with_no_plan();
    story.workspace().isolation = Some(Vec::new());
    story.play(errand(|_| {}), [CRASHES, Succeeds.after_writing(CODE, "tidy")]);
    story.play(errand(|_| {}), [Fails(EndingClass::Auth, None).after_writing(CODE, "half")]);
    assert_snapshot!(story.told(), @"
    > discard
    > apply
    > discard
    = Open, launched 2
      The worker reviewer failed (transient): it failed.
    > keep 2..3
    Hold ESSENTIAL_HOLD!: The worker reviewer failed (auth): it failed. Log in to it or set its key.
    = Held, launched 1
      The worker's worktree and diff are kept at /kept, for 30 days.
    ");
    assert_eq!(story.world.files[CODE], "tidy");
}

#[test]
fn a_worker_that_changes_the_configuration_gets_no_fallback() {
    let mut story = with_no_plan();
    story.intercept(|world, action| {
        world.config_version += u32::from(matches!(action, Action::Wait(_)));
        None
    });
    let outcome = story.play(errand(|it| it.fallback = Some("pi".to_owned())), [Fails(EndingClass::Quota, None)]);
    assert_eq!((outcome.launched, outcome.hold.unwrap().paths), (1, names(&["/config"])));
}
