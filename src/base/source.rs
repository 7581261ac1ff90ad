//! Files in memory, places in them, and strings that remember where each character came from.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub struct SourceFile {
    pub name: String,
    pub text: String,
    line_starts: Vec<u32>,
    /// The number of the text's first line. It is above 1 for a line that was cut out of a stream.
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

    /// The part of the file in `range`, moved back to whole characters and cut off at the file's end.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let source = Arc::new(Source { file: self.clone(), replacements: Vec::new() });
        Span::within(source, range)
    }

    fn boundary_at_or_before(&self, offset: usize) -> u32 {
        let within = 0..=offset.min(self.text.len());
        within.rev().find(|&offset| self.text.is_char_boundary(offset)).unwrap_or(0) as u32
    }

    /// The place that a library reports as a line and a byte column, both from 1.
    pub fn position(self: &Arc<Self>, line: usize, column: usize) -> Span {
        let start = self.line_starts.get(line.saturating_sub(1)).map_or(self.text.len(), |&start| start as usize);
        let offset = start + column.saturating_sub(1);
        self.span(offset..offset + 1)
    }
}

/// A file, and the escapes in one of its strings, so that a span within the string can be shown unescaped.
struct Source {
    file: Arc<SourceFile>,
    /// In the order of the file.
    replacements: Vec<Replacement>,
}

/// An escape's place in the file, and what it stands for.
struct Replacement {
    raw: Range<u32>,
    character: Option<char>,
}

#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

/// Tells one place from all others, for as long as its file is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpanKey(usize, u32, u32);

impl Span {
    fn within(source: Arc<Source>, range: Range<usize>) -> Span {
        let start = source.file.boundary_at_or_before(range.start);
        let end = source.file.boundary_at_or_before(range.end.max(range.start));
        Span { source, start, end }
    }

    pub fn file(&self) -> &Arc<SourceFile> {
        &self.source.file
    }

    /// From the start of this span to the end of `last`.
    pub fn to(&self, last: &Span) -> Span {
        let end = if Arc::ptr_eq(self.file(), last.file()) { last.end.max(self.end) } else { self.end };
        Span { end, ..self.clone() }
    }

    #[inline]
    /// The empty span at which this one begins.
    pub fn start(&self) -> Span {
        Span { end: self.start, ..self.clone() }
    }

    pub fn key(&self) -> SpanKey {
        SpanKey(Arc::as_ptr(self.file()).addr(), self.start, self.end)
    }

    pub fn contains(&self, other: &Span) -> bool {
        Arc::ptr_eq(self.file(), other.file()) && self.start <= other.start && other.end <= self.end
    }

    pub fn file_name(&self) -> &str {
        &self.file().name
    }

    /// The text as it stands in the file, escapes included.
    pub fn text(&self) -> &str {
        &self.file().text[self.start as usize..self.end as usize]
    }

    /// The text with each escape replaced by the character that it stands for.
    fn unescaped(&self) -> Cow<'_, str> {
        let replacements = &self.source.replacements;
        let first = replacements.partition_point(|replacement| replacement.raw.start < self.start);
        let count = replacements[first..].partition_point(|replacement| replacement.raw.end <= self.end);
        if count == 0 {
            return self.text().into();
        }

        let whole = &self.file().text;
        let mut text = String::new();
        let mut copied_to = self.start as usize;
        for Replacement { raw, character } in &replacements[first..first + count] {
            text.push_str(&whole[copied_to..raw.start as usize]);
            text.extend(character);
            copied_to = raw.end as usize;
        }
        text.push_str(&whole[copied_to..self.end as usize]);
        text.into()
    }

    /// The unescaped text, with each run of white space as one blank, and not too long for a line of a report.
    pub fn in_one_line(&self) -> String {
        const MOST_CHARACTERS: usize = 200;
        let text = self.unescaped();
        let words: Vec<&str> = text.split_whitespace().take(MOST_CHARACTERS).collect();
        super::shortened(&words.join(" "), MOST_CHARACTERS)
    }

    fn line_index(&self) -> usize {
        self.file().line_starts.partition_point(|&start| start <= self.start) - 1
    }

    pub fn line(&self) -> usize {
        self.line_index() + self.file().first_line
    }

    pub fn last_line(&self) -> usize {
        Span { start: self.end.saturating_sub(1).max(self.start), ..self.clone() }.line()
    }

    /// The line on which the span starts, and the part of it that the span covers.
    pub fn first_line(&self) -> (&str, Range<usize>) {
        let file = self.file();
        let index = self.line_index();
        let start = file.line_starts[index] as usize;
        let end = file.line_starts.get(index + 1).map_or(file.text.len(), |&next| next as usize - 1);
        let marked = self.start as usize - start..end.min(self.end as usize) - start;
        (&file.text[start..end], marked)
    }
}

/// `file:line`.
impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file_name(), self.line())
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
    /// In order. The first is at the start of `value`.
    anchors: Vec<Anchor>,
}

/// Offsets from which a decoded string and its file run in step, up to the next escape.
#[derive(Clone, Copy, Debug)]
struct Anchor {
    in_value: u32,
    in_file: u32,
}

impl Anchor {
    fn at_start_of(span: &Span) -> Self {
        Anchor { in_value: 0, in_file: span.start }
    }
}

impl Text {
    /// The string `value`, which was decoded from `raw`. `escape` is called with the rest of `raw` at each place in
    /// turn, and tells whether an escape begins there.
    pub fn decoded(value: &str, raw: Span, mut escape: impl FnMut(&str) -> Option<Escape>) -> Self {
        let mut anchors = vec![Anchor::at_start_of(&raw)];
        let mut replacements = Vec::new();
        let mut rest = raw.text();
        let mut characters = value.chars();
        while let Some(next) = rest.chars().next() {
            let Some(escape) = escape(rest) else {
                rest = &rest[next.len_utf8()..];
                characters.next();
                continue;
            };
            let start = raw.end - rest.len() as u32;
            rest = rest.get(escape.raw_bytes.max(1)..).unwrap_or_default();
            let end = raw.end - rest.len() as u32;

            let character = if escape.gives_character { characters.next() } else { None };
            replacements.push(Replacement { raw: start..end, character });
            anchors.push(Anchor { in_value: (value.len() - characters.as_str().len()) as u32, in_file: end });
        }
        let source = Arc::new(Source { file: raw.file().clone(), replacements });
        Text { value: value.to_owned(), span: Span { source, ..raw }, anchors }
    }

    /// The text that stands in the file, as it is.
    pub fn verbatim(span: Span) -> Self {
        Text { value: span.text().to_owned(), anchors: vec![Anchor::at_start_of(&span)], span }
    }

    pub fn part(&self, range: Range<usize>) -> Text {
        let span = self.span_of(range.clone());
        let mut anchors = vec![Anchor::at_start_of(&span)];
        for anchor in self.anchors.iter().filter(|anchor| range.contains(&(anchor.in_value as usize))) {
            anchors.push(Anchor { in_value: anchor.in_value - range.start as u32, ..*anchor });
        }
        Text { value: self.value[range].to_owned(), span, anchors }
    }

    pub fn span_of(&self, range: Range<usize>) -> Span {
        Span::within(self.span.source.clone(), self.offset_in_file(range.start)..self.offset_in_file(range.end))
    }

    fn offset_in_file(&self, offset: usize) -> usize {
        let following = self.anchors.partition_point(|anchor| anchor.in_value as usize <= offset);
        let anchor = self.anchors[following - 1];
        (anchor.in_file as usize + offset - anchor.in_value as usize).min(self.span.end as usize)
    }
}
