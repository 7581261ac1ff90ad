//! The label of a yEd node or edge: `e_Login [tries < 3] / tries++; REQTAG: R1, R2`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::drawing::DROPPED_COMMENT_BYTE;
use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::base::{Map, shortened};
use crate::model::lang::ast::Name;

/// How much of a label an error quotes.
const QUOTED_CHARACTERS: usize = 60;

const OLD_KEYWORDS: [&str; 4] = ["MERGE", "NO_MERGE", "SUBGRAPH", "SWITCH_MODEL"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Vertex,
    Edge,
}

#[derive(Default)]
pub struct Fields {
    pub name: Option<Name>,
    pub guard: Option<Text>,
    /// An edge's action, or a vertex's `INIT`.
    pub script: Option<Text>,
    pub shared_state: Option<String>,
    pub requirements: Vec<Name>,
    pub is_blocked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Guard,
    Script,
    Shared,
    Requirements,
    Blocked,
    Weight,
    Dependency,
    Name,
}

/// The pattern with which each field begins, and the only kind of element that may have it, if both may not. A name
/// comes last, as a keyword looks like one.
static BEGINNINGS: LazyLock<[(Field, Option<Owner>, Regex); 9]> = LazyLock::new(|| {
    let name = r"[\p{XID_Start}_$][\p{XID_Continue}$]*";
    let beginnings: [(_, _, &str); 9] = [
        (Field::Guard, Some(Owner::Edge), r"\["),
        (Field::Script, Some(Owner::Edge), "/"),
        (Field::Script, Some(Owner::Vertex), r"INIT\s*:"),
        (Field::Shared, Some(Owner::Vertex), &format!(r"SHARED\s*:\s*{name}(?:\.{name})*")),
        (Field::Requirements, None, r"REQTAG\s*[:=]"),
        (Field::Blocked, None, r"BLOCKED\b"),
        (Field::Weight, Some(Owner::Edge), r"(?i)weight\s*=\s*[0-9]*\.?[0-9]+"),
        (Field::Dependency, Some(Owner::Edge), r"(?i)dependency\s*=\s*[0-9]+"),
        (Field::Name, None, &format!("{name}(?:[.;]{name})*")),
    ];
    beginnings.map(|(field, owner, pattern)| (field, owner, Regex::new(&format!("^{pattern}")).expect("it is valid")))
});

/// All the labels of one element, which read as one.
pub struct Label {
    pieces: Vec<Text>,
    /// The pieces joined, with blanks in place of comments.
    text: String,
    /// The positions of the `;`s outside square brackets.
    semicolons: Vec<usize>,
}

impl Label {
    /// Joins the pieces and blanks out comments. Within square brackets, no comment begins and no script ends.
    pub fn new(pieces: Vec<Text>) -> Self {
        let mut text: String = pieces.iter().map(|piece| piece.value.as_str()).collect();
        let (brackets, last_close) = (closing_brackets(&text), text.rfind("*/"));
        let (mut semicolons, mut position) = (Vec::new(), 0);
        while let Some(offset) = text[position..].find(['[', ';', '/']) {
            let start = position + offset;
            let rest = &text[start..];
            let comment_length = if rest.starts_with("/*") && last_close >= Some(start + 2) {
                rest[2..].find("*/").map(|length| length + 4)
            } else if rest.starts_with("//") && text[..start].chars().next_back().is_none_or(char::is_whitespace) {
                Some(rest.find('\n').unwrap_or(rest.len()))
            } else {
                None
            };
            semicolons.extend(rest.starts_with(';').then_some(start));
            position = brackets.get(&start).unwrap_or(&start) + comment_length.unwrap_or(1);
            if let Some(length) = comment_length {
                text.replace_range(start..position, &DROPPED_COMMENT_BYTE.to_string().repeat(length));
            }
        }
        Label { pieces, text, semicolons }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn marks_the_start(&self) -> bool {
        let mut words = self.text.trim_start().split(|next: char| !next.is_alphanumeric() && next != '_');
        words.next().is_some_and(|first| first.eq_ignore_ascii_case("start"))
    }

    pub fn fields(&self, owner: Owner) -> Result<Fields> {
        let mut fields = Fields::default();
        let mut seen = Vec::new();
        let mut position = 0;
        while let Some(blanks) = self.text[position..].find(|next: char| !next.is_whitespace()) {
            let start = position + blanks;
            let Some((field, beginning)) = self.field_at(start, owner).filter(|(field, _)| !seen.contains(field))
            else {
                return Err(self.unexpected(start, owner));
            };
            seen.push(field);
            position = self.read(field, beginning, &mut fields)?;
        }
        Ok(fields)
    }

    /// The field that begins at `start`, and the place of that beginning.
    fn field_at(&self, start: usize, owner: Owner) -> Option<(Field, Range<usize>)> {
        let mut allowed = BEGINNINGS.iter().filter(|(_, only, _)| only.is_none_or(|only| only == owner));
        allowed.find_map(|(field, _, pattern)| Some((*field, start..start + pattern.find(&self.text[start..])?.len())))
    }

    /// Reads one field into `fields`, and gives the position after it.
    fn read(&self, field: Field, beginning: Range<usize>, fields: &mut Fields) -> Result<usize> {
        let (after, rest) = (beginning.end, &self.text[beginning.end..]);
        let refuse = |message| Error::at(&self.span(beginning.clone()), message);
        match field {
            Field::Guard => {
                let closing = closing_brackets(&self.text).remove(&beginning.start);
                let end = closing.ok_or_else(|| refuse("this guard's `[` is never closed"))?;
                fields.guard = Some(self.script(after..end));
                return Ok(end + 1);
            }
            Field::Script => {
                let last = self.semicolons.last().filter(|&&last| last >= after);
                let end = 1 + last.ok_or_else(|| refuse("a label's script must end in `;`"))?;
                fields.script = Some(self.script(after..end));
                return Ok(end);
            }
            Field::Requirements => {
                let span = self.span(beginning.start..self.text.len());
                let rest = rest.replace(DROPPED_COMMENT_BYTE, "");
                let tags = rest.split(',').map(str::trim).filter(|tag| !tag.is_empty());
                fields.requirements = tags.map(|tag| Name::new(tag, &span)).collect();
                return Ok(self.text.len());
            }
            Field::Shared => fields.shared_state = self.text[beginning].split(':').nth(1).map(|id| id.trim().into()),
            Field::Name => {
                fields.name = Some(Name { text: self.text[beginning.clone()].to_owned(), span: self.span(beginning) })
            }
            Field::Blocked => fields.is_blocked = true,
            // These steer random walks only.
            Field::Weight | Field::Dependency => {}
        }
        Ok(after)
    }

    fn script(&self, range: Range<usize>) -> Text {
        let (piece, within) = self.piece_of(range.clone());
        let mut script = piece.part(within);
        // Comments are blanks here, and the script may go on in a later piece.
        script.value = self.text[range].to_owned();
        script
    }

    fn span(&self, range: Range<usize>) -> Span {
        let (piece, within) = self.piece_of(range);
        piece.span_of(within)
    }

    /// The piece where `range` starts, and as much of `range` as lies in that piece.
    fn piece_of(&self, range: Range<usize>) -> (&Text, Range<usize>) {
        let (mut before, mut index) = (0, 0);
        while index + 1 < self.pieces.len() && before + self.pieces[index].value.len() <= range.start {
            before += self.pieces[index].value.len();
            index += 1;
        }
        let piece = &self.pieces[index];
        (piece, range.start - before..piece.value.len().min(range.end - before))
    }

    fn unexpected(&self, start: usize, owner: Owner) -> Error {
        let word = self.text[start..].split_whitespace().next().unwrap_or_default();
        let choices = match owner {
            Owner::Vertex => "a vertex's label has a name, `SHARED:id`, `INIT: script;`, `BLOCKED` and `REQTAG:a,b`",
            Owner::Edge => "an edge's label has a name, `[guard]`, `/script;`, `BLOCKED`, `weight=` and `REQTAG:a,b`",
        };
        let words: Vec<&str> = self.text.split_whitespace().collect();
        let whole = shortened(&words.join(" "), QUOTED_CHARACTERS);
        let old = words.iter().find(|word| OLD_KEYWORDS.contains(word));
        Error::at(&self.span(start..start + word.len()), format!("unexpected `{word}` in the label `{whole}`"))
            .maybe_help(old.map(|old| format!("`{old}` is GraphWalker 2's; since version 3, `SHARED:id` joins models")))
            .help(format!("{choices}, each at most once"))
    }
}

/// For the position of each `[` that is closed, that of its `]`.
fn closing_brackets(text: &str) -> Map<usize, usize> {
    let (mut open, mut closing) = (Vec::new(), Map::default());
    for (position, bracket) in text.match_indices(['[', ']']) {
        match bracket {
            "[" => open.push(position),
            _ => closing.extend(open.pop().map(|opening| (opening, position))),
        }
    }
    closing
}
