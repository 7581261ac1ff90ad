//! The escapes, lines, record fields and HTML of DOT's strings.
//!
//! A label is taken apart while its escapes are still in it, so that `\\n` stays apart from the line break `\n`.

use std::borrow::Cow;

use crate::base::limits;

/// Each character with its offset, and whether it is escaped. The offset of an escaped one is its backslash's.
fn characters(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut rest = text.char_indices();
    std::iter::from_fn(move || {
        let (offset, character) = rest.next()?;
        let escaped = if character == '\\' { rest.next() } else { None };
        Some(escaped.map_or((offset, character, false), |(_, escaped)| (offset, escaped, true)))
    })
}

/// Replaces each escape for which `meaning`, given the text after the backslash, has a replacement.
fn replaced<'t, 'm>(text: &'t str, meaning: impl Fn(&'t str) -> Option<&'m str>) -> Cow<'t, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut result = String::with_capacity(text.len());
    for (offset, character, is_escaped) in characters(text) {
        match is_escaped.then(|| meaning(&text[offset + 1..])) {
            Some(Some(replacement)) => result.push_str(replacement),
            Some(None) => result.extend(['\\', character]),
            None => result.push(character),
        }
    }
    result.into()
}

/// The contents of a quoted string, without the escapes that every string has.
pub fn unquoted(quoted: &str) -> Cow<'_, str> {
    replaced(quoted, |rest| if rest.starts_with('\n') { Some("") } else { rest.starts_with('"').then_some("\"") })
}

/// Replaces `\\` by a backslash. Other escapes stay, because learning tools write names such as `\d` as they are.
pub fn unescaped(text: &str) -> Cow<'_, str> {
    replaced(text, |rest| rest.starts_with('\\').then_some("\\"))
}

/// Fills in escapes such as `\N`, which stand for the names of nodes. A word such as `C:\Temp` has none.
pub fn with_names<'t>(text: &'t str, names: &[(char, &str)]) -> Cow<'t, str> {
    // Many escapes for a long name would multiply beyond any memory.
    let longest = names.iter().map(|(_, name)| name.len()).max().unwrap_or(0);
    if text.matches('\\').count().saturating_mul(longest) > limits::LINE_BYTES {
        return text.into();
    }
    replaced(text, |rest| {
        let stands_alone =
            |letter: char| rest.strip_prefix(letter).is_some_and(|after| !after.starts_with(char::is_alphabetic));
        names.iter().find(|(letter, _)| stands_alone(*letter)).map(|(_, name)| *name)
    })
}

/// The offset and the length of each line break.
fn line_breaks(text: &str) -> impl Iterator<Item = (usize, usize)> {
    characters(text).filter_map(|(offset, character, is_escaped)| match (character, is_escaped) {
        ('n' | 'l' | 'r', true) => Some((offset, 2)),
        ('\n', false) => Some((offset, 1)),
        _ => None,
    })
}

/// Each line that is not blank, and the offset of its end.
fn filled_lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut start = 0;
    line_breaks(text).chain([(text.len(), 0)]).filter_map(move |(end, length)| {
        let line = &text[std::mem::replace(&mut start, end + length)..end];
        (!line.trim().is_empty()).then_some((line, end))
    })
}

pub fn lines(text: &str) -> Vec<&str> {
    filled_lines(text).map(|(line, _)| line).collect()
}

/// A part of a label as an action's name: without the blanks around it, and the line breaks that only lay it out.
pub fn name(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if !text.contains('\\') {
        return text.into();
    }
    let Some((_, end)) = filled_lines(text).last() else { return text.into() };
    unescaped(text[..end].trim_start_matches("\\n").trim())
}

/// A piece of HTML as the text of a quoted label.
pub fn from_html(html: &str) -> String {
    html_escape::decode_html_entities(&regex!(r"(?s)<!--.*?-->|<[^>]*>").replace_all(html, "")).replace('\\', "\\\\")
}

/// The lines and table rows that are not blank.
pub fn html_lines(html: &str) -> Vec<String> {
    regex!(r"(?i)<br\b[^>]*>|</tr\s*>").split(html).map(from_html).filter(|line| !line.trim().is_empty()).collect()
}

/// What stands before and after the first `<br/>`.
pub fn around_html_break(html: &str) -> Option<(&str, &str)> {
    regex!(r"(?i)<br\b[^>]*>").find(html).map(|found| (&html[..found.start()], &html[found.end()..]))
}

/// The first field of a record's label and all that follows it, as in `s0|beep` and `{ <in> s0 | <out> beep }`.
pub fn record_fields(label: &str) -> Option<(&str, String)> {
    let inside = without_braces(label);
    let (bar, ..) = characters(inside).find(|&(_, character, is_escaped)| character == '|' && !is_escaped)?;
    let (first, rest) = (inside[..bar].trim(), inside[bar + 1..].trim());

    // AALpy escapes nothing, so its `s0|<Tab>` has no port: a port is only taken as one where text follows it.
    let after_port = rest.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(_, after)| after);
    let rest = after_port.filter(|after| after.starts_with(' ') || first.starts_with('<')).unwrap_or(rest);
    let literal = |rest: &str| ["|", "{", "}", "<", ">", " "].into_iter().find(|special| rest.starts_with(special));
    Some((first, replaced(rest, literal).into_owned()))
}

fn without_braces(label: &str) -> &str {
    label.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(label)
}
