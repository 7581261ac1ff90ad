//! Writes lines of JSON that look like their neighbours, and changes single keys of a line.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::argument_called;
use crate::formats::trace::decode::json::{members, usual_key};
use crate::formats::trace::record::Key;
use crate::formats::trace::write::Event;

/// A member's name, and its value as JSON.
type Member = (String, String);

/// Whether a space follows each colon and comma, as many tools write it.
#[derive(Clone, Copy)]
pub struct Style {
    is_spaced: bool,
}

impl Style {
    /// The style of the first member in `text`.
    pub fn of(text: &str) -> Style {
        static SPACED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"^\s*\{\s*"[^"]*"\s*: "#).expect("the pattern is valid"));
        Style { is_spaced: SPACED.is_match(text) }
    }

    pub fn fresh(self, event: &Event) -> String {
        self.value(&event.fields().into())
    }

    fn value(self, value: &Value) -> String {
        match value {
            Value::Array(items) => format!("[{}]", self.listed(items.iter().map(|item| self.value(item)))),
            Value::Object(members) => {
                self.object(members.iter().map(|(name, value)| (name.clone(), self.value(value))))
            }
            plain => plain.to_string(),
        }
    }

    fn object(self, members: impl IntoIterator<Item = Member>) -> String {
        let colon = if self.is_spaced { ": " } else { ":" };
        let members = members.into_iter().map(|(name, json)| format!("{}{colon}{json}", Value::from(name)));
        format!("{{{}}}", self.listed(members))
    }

    fn listed(self, items: impl Iterator<Item = String>) -> String {
        Vec::from_iter(items).join(if self.is_spaced { ", " } else { "," })
    }
}

/// `line`, in which `keys` have the values of `event`. Its other members keep their text and their order.
pub fn edited(line: &str, event: &Event, keys: &[Key]) -> String {
    // Files joined with `cat` have a byte-order mark where each of them began.
    let object = line.trim_start_matches('\u{feff}').trim();
    let (style, fields) = (Style::of(object), event.fields());
    let read = members(object).expect("the line has been read");
    let mut own: Vec<Member> = read.into_iter().map(|(name, json)| (name.into(), json.into())).collect();

    for &key in keys {
        let value = match key {
            Key::Args => {
                Some(place_arguments(&mut own, &event.args, style)).filter(|args| !args.is_empty()).map(Value::from)
            }
            _ => fields.get(key.name()).cloned(),
        };
        // A new key follows the nearest one that `generate` writes before it.
        let position_of = |key| own.iter().position(|(name, _)| usual_key(name) == key);
        let earlier = fields.keys().rev().skip_while(|name| *name != key.name());
        let usual = earlier.filter_map(|name| position_of(usual_key(name))).next().map_or(0, |position| position + 1);
        let known = position_of(Some(key));
        let name = known.map_or(key.name().to_owned(), |position| own[position].0.clone());

        own.retain(|(name, _)| usual_key(name) != Some(key));
        if let Some(value) = value {
            own.insert(known.unwrap_or(usual), (name, style.value(&value)));
        }
    }
    line.replacen(object, &style.object(own), 1)
}

/// Sets the arguments that stand beside the event keys, and gives those that belong in `args`.
fn place_arguments(own: &mut [Member], args: &Map<String, Value>, style: Style) -> Map<String, Value> {
    let mut inside = args.clone();
    let has_args = own.iter().any(|(name, _)| usual_key(name) == Some(Key::Args));
    for (name, json) in own.iter_mut().filter(|(name, _)| !has_args && usual_key(name).is_none()) {
        if let Some((declared, value)) = argument_called(args, name) {
            *json = style.value(value);
            inside.shift_remove(declared);
        }
    }
    inside
}
