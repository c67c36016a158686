//! Runs the user's verify commands, once for each tree that passes them.

use super::fence::PATHS_MAX;
use super::session::{Flow, Halt, Session};
use crate::history::detail::{Detail, Route, Verification};
use crate::history::row::{Identity, Kind};
use crate::providers::{self, Order};
use crate::reply::{Finding, VERIFY, tool_output};
use crate::text::secrets::Secrets;
use crate::text::sha256;
use crate::wit::{Action, EndingClass, ErrorCode, Format, Gate, OnTimeout, Provider, Role, Severity, Step, Stop};

impl Session {
    /// Returns the digest of the verification that holds for the tree as it is now.
    pub async fn verify(&mut self, identity: &Identity) -> Flow<Option<String>> {
        // The critic is not held to the commands, but a salvage at its gate is.
        let may_salvage = self.settings.gate(identity.gate).on_timeout == Some(OnTimeout::SalvageIfDone);
        if self.settings.verify.is_empty()
            || !identity.step.is_review()
            || (identity.gate == Gate::Critic && !may_salvage)
        {
            return Ok(None);
        }
        let digest = self.verification_digest().await?;
        // A correction may mend what no tree shows, such as an ignored file, so a failure holds for one step.
        let holds =
            |run: &Verification| run.failures.is_empty() || (run.gate, run.step) == (identity.gate, identity.step);
        if self.history.verification(Some(&digest)).is_some_and(holds) {
            return Ok(Some(digest));
        }
        let (started_ms, mut byproducts) = (self.now().unix_ms, Vec::new());
        let (mut failures, has_edited) = self.run_commands(identity, &mut byproducts).await?;
        // A formatter or the user changed files meanwhile, so the result is about another tree.
        if has_edited {
            (failures, _) = self.run_commands(identity, &mut byproducts).await?;
        }
        let verification = Verification {
            gate: identity.gate,
            step: identity.step,
            digest: self.verification_digest().await?,
            failures,
            byproducts,
            elapsed_ms: self.now().unix_ms.saturating_sub(started_ms),
        };
        let digest = verification.digest.clone();
        self.record_plan_row(Kind::Verified, Detail::Verification(verification))?;
        Ok(Some(digest))
    }

    async fn verification_digest(&mut self) -> Flow<String> {
        // With no versions, nothing shows that a tree is the same as before.
        let tree = self.present().await?.map(|snapshot| snapshot.tree).unwrap_or_else(|| self.unguessable());
        Ok(sha256(format!("{tree}\0{}", self.settings.verify.join("\0"))))
    }

    /// Returns the failures, and whether files of the tree changed.
    async fn run_commands(&mut self, identity: &Identity, created: &mut Vec<String>) -> Flow<(Vec<Finding>, bool)> {
        let before = self.present().await?;
        let mut failures = Vec::new();
        for command in self.settings.verify.clone() {
            failures.extend(
                self.run_command(identity, &command, before.as_ref().map(|snapshot| snapshot.tree.as_str())).await?,
            );
        }
        let (Some(before), Some(after)) = (before, self.present().await?) else { return Ok((failures, false)) };
        let Some(since) = self.compare(&before.tree, &after.tree).await? else { return Ok((failures, true)) };
        created.extend(since.files().iter().filter(|file| file.added).take(PATHS_MAX).map(|file| file.path.clone()));
        Ok((failures, since.files().iter().any(|file| !file.added)))
    }

    async fn run_command(&mut self, identity: &Identity, command: &str, tree: Option<&str>) -> Flow<Option<Finding>> {
        let shell = Provider {
            name: VERIFY.to_owned(),
            command: ["sh", "-c", command].map(str::to_owned).into(),
            args: Vec::new(),
            format: Some(Format::ExitCode),
            model: None,
            shell: false,
        };
        let token = self.unguessable();
        let order = Order {
            token: token.clone(),
            role: Role::Verifier,
            route: &Route { provider: VERIFY.to_owned(), model: None },
            place: Some((identity.gate, identity.step)),
            ordinal: 0,
            limits: self.settings.verify_limits(),
            prompt: String::new(),
            attachment: None,
            tree,
        };
        self.prepare(providers::job(&self.settings, &shell, order)).await?;
        if let Err(failure) = self.start(&token, Role::Verifier, None).await {
            return Err(ErrorCode::HostFailed
                .because(format!("a verify command failed to run: {}", failure.reason))
                .into());
        }
        let ending = self.ending_of(&token).await?;
        if self.settings.is_isolated() {
            self.perform(Action::Discard(token)).await?;
        }
        let how = match (ending.class, ending.exit_code) {
            _ if ending.stop == Some(Stop::Aborted) => return Err(Halt::Aborted),
            // Before any correction, a command that does not exist is a mistake of the user's.
            (EndingClass::Configuration, _) if identity.step == Step::Initial => {
                return Err(ErrorCode::ConfigurationInvalid
                    .because(format!("a verify command cannot run: {}", ending.reason))
                    .into());
            }
            (EndingClass::Completed, Some(0)) => return Ok(None),
            (EndingClass::Completed, code) => format!("it exited with code {}", code.unwrap_or(-1)),
            _ => ending.reason.clone(),
        };
        let title = format!("The verify command fails: {}", Secrets::default().mask(command));
        Ok(Some(Finding::new(
            identity.gate,
            VERIFY,
            Severity::High,
            &title,
            &format!("When it ran, {how}.\n{}", tool_output(&ending)),
        )))
    }
}
