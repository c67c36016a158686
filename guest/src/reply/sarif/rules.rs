//! The rules of a tool and its extensions, which give a result its level and its message.

use std::collections::BTreeMap;

use crate::text::clip;
use crate::text::json::{Json, Object};

/// What a rule holds is copied for each of its results, so a small report could grow without end.
const ID_CHARS_MAX: usize = 500;
const TEMPLATE_CHARS_MAX: usize = 4000;
const ARGUMENTS_BYTES_MAX: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Error,
    Warning,
    Note,
}

impl Level {
    /// The level that a result, a notification or a configuration states.
    pub fn of(object: &Object) -> Option<Self> {
        match object.text("level").to_ascii_lowercase().as_str() {
            "error" => Some(Self::Error),
            "warning" => Some(Self::Warning),
            "note" | "none" => Some(Self::Note),
            _ => None,
        }
    }
}

/// How a report points to a rule. Any of its parts may be missing.
pub struct Reference {
    id: String,
    index: Option<usize>,
    guid: String,
    extension: Option<usize>,
    component_guid: String,
}

impl Reference {
    pub fn new(reference: &Object) -> Self {
        let component = reference.at("toolComponent");
        Self {
            id: clip(&reference.text("id"), ID_CHARS_MAX),
            index: reference.get("index").read(),
            guid: reference.text("guid").into_owned(),
            extension: component.get("index").read(),
            component_guid: component.text("guid").into_owned(),
        }
    }

    pub fn in_result(result: &Object) -> Self {
        let reference = Self::new(&result.at("rule"));
        let id = result.get("ruleId").text().map_or(reference.id, |id| clip(&id, ID_CHARS_MAX));
        Self { id, index: reference.index.or(result.get("ruleIndex").read()), ..reference }
    }
}

/// The driver is the first component, and the extensions follow it.
const DRIVER: usize = 0;

#[derive(Default)]
pub struct Rules {
    components: Vec<Component>,
    components_by_guid: BTreeMap<String, usize>,
    /// By id or guid, and then by component.
    by_name: BTreeMap<String, BTreeMap<usize, usize>>,
}

struct Component {
    descriptors: Vec<Descriptor>,
    templates: BTreeMap<String, String>,
}

struct Descriptor {
    id: String,
    level: Option<Level>,
    /// By invocation.
    overrides: BTreeMap<usize, Level>,
    templates: BTreeMap<String, String>,
}

impl Rules {
    /// Rules and notifications are described alike, under different keys.
    pub fn new(tool: &Object, descriptors_key: &str, invocations: &[Object], overrides_key: &str) -> Self {
        let mut rules = Self::default();
        for component in [tool.at("driver")].into_iter().chain(tool.objects("extensions")) {
            rules.add_component(&component, descriptors_key);
        }
        for (index, invocation) in invocations.iter().enumerate() {
            for overridden in invocation.objects(overrides_key) {
                if let Some((component, rule)) = rules.position(&Reference::new(&overridden.at("descriptor")))
                    && let Some(level) = Level::of(&overridden.at("configuration"))
                {
                    rules.components[component].descriptors[rule].overrides.insert(index, level);
                }
            }
        }
        rules
    }

    pub fn find(&self, reference: &Reference) -> Rule<'_> {
        let position = self.position(reference);
        let component = &self.components[position.map_or(DRIVER, |(component, _)| component)];
        let descriptor = position.map(|(_, rule)| &component.descriptors[rule]);
        let id = match descriptor {
            Some(descriptor) if reference.id.is_empty() => &descriptor.id,
            _ => &reference.id,
        };
        Rule { id: id.clone(), descriptor, component }
    }

    fn add_component(&mut self, component: &Object, descriptors_key: &str) {
        let place = self.components.len();
        self.components_by_guid.extend(component.get("guid").text().map(|guid| (guid.into_owned(), place)));
        let mut descriptors = Vec::new();
        for descriptor in component.objects(descriptors_key) {
            for name in ["id", "guid"].into_iter().filter_map(|key| descriptor.get(key).text()) {
                self.by_name.entry(name.into_owned()).or_default().entry(place).or_insert(descriptors.len());
            }
            descriptors.push(Descriptor {
                id: clip(&descriptor.text("id"), ID_CHARS_MAX),
                level: Level::of(&descriptor.at("defaultConfiguration")),
                overrides: BTreeMap::new(),
                templates: templates(&descriptor.at("messageStrings")),
            });
        }
        self.components.push(Component { descriptors, templates: templates(&component.at("globalMessageStrings")) });
    }

    /// The index of the rule's component, and the rule's index in that.
    fn position(&self, reference: &Reference) -> Option<(usize, usize)> {
        let component = match reference.extension {
            Some(extension) => extension.saturating_add(1),
            None => self.components_by_guid.get(&reference.component_guid).copied().unwrap_or(DRIVER),
        };
        if let Some(index) = reference.index
            && self.components.get(component).is_some_and(|component| index < component.descriptors.len())
        {
            return Some((component, index));
        }
        // A result's id may be its rule's with one more part, as in `CA5350/md5`.
        let parent_id = reference.id.rsplit_once('/').map(|(parent, _)| parent);
        let mut names = [reference.guid.as_str(), &reference.id].into_iter().chain(parent_id);
        let namesakes = names.find_map(|name| self.by_name.get(name))?;
        // Tools list a rule in an extension and forget to say so in the reference.
        let (component, index) = namesakes.get_key_value(&component).or(namesakes.first_key_value())?;
        Some((*component, *index))
    }
}

fn templates(strings: &Object) -> BTreeMap<String, String> {
    let text = |string: &Json| clip(&string.object().unwrap_or_default().text("text"), TEMPLATE_CHARS_MAX);
    strings.members().iter().map(|(id, string)| (id.as_written(), text(string))).collect()
}

/// A rule as a result names it. The tool need not have described it.
pub struct Rule<'a> {
    pub id: String,
    descriptor: Option<&'a Descriptor>,
    component: &'a Component,
}

impl Rule<'_> {
    pub fn level(&self, invocation: Option<usize>) -> Level {
        let overridden = || self.descriptor?.overrides.get(&invocation?).copied();
        overridden().or_else(|| self.descriptor?.level).unwrap_or(Level::Warning)
    }

    pub fn message(&self, message: &Object) -> String {
        let arguments: Vec<_> = message.get("arguments").items().into_iter().flatten().map(Json::as_written).collect();
        let id = message.text("id");
        let template = || {
            let own = self.descriptor.and_then(|descriptor| descriptor.templates.get(&*id));
            own.or_else(|| self.component.templates.get(&*id))
        };
        match message.get("text").text().or_else(|| message.get("markdown").text()) {
            // Tools that pass no arguments do not double the braces in the code that they quote.
            Some(text) if arguments.is_empty() => text.into_owned(),
            Some(text) => filled(&text, &arguments),
            None if let Some(template) = template() => filled(template, &arguments),
            None => format!("{id} {}", arguments.join(", ")).trim().to_owned(),
        }
    }
}

/// Puts an argument in the place of each `{0}`, and one brace in the place of two.
fn filled(template: &str, arguments: &[String]) -> String {
    let (mut text, mut rest) = (String::new(), template);
    let mut room = ARGUMENTS_BYTES_MAX;
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        text.push_str(&rest[..at]);
        let (digits, after_digits) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        if brace == "{"
            && let Some(after_placeholder) = after_digits.strip_prefix('}')
            && let Some(argument) = digits.parse().ok().and_then(|index: usize| arguments.get(index))
        {
            let argument = &argument[..argument.floor_char_boundary(room)];
            room -= argument.len();
            text.push_str(argument);
            rest = after_placeholder;
        } else {
            text.push_str(brace);
            rest = after.strip_prefix(brace).unwrap_or(after);
        }
    }
    text + rest
}
