//! XML files, with bounds on what a file can make the parser do, and with text that keeps its place.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use roxmltree::{Document, Node, ParsingOptions};

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::{Escape, SourceFile, Text};

/// A document type may be named, but nothing is fetched, and no entity may be declared that could expand.
pub fn parse<'a>(file: &'a Arc<SourceFile>, format: &str) -> Result<Document<'a>> {
    refuse_deep_nesting(file)?;
    if let Some(offset) = file.text.find("<!ENTITY") {
        return Err(Error::at(
            &file.span(offset..offset + "<!ENTITY".len()),
            "a document type (DTD) may not declare entities",
        ));
    }
    Document::parse_with_options(&file.text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() }).map_err(
        |cause| {
            let place = cause.pos();
            let line = file.text.lines().nth(place.row as usize - 1).unwrap_or_default();
            let column: usize = line.chars().take(place.col as usize - 1).map(char::len_utf8).sum();
            let message = cause.to_string().replace(&format!(" at {place}"), "");
            Error::at(&file.position(place.row as usize, column + 1), format!("this is not valid {format}: {message}"))
        },
    )
}

/// All the text directly within `element`.
pub fn text(file: &Arc<SourceFile>, element: Node) -> Text {
    let (whole, raw) = (element.range(), &file.text[element.range()]);
    let inside = element.first_child().map_or(whole.end..whole.end, |_| {
        whole.start + raw.find('>').map_or(0, |end| end + 1)..whole.start + raw.rfind('<').unwrap_or(0)
    });
    let value: String = element.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
    let is_verbatim = raw.contains("<![CDATA[");
    Text::decoded(&value, file.span(inside), |rest| {
        let up_to =
            |end: &str, gives_character| Some(Escape { raw_bytes: rest.find(end)? + end.len(), gives_character });
        match rest.as_bytes() {
            [b'&', ..] if !is_verbatim => up_to(";", true),
            _ if rest.starts_with("<![CDATA[") => up_to("A[", false),
            _ if rest.starts_with("]]>") => up_to(">", false),
            _ if rest.starts_with("<!--") => up_to("-->", false),
            _ => None,
        }
    })
}

/// The XML parser recurses, so depth is counted before it runs.
fn refuse_deep_nesting(file: &Arc<SourceFile>) -> Result<()> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<[^!?<>](?:[^<>"']|"[^"<]*"|'[^'<]*')*>"#)
            .expect("the pattern is valid")
    });
    let mut depth = 0_usize;
    for tag in MARKUP.find_iter(&file.text) {
        match tag.as_str().as_bytes() {
            [_, b'!' | b'?', ..] | [.., b'/', _] => {}
            [_, b'/', ..] => depth = depth.saturating_sub(1),
            _ => depth += 1,
        }
        if depth > limits::NESTING {
            let message = format!("this is nested too deeply: the limit is {} levels", limits::NESTING);
            return Err(Error::at(&file.span(tag.range()), message));
        }
    }
    Ok(())
}

pub fn children<'a, 'input>(parent: Node<'a, 'input>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
}
