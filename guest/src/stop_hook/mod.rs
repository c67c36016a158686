//! Reviews a change when the agent that a person is talking to wants to stop.

mod commits;
mod memory;
mod reason;

use self::memory::{Conversation, Mark, Memory, Phase};
use crate::names::detached_plan;
use crate::text::clip;
use crate::wit::{
    Correction, Decided, Decision, Move, Outcome, OwnCommit, Responded, Response, Run, Signal, Status, StopReview,
    Stopping, Succession,
};

/// Claude Code submits the news that a background task has ended as if the person had said it.
const TASK_NEWS: &str = "<task-notification>";
const WORDS_CHARS_MAX: usize = 8000;

const WAITS_FOR_TASK: &str = "The review waits for the agent's background task. If that never ends, \
    the review follows your next prompt, or `review-budget run`.";
const WAITS_FOR_OTHER: &str = "Another session is at work in this checkout, so this stop was not reviewed. \
    That session's next stop reviews the whole change, as does `review-budget run`.";
const COMMITS_ELSEWHERE: &str = "The agent made commits that are not checked out now, so they were not reviewed. \
    `git reflog` shows their branch. Switch to it, and type `review-budget run`.";

pub fn on_prompt(prompt: Signal, memory: &[u8]) -> Vec<u8> {
    let mut memory = Memory::read(memory);
    let mut conversation = memory.take(&prompt.conversation);
    conversation.heard_at = Some(prompt.unix_ms);
    if prompt.text.trim_start().starts_with(TASK_NEWS) {
        // The task's work is in the tree already, and it buys no budget.
        if conversation.phase == Phase::Idle {
            conversation.start = memory.last_stop.clone();
        }
        (conversation.phase, conversation.prompt_id) = (Phase::Working, prompt.prompt_id);
    } else {
        let now = Mark::of(&prompt);
        conversation.begin(prompt.prompt_id.clone(), memory.take_abandoned(now.unix_ms).or(Some(now.clone())), &now);
        // After "go on", the prompt before says more, and its work has had no review either.
        let earlier = conversation.words.take().map(|words| clip(&words, WORDS_CHARS_MAX / 2) + "\n\n");
        conversation.words = Some(clip(&(earlier.unwrap_or_default() + &prompt.text), WORDS_CHARS_MAX));
    }
    memory.with(conversation)
}

pub fn before_stop(stop: Stopping, memory: &[u8]) -> Decided {
    let mut memory = Memory::read(memory);
    let mut conversation = memory.take(&stop.signal.conversation);
    let (now, prompt_id) = (Mark::of(&stop.signal), &stop.signal.prompt_id);
    let is_known_prompt = match prompt_id {
        Some(_) => *prompt_id == conversation.prompt_id,
        None => conversation.phase == Phase::Working,
    };
    if !is_known_prompt && !stop.was_sent_back {
        // No prompt was reported, so the work may have begun right after the last stop.
        let start = memory.last_stop.clone().map(|last| Mark { unix_ms: now.unix_ms, ..last });
        conversation.begin(prompt_id.clone(), start, &now);
    }
    conversation.heard_at = Some(now.unix_ms);
    conversation.tasks = stop.tasks.clone();
    conversation.last_stop = Some(now.clone());

    let is_sent_back = conversation.phase == Phase::SentBack;
    let is_answer = is_sent_back && (stop.was_sent_back || conversation.prompt_id != conversation.occasion);
    let is_reviewed = now.fingerprint.is_some() && now.fingerprint == memory.fingerprint;
    let is_unchanged = is_reviewed || conversation.start.as_ref().is_some_and(|start| start.has_files_of(&now));
    let awaits_task = stop.tasks.iter().any(|task| !conversation.lasting_tasks.contains(task));
    let (phase, decision) = if awaits_task {
        let news = if is_unchanged { Decision::Nothing } else { Decision::PutOff(WAITS_FOR_TASK.to_owned()) };
        (if is_sent_back { Phase::SentBack } else { Phase::Working }, news)
    } else if is_unchanged && !is_answer {
        let is_known = memory.last_stop.as_ref().is_some_and(|last| last.own_commit == now.own_commit);
        let has_left_commits = !is_known && !conversation.own_commits(&stop.signal.checkout.moves).is_empty();
        memory.last_stop = Some(now);
        (Phase::Idle, if has_left_commits { Decision::PutOff(COMMITS_ELSEWHERE.to_owned()) } else { Decision::Nothing })
    } else if !is_sent_back && memory.has_another_ahead_of(&conversation, now.unix_ms) {
        (Phase::Owed, Decision::PutOff(WAITS_FOR_OTHER.to_owned()))
    } else {
        (Phase::UnderReview, Decision::Review(review(stop, &conversation, is_answer)))
    };
    Decided { decision, memory: memory.with(Conversation { phase, ..conversation }) }
}

fn review(stop: Stopping, conversation: &Conversation, is_answer: bool) -> StopReview {
    let Signal { checkout, text, .. } = stop.signal;
    let run = Run {
        gates: Vec::new(),
        task: None,
        // An answer reaches the reviewer with the findings.
        last_message: (!is_answer).then(|| clip(&text, WORDS_CHARS_MAX / 2)),
        correction: if is_answer { Correction::Answered(text) } else { Correction::Author },
        succession: if stop.was_sent_back { Succession::Never } else { Succession::OnNewOccasion },
        occasion: conversation.occasion.clone(),
        words: conversation.words.clone(),
        own_commits: conversation.own_commits(&checkout.moves),
        done: false,
        reviewer: None,
        corrector: None,
        commit_fixes: false,
    };
    // An agent that switches branches does not leave its prompt's plan behind.
    let plan = conversation.plan.clone().or_else(|| checkout.branch.is_none().then(|| detached_plan(&checkout.root)));
    StopReview { plan, run }
}

pub fn after_stop(stop: Stopping, outcome: Option<&Outcome>, memory: &[u8]) -> Responded {
    let mut memory = Memory::read(memory);
    let mut conversation = memory.take(&stop.signal.conversation);
    let Some(outcome) = outcome.filter(|outcome| outcome.status != Status::Aborted) else {
        return Responded {
            response: Response::Tell,
            memory: memory.with(Conversation { phase: Phase::Owed, ..conversation }),
        };
    };
    let response = match outcome.status {
        Status::ChangesRequested if outcome.reviewed => Response::SendBack(reason::correction(outcome, &stop.agent)),
        Status::NothingToReview if conversation.own_commits(&stop.signal.checkout.moves).is_empty() => {
            Response::Nothing
        }
        Status::NothingToReview => Response::Warn(COMMITS_ELSEWHERE.to_owned()),
        Status::Approved | Status::ClosedWithTbr | Status::Salvaged if outcome.launched == 0 => Response::Nothing,
        _ => Response::Tell,
    };
    conversation.phase = match (&response, outcome.status) {
        (Response::SendBack(_), _) => Phase::SentBack,
        (_, Status::Stale | Status::Held) => Phase::Owed,
        _ => Phase::Idle,
    };
    conversation.plan = outcome.pipeline_id.as_ref().map(|_| outcome.plan.clone());
    conversation.heard_at = Some(stop.signal.unix_ms);
    // No review has seen a stale tree, so the next prompt's stop must not take it for reviewed.
    if outcome.status != Status::Stale {
        memory.last_stop = Some(Mark::of(&stop.signal));
        memory.fingerprint = stop.signal.checkout.fingerprint;
    }
    Responded { response, memory: memory.with(conversation) }
}

pub fn owed_commits(moves: &[Move], memory: &[u8]) -> Vec<OwnCommit> {
    Memory::read(memory).longest_unreviewed().map(|conversation| conversation.own_commits(moves)).unwrap_or_default()
}

pub fn on_close(conversation: &str, memory: &[u8]) -> Vec<u8> {
    let mut memory = Memory::read(memory);
    let closed = Conversation { heard_at: None, ..memory.take(conversation) };
    memory.with(closed)
}
