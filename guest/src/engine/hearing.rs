//! Gets a result, or a failure, out of how a run ended.

use super::session::Session;
use crate::change::stays_inside;
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::output::Format;
use crate::prompt::Brief;
use crate::reply::{Answers, Files, Hearing, Report, Unusable};
use crate::text::counted;
use crate::wit::{Action, Ending, Reply, Source};

/// What a run gave, or why it gave nothing.
pub type Heard<T> = std::result::Result<T, Failure>;

/// Reads a completed run, given the path and the text of its artifact.
type Listener<T> = fn(&Hearing, Option<(&str, &str)>) -> std::result::Result<T, Unusable>;

pub const REVIEW: Listener<Report> = |hearing, artifact| {
    let (path, text) = artifact.unzip();
    Ok(Report { byproduct: path.map(str::to_owned), ..hearing.review(text)? })
};
pub const CORRECTION: Listener<Answers> = |hearing, artifact| hearing.correction(artifact.unzip().1);

impl Session {
    /// No ending means that the run died and left none.
    pub async fn hear<T>(
        &mut self,
        launch: &Launch,
        brief: &Brief,
        ending: Option<&Ending>,
        listen: Listener<T>,
    ) -> Result<Heard<T>> {
        let Some(ending) = ending else {
            return Ok(Err(Failure::new(Cause::Died, "it died with the process that ran it", self.now())));
        };
        if ending.skipped_lines > 0 {
            let lines = counted(ending.skipped_lines as usize, "line");
            self.note(format!("Skipped {lines} of more than 4 MiB in the output of {}.", launch.route.provider));
        }
        let failure = Failure::of(ending, self.now());
        // A corrector that said it was done before the harness died has made its edits.
        let may_be_done = launch.role.edits() && failure.as_ref().is_some_and(|failure| failure.cause == Cause::Died);
        if let Some(failure) = failure.clone().filter(|_| !may_be_done) {
            return Ok(Err(failure));
        }

        let prompt = self.prompt(launch, brief).text;
        let root = self.settings.workspace.as_ref().map(|workspace| workspace.root.clone());
        let provider = self.settings.provider(&launch.route.provider)?;
        // A mask could break a path or a verdict. A command's output is only quoted, so it stays masked.
        let unmasked = ending.unmasked.as_ref().filter(|_| !matches!(provider.format(), Format::ExitCode));
        let secrets = self.secrets.with(unmasked.map_or(&[], |unmasked| &unmasked.secrets));
        let as_written = unmasked.map(|unmasked| {
            let diagnostics = ending.diagnostics.clone();
            Ending { reply: unmasked.reply.clone(), unmasked: None, reason: String::new(), diagnostics, ..*ending }
        });
        let mut hearing = Hearing {
            gate: brief.gate,
            step: brief.step,
            role: launch.role,
            provider: &launch.route.provider,
            format: provider.format(),
            token: &launch.token,
            prompt: &prompt,
            change: brief.change.as_deref(),
            files: Files::new(root.as_deref(), &launch.token, brief.change.as_deref(), &provider, &secrets),
            assigned: &brief.findings,
            ending: as_written.as_ref().unwrap_or(ending),
        };
        let named = || hearing.context_file().filter(|_| !launch.role.edits() && root.is_some());
        let path = launch.artifact.clone().or_else(named).map(|path| path.trim_start_matches("./").to_owned());
        let heard = match &path {
            Some(path) => match self.artifact(launch, path).await? {
                Ok(text) => {
                    self.look_up_paths(&mut hearing, Some(&text)).await;
                    listen(&hearing, Some((path, &text)))
                }
                Err(unusable) => Err(unusable),
            },
            None => {
                self.look_up_paths(&mut hearing, None).await;
                listen(&hearing, None)
            }
        };
        let (cause, reason) = match heard {
            Ok(result) => return Ok(Ok(result)),
            Err(Unusable::Malformed(reason)) => (Cause::Malformed, reason),
            Err(Unusable::Decision(reason)) => (Cause::Decision, reason),
            Err(Unusable::Failed(reason)) => (Cause::Crash, reason),
        };
        Ok(Err(failure.unwrap_or_else(|| Failure::new(cause, secrets.mask(&reason), self.now()))))
    }

    /// Tells the hearing which file each doubtful path names: the first of its readings that exists.
    async fn look_up_paths(&mut self, hearing: &mut Hearing<'_>, artifact: Option<&str>) {
        for doubtful in hearing.doubtful_paths(artifact) {
            for path in hearing.files.worth_looking_up(&doubtful) {
                if let Reply::Content(bytes) = self.ask(Action::Read((path.clone(), Source::Disk))).await {
                    hearing.files.add_existing(path, &bytes);
                    break;
                }
            }
        }
    }

    async fn artifact(&mut self, launch: &Launch, path: &str) -> Result<std::result::Result<String, Unusable>> {
        let source = Source::Artifact(launch.token.clone());
        let reply = if stays_inside(path) {
            self.ask(Action::Read((path.to_owned(), source))).await
        } else {
            Reply::Failed("it is outside the project".to_owned())
        };
        let why = match reply {
            Reply::Content(bytes) => {
                let text = String::from_utf8_lossy(&bytes).into_owned();
                if launch.isolated && launch.artifact.is_some() {
                    self.write(path, self.secrets.mask(&text)).await?;
                }
                return Ok(Ok(text));
            }
            Reply::Failed(reason) => reason,
            _ => "it does not exist".to_owned(),
        };
        Ok(Err(Unusable::Malformed(format!("its artifact {path} cannot be used: {why}"))))
    }
}
