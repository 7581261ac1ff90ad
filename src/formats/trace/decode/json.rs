//! Decodes a line of JSON, whose fields are either its top-level members or located by the pointers of `[log] fields`.

use std::borrow::Cow;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::columns::Target;
use crate::base::error::{Error, Result};
use crate::base::json_file::cause_of;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Key, Kind, Raw, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling;

pub fn record<'a>(line: Line, text: &'a str) -> Result<Record<'a>> {
    let mut record = Record::default();
    members_of_line(line, text, |name, json| match usual_key(&name) {
        Some(key) => record.set(line, key, Raw::Json(json.into())),
        None => {
            record.add(name, Raw::Json(json.into()), Kind::TopLevel);
            Ok(())
        }
    })?;
    Ok(record)
}

/// The event key of a JSON member. Many logs have an `action` of their own, so that is a key only where `[log] fields`
/// says so.
#[inline]
pub fn usual_key(name: &str) -> Option<Key> {
    Key::named(name).filter(|key| *key != Key::Action)
}

/// Calls `each` with the name and the JSON of every member of the object that `text` must be.
#[inline]
fn members_of_line<'a>(line: Line, text: &'a str, each: impl FnMut(Cow<'a, str>, &'a str) -> Result<()>) -> Result<()> {
    if !text.trim_start().starts_with('{') {
        let error = line.error(1, "expected an event: a JSON object on one line");
        return Err(error.help("a config's `[log]` table reads logs of other shapes"));
    }
    visit(text, each).unwrap_or_else(|cause| Err(invalid(line, text, &cause)))
}

#[cold]
fn invalid(line: Line, text: &str, cause: &serde_json::Error) -> Error {
    // An item of an array may have several lines.
    let before: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
    line.error(before + cause.column(), format!("this is not valid JSON: {}", cause_of(cause)))
}

/// The names and the JSON of an object's members. Unlike a map, this keeps a name that comes twice.
pub fn members(object: &str) -> serde_json::Result<Members<'_>> {
    let mut members = Vec::new();
    let gather = |name, json| {
        members.push((name, json));
        Ok(())
    };
    visit(object, gather).map(|_| members)
}

/// The outer error is the text's, and the inner one is the first that `each` gave.
#[inline]
fn visit<'a>(object: &'a str, each: impl FnMut(Cow<'a, str>, &'a str) -> Result<()>) -> serde_json::Result<Result<()>> {
    let mut deserializer = serde_json::Deserializer::from_str(object);
    let taken = deserializer.deserialize_map(MemberVisitor(each))?;
    deserializer.end().map(|()| taken)
}

struct MemberVisitor<F>(F);

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, F: FnMut(Cow<'a, str>, &'a str) -> Result<()>> Visitor<'a> for MemberVisitor<F> {
    type Value = Result<()>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut taken = Ok(());
        while let Some((Name(name), json)) = map.next_entry::<Name, &RawValue>()? {
            if taken.is_ok() {
                taken = self.0(name, json.get());
            }
        }
        Ok(taken)
    }
}

/// A node in the tree of all the pointers. It holds a field, or lies on the way to one.
#[derive(Default)]
pub struct Node {
    name: String,
    pointer: String,
    targets: Vec<Target>,
    below: Vec<Node>,
}

impl Node {
    /// The root, which stands for the whole line.
    pub fn top(settings: &LogSettings) -> Node {
        let mut top = Node::default();
        for (field, place) in &settings.fields {
            let names = match place.strip_prefix('/') {
                Some(pointer) => pointer.split('/').map(|name| name.replace("~1", "/").replace("~0", "~")).collect(),
                None => vec![place.clone()],
            };
            names.into_iter().fold(&mut top, Node::child).targets.push(Target::of_field(field));
        }
        // Mapping one argument leaves the others in `args`.
        if let Some(args) = top.below.iter_mut().find(|place| place.name == "args" && place.targets.is_empty())
            && settings.place_of(Key::Args).is_none()
        {
            args.targets.push(Target::Key(Key::Args));
        }
        top
    }

    fn child(&mut self, name: String) -> &mut Node {
        let position = self.below.iter().position(|place| place.name == name).unwrap_or(self.below.len());
        if position == self.below.len() {
            self.below.push(Node { pointer: self.pointer_to(&name), name, ..Node::default() });
        }
        &mut self.below[position]
    }

    fn pointer_to(&self, name: &str) -> String {
        format!("{}/{}", self.pointer, name.replace('~', "~0").replace('/', "~1"))
    }

    /// The position in `below` of the node for the member `name`.
    fn find(&self, name: &str) -> Option<usize> {
        let exact = self.below.iter().position(|place| place.name == name);
        exact.or_else(|| self.below.iter().position(|place| place.name.eq_ignore_ascii_case(name)))
    }
}

/// A key that `[log] fields` does not map is read from its usual member, unless that holds another field.
pub fn mapped_record<'a>(line: Line, text: &'a str, top: &Node, settings: &LogSettings) -> Result<Record<'a>> {
    let mut members = Vec::new();
    members_of_line(line, text, |name, json| {
        members.push((name, json));
        Ok(())
    })?;
    let mut builder = RecordBuilder { line, settings, record: Record::default() };
    builder.take_members(top, members)?;
    Ok(builder.record)
}

type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

struct RecordBuilder<'d, 'a> {
    line: Line<'d>,
    settings: &'d LogSettings,
    record: Record<'a>,
}

impl<'a> RecordBuilder<'_, 'a> {
    fn take_members(&mut self, place: &Node, members: Members<'a>) -> Result<()> {
        self.refuse_misspelt_place(place, &members)?;
        for (name, json) in members {
            match place.find(&name) {
                Some(position) => self.take(&place.below[position], json)?,
                None => self.take_unmapped(place, name, Raw::Json(json.into()))?,
            }
        }
        Ok(())
    }

    fn take(&mut self, place: &Node, json: &'a str) -> Result<()> {
        let written = Raw::Json(json.into());
        for target in &place.targets {
            let value = match target {
                // Its members are taken one by one, as some of them are other fields.
                Target::Key(Key::Args) if !place.below.is_empty() && json.starts_with('{') => continue,
                Target::Key(_) if !written.is_blank() => Raw::Text(written.clone().into_text()),
                _ => written.clone(),
            };
            target.fill(&mut self.record, self.line, &place.name, value)?;
        }
        if !place.below.is_empty() {
            match members_or_items(json) {
                Some(members) => self.take_members(place, members)?,
                None if place.targets.is_empty() => {
                    self.record.add(place.pointer.clone().into(), written, Kind::Nested)
                }
                None => {}
            }
        }
        Ok(())
    }

    fn take_unmapped(&mut self, above: &Node, name: Cow<'a, str>, value: Raw<'a>) -> Result<()> {
        let is_as_usual = |key: &Key| self.settings.place_of(*key).is_none() && !self.settings.lists_as_unused(&name);
        if above.targets.contains(&Target::Key(Key::Args)) {
            self.record.add(name, value, Kind::InArgs);
        } else if !above.pointer.is_empty() {
            self.record.add(above.pointer_to(&name).into(), value, Kind::Nested);
        } else if let Some(key) = usual_key(&name).filter(is_as_usual) {
            self.record.set(self.line, key, value)?;
        } else {
            self.record.add(name, value, Kind::TopLevel);
        }
        Ok(())
    }

    /// Fails if a pointer nearly names a member. A field that is never found is never checked, so the typo would let
    /// any value pass.
    fn refuse_misspelt_place(&self, above: &Node, members: &Members) -> Result<()> {
        let names = || members.iter().map(|(name, _)| &**name);
        let is_free = |name: &&str| above.find(name).is_none() && Key::named(name).is_none();
        for wanted in above.below.iter().filter(|place| !names().any(|name| name.eq_ignore_ascii_case(&place.name))) {
            // Most lines lack some field, so what is cheap to rule out goes first.
            let mut alike = names().filter(|name| name.len().abs_diff(wanted.name.len()) <= 1).filter(is_free);
            if let Some(name) =
                alike.find(|name| spelling::is_typo(name, &wanted.name) && !self.settings.is_unused(name))
            {
                let message = format!("the config's `[log]` table names `{}`, which this line lacks", wanted.pointer);
                return Err(self.line.error_about(name, message).help(format!("did you mean `{name}`?")));
            }
        }
        Ok(())
    }
}

/// The members of an object, or the items of an array with their indices for names.
fn members_or_items(json: &str) -> Option<Members<'_>> {
    if !json.starts_with('[') {
        return members(json).ok();
    }
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.iter().enumerate().map(|(position, item)| (position.to_string().into(), item.get())).collect())
}
