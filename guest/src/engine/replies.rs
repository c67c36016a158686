//! Gets a result, or a failure, out of how a run ended.

use super::session::Session;
use super::{context, host, providers};
use crate::agents::Format;
use crate::change::stays_inside;
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::prompt::{Prompt, PromptContext};
use crate::reply::{Answers, Files, ReplyParser, Report, Unusable};
use crate::text::counted;
use crate::wit::{Action, Ending, FileRequest, Reply, Source};

/// What a run gave, or why it gave nothing.
pub type AttemptResult<T> = std::result::Result<T, Failure>;

/// Reads a completed run, given the path and the text of its artifact.
type Parse<T> = fn(&ReplyParser, Option<(&str, &str)>) -> std::result::Result<T, Unusable>;

pub const REVIEW: Parse<Report> = |parser, artifact| {
    let (path, text) = artifact.unzip();
    Ok(Report { byproduct: path.map(str::to_owned), ..parser.review(text)? })
};
pub const CORRECTION: Parse<Answers> = |parser, artifact| parser.correction(artifact.unzip().1);

/// No ending means that the run died and left none.
pub async fn read<T>(
    session: &mut Session,
    launch: &Launch,
    context: &PromptContext,
    ending: Option<&Ending>,
    parse: Parse<T>,
) -> Result<AttemptResult<T>> {
    let Some(ending) = ending else {
        return Ok(Err(Failure::new(Cause::Died, "it died with the process that ran it", session.now())));
    };
    if ending.skipped_lines > 0 {
        let lines = counted(ending.skipped_lines as usize, "line");
        session.news.note(format!("Skipped {lines} of more than 4 MiB in the output of {}.", launch.route.provider));
    }
    let failure = Failure::of(ending, session.now());
    providers::learn(session, launch, failure.as_ref()).await?;
    // A corrector that said it was done before the harness died has made its edits.
    let may_be_done = launch.role.edits() && failure.as_ref().is_some_and(|failure| failure.cause == Cause::Died);
    if !may_be_done && let Some(failure) = failure {
        return Ok(Err(failure));
    }

    let Prompt { text, attachment } = context::prompt(session, launch, context)?;
    let (prompt, assigned) = (text + &attachment.unwrap_or_default(), context.assigned(launch));
    let root = session.settings.workspace.as_ref().map(|workspace| workspace.root.clone());
    let provider = session.settings.providers.named(&launch.route.provider)?;
    // A mask could break a path or a verdict. A command's output is only quoted, so it stays masked.
    let unmasked = if matches!(provider.format, Format::ExitCode) { None } else { ending.unmasked.as_ref() };
    let secrets = session.secrets.with(unmasked.map_or(&[], |unmasked| &unmasked.secrets));
    let as_written = unmasked.map(|unmasked| {
        let diagnostics = ending.diagnostics.clone();
        Ending { reply: unmasked.reply.clone(), unmasked: None, reason: String::new(), diagnostics, ..*ending }
    });
    let mut parser = ReplyParser {
        gate: context.gate,
        step: context.step,
        role: launch.role,
        is_part: launch.part.is_some(),
        block_at: context.block_at,
        provider: &launch.route.provider,
        format: provider.format,
        token: &launch.token,
        prompt: &prompt,
        change: context.diffs.change.as_deref(),
        files: Files::new(
            root.as_deref(),
            &launch.token,
            context.diffs.change.as_deref(),
            provider.format,
            provider.command(),
            &secrets,
        ),
        assigned: &assigned,
        ending: as_written.as_ref().unwrap_or(ending),
    };
    let named = || if launch.role.edits() || root.is_none() { None } else { parser.context_file() };
    let path = launch.artifact.clone().or_else(named).map(|path| path.trim_start_matches("./").to_owned());
    let result = match &path {
        Some(path) => match artifact(session, launch, path).await? {
            Ok(text) => {
                look_up_paths(session, &mut parser, Some(&text)).await;
                parse(&parser, Some((path, &text)))
            }
            Err(unusable) => Err(unusable),
        },
        None => {
            look_up_paths(session, &mut parser, None).await;
            parse(&parser, None)
        }
    };
    let (cause, reason) = match result {
        Ok(result) => return Ok(Ok(result)),
        Err(Unusable::Malformed(reason)) => (Cause::Malformed, reason),
        Err(Unusable::Decision(reason)) => (Cause::Decision, reason),
        Err(Unusable::Failed(reason)) => (Cause::Transient, reason),
    };
    Ok(Err(failure.unwrap_or_else(|| Failure::new(cause, secrets.mask(&reason), session.now()))))
}

/// Tells the parser which file each doubtful path names: the first of its readings that exists.
async fn look_up_paths(session: &mut Session, parser: &mut ReplyParser<'_>, artifact: Option<&str>) {
    for doubtful in parser.doubtful_paths(artifact) {
        for path in parser.files.worth_looking_up(&doubtful) {
            if let Reply::Content(bytes) =
                session.ask(Action::Read(FileRequest { path: path.clone(), source: Source::Disk })).await
            {
                parser.files.add_existing(path, &bytes);
                break;
            }
        }
    }
}

async fn artifact(session: &mut Session, launch: &Launch, path: &str) -> Result<std::result::Result<String, Unusable>> {
    let source = Source::Artifact(launch.token.to_string());
    let reply = if stays_inside(path) {
        session.ask(Action::Read(FileRequest { path: path.to_owned(), source })).await
    } else {
        Reply::Failed("it is outside the project".to_owned())
    };
    let why = match reply {
        Reply::Content(bytes) => {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            if launch.isolated && launch.artifact.is_some() {
                host::write(session, path, session.secrets.mask(&text)).await?;
            }
            return Ok(Ok(text));
        }
        Reply::Failed(reason) => reason,
        _ => "it does not exist".to_owned(),
    };
    Ok(Err(Unusable::Malformed(format!("its artifact {path} cannot be used: {why}"))))
}
