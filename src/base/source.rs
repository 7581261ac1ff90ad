//! Files in memory, places in them, and strings that remember where each character came from.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub struct SourceFile {
    pub name: String,
    pub text: String,
    line_starts: Vec<u32>,
    /// Above 1 for a line cut out of a stream.
    first_line: usize,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        Self::excerpt(name, text, 1)
    }

    pub fn excerpt(name: impl Into<String>, text: &str, first_line: usize) -> Arc<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let breaks = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Arc::new(SourceFile { name: name.into(), text, line_starts, first_line })
    }

    /// The file's name without folder and extension.
    pub fn stem(&self) -> String {
        Path::new(&self.name).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let boundary = |offset: usize| {
            let within = 0..=offset.min(self.text.len());
            within.rev().find(|&offset| self.text.is_char_boundary(offset)).unwrap_or(0) as u32
        };
        Span { file: self.clone(), start: boundary(range.start), end: boundary(range.end.max(range.start)) }
    }

    /// The place that a library reports as a line and a byte column, both from 1.
    pub fn position(self: &Arc<Self>, line: usize, column: usize) -> Span {
        let start = self.line_starts.get(line.saturating_sub(1)).map_or(self.text.len(), |&start| start as usize);
        let offset = start + column.saturating_sub(1);
        self.span(offset..offset + 1)
    }
}

#[derive(Clone)]
pub struct Span {
    file: Arc<SourceFile>,
    start: u32,
    end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(&self, last: &Span) -> Span {
        let end = if Arc::ptr_eq(&self.file, &last.file) { last.end.max(self.end) } else { self.end };
        Span { end, ..self.clone() }
    }

    pub fn file_name(&self) -> &str {
        &self.file.name
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.start as usize..self.end as usize]
    }

    /// The text with each run of white space as one blank, and not too long for a line of a report.
    pub fn in_one_line(&self) -> String {
        let line = self.text().split_whitespace().take(200).collect::<Vec<_>>().join(" ");
        let is_markup = matches!(super::files::extension(&self.file.name).as_str(), "xml" | "graphml");
        super::shortened(&if is_markup { html_escape::decode_html_entities(&line) } else { line.as_str().into() }, 200)
    }

    fn line_index(&self) -> usize {
        self.file.line_starts.partition_point(|&start| start <= self.start) - 1
    }

    pub fn line(&self) -> usize {
        self.line_index() + self.file.first_line
    }

    /// The line on which the span starts, and the part of it that the span covers.
    pub fn first_line(&self) -> (&str, Range<usize>) {
        let index = self.line_index();
        let start = self.file.line_starts[index] as usize;
        let end = self.file.line_starts.get(index + 1).map_or(self.file.text.len(), |&next| next as usize - 1);
        let marked = self.start as usize - start..end.min(self.end as usize) - start;
        (&self.file.text[start..end], marked)
    }
}

/// `file:line`.
impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A piece of raw text that does not stand for itself, such as `\n` or `&lt;`.
pub struct Escape {
    pub raw_bytes: usize,
    /// False for one that stands for nothing, such as a line continuation.
    pub gives_character: bool,
}

/// A string decoded from a file, which can say where in the file each part of it stands.
#[derive(Clone, Debug)]
pub struct Text {
    pub value: String,
    pub span: Span,
    /// Offsets in `value` and in the file from which the two run in step again.
    anchors: Vec<(u32, u32)>,
}

impl Text {
    /// `value` was decoded from `raw`, in which `escape` recognises what does not stand for itself.
    pub fn decoded(value: &str, raw: Span, escape: impl Fn(&str) -> Option<Escape>) -> Self {
        let mut anchors = vec![(0, raw.start)];
        let mut rest = raw.text();
        let mut characters = value.chars();
        while let Some(next) = rest.chars().next() {
            let Some(escape) = escape(rest) else {
                rest = &rest[next.len_utf8()..];
                characters.next();
                continue;
            };
            rest = rest.get(escape.raw_bytes.max(1)..).unwrap_or_default();
            if escape.gives_character {
                characters.next();
            }
            anchors.push(((value.len() - characters.as_str().len()) as u32, raw.end - rest.len() as u32));
        }
        Text { value: value.to_owned(), span: raw, anchors }
    }

    /// The text that stands in the file, as it is.
    pub fn verbatim(span: Span) -> Self {
        Text { value: span.text().to_owned(), anchors: vec![(0, span.start)], span }
    }

    pub fn part(&self, range: Range<usize>) -> Text {
        let span = self.span_of(range.clone());
        let inner = self.anchors.iter().filter(|(decoded, _)| range.contains(&(*decoded as usize)));
        let anchors = [(0, span.start)]
            .into_iter()
            .chain(inner.map(|&(decoded, raw)| (decoded - range.start as u32, raw)))
            .collect();
        Text { value: self.value[range].to_owned(), span, anchors }
    }

    pub fn span_of(&self, range: Range<usize>) -> Span {
        let in_file = |offset: usize| {
            let following = self.anchors.partition_point(|&(decoded, _)| decoded as usize <= offset);
            let (decoded, raw) = self.anchors[following - 1];
            (raw as usize + offset - decoded as usize).min(self.span.end as usize)
        };
        self.span.file.span(in_file(range.start)..in_file(range.end))
    }
}
