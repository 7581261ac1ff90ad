//! The error that users read: a cause, its place in a file, and help.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::source::Span;
use super::{printable, suggest};

/// The result of a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. Its `Display` form names the place and shows the source.
#[derive(Clone)]
pub struct Error(Box<Details>);

/// What an [`Error`] is about, so that a program can tell who must act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A model, observer, config, trace or result is not valid, or is larger than obscov reads.
    Input,
    /// An option or argument does not fit the model, the job or another option.
    Usage,
    /// The model goes wrong when it runs: a value leaves its range, for example, or an invariant is broken.
    Model,
    /// A file or socket could not be read or written.
    Io,
    /// The system under test, or its adapter, could not be started or did not keep to the protocol.
    System,
    /// The work needed more time, memory or effort than it may use. This says nothing about the model or the system.
    Limit,
    /// An [`Interrupt`](crate::Interrupt) was raised before there was any result.
    Interrupted,
    /// A fault in obscov itself.
    Internal,
}

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    help: Vec<String>,
    /// Shown below the source, line by line: a trace, for instance.
    story: Vec<String>,
}

impl Error {
    /// An error of this kind, with no place in a file.
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error(Box::new(Details { kind, message: message.into(), span: None, help: Vec::new(), story: Vec::new() }))
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Error::of_kind(ErrorKind::Input, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Error::of_kind(ErrorKind::Usage, message)
    }

    /// A caller that can answer "unknown" or "inconclusive" does so instead of passing this on.
    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Error::of_kind(ErrorKind::Limit, message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Error::of_kind(ErrorKind::Internal, format!("internal error: {message}"))
    }

    /// Bad input at `span`.
    #[cold]
    pub(crate) fn at(span: &Span, message: impl Into<String>) -> Self {
        let mut error = Error::input(message);
        error.0.span = Some(span.clone());
        error
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub(crate) fn is_limit(&self) -> bool {
        self.kind() == ErrorKind::Limit
    }

    /// A name that nothing declares, with the nearest one that something does.
    pub(crate) fn unknown<'a>(span: &Span, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Error::at(span, format!("unknown {what} `{name}`")).maybe_help(suggest::hint(name, known))
    }

    /// Adds a line of advice.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    pub(crate) fn maybe_help(mut self, help: Option<String>) -> Self {
        self.0.help.extend(help);
        self
    }

    pub(crate) fn story(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.0.story.extend(lines);
        self
    }

    /// The cause alone, with no place or source.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The `Display` form, with terminal colours if `colour` is set.
    pub fn render(&self, colour: bool) -> String {
        let details = &self.0;
        let message = printable(&details.message);
        let mut group = Group::with_title(Level::ERROR.primary_title(&message));
        if let Some(span) = &details.span {
            let (line, marked) = span.first_line();
            let snippet = Snippet::source(line).path(span.file_name()).line_start(span.line());
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked)));
        }
        for help in &details.help {
            group = group.element(Level::HELP.message(printable(help)));
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut text = renderer.render(&[group]);
        for line in &details.story {
            text.push('\n');
            text.push_str(&printable(line));
        }
        text
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.render(false))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
