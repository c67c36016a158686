//! One run of one tool, with the tables that its results refer to.

use super::locations::{Locations, Place};
use super::notifications::Notification;
use super::problem::Problem;
use super::rules::{Level, Reference, Rules};
use crate::reply::Files;
use crate::text::json::{Json, Object};

pub struct Run<'a> {
    run: Object<'a>,
    invocations: Vec<Object<'a>>,
    files: &'a Files<'a>,
    locations: Locations<'a>,
    rules: Rules,
    notification_rules: Rules,
}

impl<'a> Run<'a> {
    pub fn new(run: Object<'a>, files: &'a Files<'a>) -> Self {
        let invocations: Vec<_> = run.objects("invocations").collect();
        let tool = run.at("tool");
        Self {
            locations: Locations::new(&run, files),
            rules: Rules::new(&tool, "rules", &invocations, "ruleConfigurationOverrides"),
            notification_rules: Rules::new(&tool, "notifications", &invocations, "notificationConfigurationOverrides"),
            run,
            invocations,
            files,
        }
    }

    pub fn results(&self) -> Option<impl Iterator<Item = Json<'a>>> {
        self.run.get("results").items()
    }

    /// `None` if the result reports no problem, or one that is accepted, gone or known to be old.
    pub fn problem(&self, result: &Object) -> Option<Problem> {
        let (kind, baseline) = (result.text("kind"), result.text("baselineState"));
        if matches!(&*kind, "pass" | "notApplicable")
            || matches!(&*baseline, "absent" | "unchanged")
            || is_suppressed(result)
        {
            return None;
        }
        let rule = self.rules.find(&Reference::in_result(result));
        let invocation = result.at("provenance").get("invocationIndex").read();
        let invocation = invocation.or((self.invocations.len() == 1).then_some(0));
        let level = Level::of(result).unwrap_or_else(|| match &*kind {
            "informational" | "open" | "review" => Level::Note,
            _ => rule.level(invocation),
        });
        let mut places = self.places(result.objects("locations"));
        if places.is_empty() {
            places.extend(self.locations.whole_file(&result.at("analysisTarget")));
        }
        let threads = result.objects("codeFlows").flat_map(|flow| flow.objects("threadFlows"));
        let steps = threads.flat_map(|thread| thread.objects("locations")).map(|step| step.at("location"));
        let related = self.places(result.objects("relatedLocations").chain(steps));
        let message = rule.message(&result.at("message"));
        Some(Problem { rule: rule.id, message, level, places, related, is_new: baseline == "new" })
    }

    pub fn notifications(&self) -> impl Iterator<Item = Notification> {
        self.invocations.iter().enumerate().flat_map(move |(index, invocation)| {
            let lists = ["toolExecutionNotifications", "toolConfigurationNotifications"];
            lists.into_iter().flat_map(|list| invocation.objects(list)).map(move |it| self.notification(&it, index))
        })
    }

    pub fn is_unsuccessful(&self) -> bool {
        self.invocations.iter().any(|invocation| invocation.get("executionSuccessful").read() == Some(false))
    }

    pub fn exit_remarks(&self) -> impl Iterator<Item = String> {
        let keys = ["processStartFailureMessage", "exitCodeDescription", "exitSignalName"];
        self.invocations.iter().flat_map(move |it| keys.map(|key| it.get(key).text())).flatten().map(String::from)
    }

    fn notification(&self, notification: &Object, invocation: usize) -> Notification {
        let rule = self.notification_rules.find(&Reference::new(&notification.at("descriptor")));
        let level = Level::of(notification).unwrap_or_else(|| rule.level(Some(invocation)));
        let mut message = rule.message(&notification.at("message"));
        if message.is_empty() {
            message = notification.at("exception").text("message").into_owned();
        }
        let places = self.places(notification.objects("locations"));
        Notification::new(
            Problem { rule: rule.id, message, level, places, related: Vec::new(), is_new: false },
            self.files,
        )
    }

    fn places<'j>(&self, locations: impl Iterator<Item = Object<'j>>) -> Vec<Place> {
        locations.filter_map(|location| self.locations.place(&location)).collect()
    }
}

/// A suppression that is under review or was rejected leaves the result standing.
fn is_suppressed(result: &Object) -> bool {
    let mut suppressions = result.objects("suppressions").peekable();
    suppressions.peek().is_some() && suppressions.all(|it| matches!(&*it.text("status"), "" | "accepted"))
}
