//! The label of a yEd node or edge: `e_Login [tries < 3] / tries++; REQTAG: R1, R2`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::error::{Error, Result};
use crate::base::source::{Escape, Span, Text};
use crate::lang::ast::Name;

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

/// How each field begins, and who may have it where not both. A name comes last, as a keyword looks like one.
static BEGINNINGS: LazyLock<[(Field, Option<Owner>, Regex); 9]> = LazyLock::new(|| {
    let name = r"[\p{XID_Start}_$][\p{XID_Continue}$]*";
    [
        (Field::Guard, Some(Owner::Edge), r"\["),
        (Field::Script, Some(Owner::Edge), "/"),
        (Field::Script, Some(Owner::Vertex), r"INIT\s*:"),
        (Field::Shared, Some(Owner::Vertex), &format!(r"SHARED\s*:\s*{name}(?:\.{name})*")),
        (Field::Requirements, None, r"REQTAG\s*[:=]"),
        (Field::Blocked, None, r"BLOCKED\b"),
        (Field::Weight, Some(Owner::Edge), r"(?i)weight\s*=\s*[0-9]*\.?[0-9]+"),
        (Field::Dependency, Some(Owner::Edge), r"(?i)dependency\s*=\s*[0-9]+"),
        (Field::Name, None, &format!("{name}(?:[.;]{name})*")),
    ]
    .map(|(field, owner, pattern)| (field, owner, Regex::new(&format!("^{pattern}")).expect("the pattern is valid")))
});

pub fn entity(raw: &str) -> Option<Escape> {
    let length = raw.strip_prefix('&')?.bytes().take(10).position(|byte| byte == b';')?;
    Some(Escape { raw_bytes: length + 2, gives_character: true })
}

/// All the labels of one element, which read as one.
pub struct Label {
    pieces: Vec<Text>,
    /// The pieces joined, with blanks in place of comments.
    text: String,
}

impl Label {
    pub fn new(pieces: Vec<Text>) -> Self {
        static COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?s:/\*.*?\*/)|(?:^|\s)//.*").expect("the pattern is valid"));
        let joined: String = pieces.iter().map(|piece| piece.value.as_str()).collect();
        let text = COMMENT.replace_all(&joined, |comment: &Captures| " ".repeat(comment[0].len())).into_owned();
        Label { pieces, text }
    }

    pub fn marks_the_start(&self) -> bool {
        let mut words = self.text.trim_start().split(|next: char| !next.is_alphanumeric() && next != '_');
        words.next().is_some_and(|first| first.eq_ignore_ascii_case("start"))
    }

    pub fn fields(&self, owner: Owner) -> Result<Fields> {
        let (mut fields, mut seen, mut position) = (Fields::default(), Vec::new(), 0);
        while let Some(blanks) = self.text[position..].find(|next: char| !next.is_whitespace()) {
            let start = position + blanks;
            let mut allowed = BEGINNINGS.iter().filter(|(_, only, _)| only.is_none_or(|only| only == owner));
            let found = allowed.find_map(|(field, _, pattern)| Some((*field, pattern.find(&self.text[start..])?)));
            let Some((field, beginning)) = found.filter(|(field, _)| !seen.contains(field)) else {
                return Err(self.unexpected(start, owner));
            };
            seen.push(field);
            position = self.read(field, start..start + beginning.len(), &mut fields)?;
        }
        Ok(fields)
    }

    /// Gives the position after the field.
    fn read(&self, field: Field, beginning: Range<usize>, fields: &mut Fields) -> Result<usize> {
        let (after, rest) = (beginning.end, &self.text[beginning.end..]);
        let refuse = |message| Error::at(&self.span(beginning.clone()), message);
        match field {
            Field::Guard => {
                let end = after + closing_bracket(rest).ok_or_else(|| refuse("this guard's `[` is never closed"))?;
                fields.guard = Some(self.script(after..end));
                return Ok(end + 1);
            }
            Field::Script => {
                let end = after + 1 + rest.rfind(';').ok_or_else(|| refuse("a label's script must end in `;`"))?;
                fields.script = Some(self.script(after..end));
                return Ok(end);
            }
            Field::Requirements => {
                let span = self.span(beginning.start..self.text.len());
                let tags = rest.split(',').map(str::trim).filter(|tag| !tag.is_empty());
                fields.requirements = tags.map(|tag| Name { text: tag.to_owned(), span: span.clone() }).collect();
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
        Text::decoded(&self.text[range.clone()], self.span(range), entity)
    }

    /// As much of `range` as lies in the piece where it starts.
    fn span(&self, range: Range<usize>) -> Span {
        let (mut before, mut index) = (0, 0);
        while index + 1 < self.pieces.len() && before + self.pieces[index].value.len() <= range.start {
            before += self.pieces[index].value.len();
            index += 1;
        }
        self.pieces[index].span_of(range.start - before..range.end - before)
    }

    fn unexpected(&self, start: usize, owner: Owner) -> Error {
        let word = self.text[start..].split_whitespace().next().unwrap_or_default();
        let choices = match owner {
            Owner::Vertex => "a vertex's label has a name, `SHARED:id`, `INIT: script;`, `BLOCKED` and `REQTAG:a,b`",
            Owner::Edge => "an edge's label has a name, `[guard]`, `/script;`, `BLOCKED`, `weight=` and `REQTAG:a,b`",
        };
        let whole = crate::base::shortened(self.text.trim(), 60);
        Error::at(&self.span(start..start + word.len()), format!("unexpected `{word}` in the label `{whole}`"))
            .help(format!("{choices}, each at most once"))
    }
}

/// The position of the `]` that closes a `[` just before `text`.
fn closing_bracket(text: &str) -> Option<usize> {
    let mut open = 1;
    text.bytes().position(|byte| {
        open += i32::from(byte == b'[') - i32::from(byte == b']');
        open == 0
    })
}
