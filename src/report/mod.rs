//! Results, suites and models in the forms that people and other tools read.
//!
//! | For | Use |
//! |---|---|
//! | A coverage result | [`summary`], [`summary_with_stories`], [`objections`], [`html`], [`live_html`], [`junit`]; [`Gated`] adds a least coverage |
//! | A generated suite | [`Export`] |
//! | A model | [`draw`], [`check_summary`] |
//! | A branching test case | [`test_case()`], [`synthesis_summary`], [`audit_summary`] |
//!
//! The JSON form of a result is what its `Serialize` gives. [`output`] writes files whole or not at all.

mod cases;
mod drawing;
mod export;
mod failures;
mod gated;
mod junit;
mod page;
mod sentences;
mod statements;
mod story;
mod summary;
mod update;

use std::fmt;

use anstyle::{AnsiColor, Style};

pub use self::cases::summary::{audit_summary, synthesis_summary};
pub use self::cases::{CaseFormat, CaseOptions, test_case};
pub use self::drawing::{DrawingFormat, draw};
pub use self::export::{Export, ExportOptions, SuiteFormat};
pub use self::gated::Gated;
pub use self::junit::junit;
pub use self::page::{html, live_html};
pub use self::story::story;
pub use self::summary::{check_summary, coverage_summary, objections, summary, summary_with_stories};
pub use crate::api::output;
pub use crate::base::{counted, grouped, printable};

/// Text for a terminal. It is displayed plain with `{}`, and with colours with `{:#}`.
#[derive(Clone, Debug)]
pub struct StyledText(String);

impl fmt::Display for StyledText {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if formatter.alternate() {
            return formatter.write_str(&self.0);
        }
        // Users' text has been made printable, so each escape character begins one of our styles, which ends at `m`.
        let mut parts = self.0.split('\x1b');
        formatter.write_str(parts.next().unwrap_or_default())?;
        parts.try_for_each(|part| formatter.write_str(part.split_once('m').map_or(part, |(_, text)| text)))
    }
}

/// `text` between the escape codes of `style`.
fn styled(style: Style, text: impl fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();

/// The width of a column of `cells`. It is capped, so that one very long cell sticks out and does not widen all rows.
pub fn column_width(cells: impl Iterator<Item = impl AsRef<str>>) -> usize {
    const WIDEST_ALIGNED: usize = 60;
    let widest = cells.map(|cell| cell.as_ref().chars().count()).max();
    widest.unwrap_or(0).min(WIDEST_ALIGNED)
}

/// The line below a list that shows only `shown` of its entries.
fn more(total: usize, shown: usize, where_all_are: &str) -> Option<String> {
    (total > shown).then(|| styled(DIM, format!("... and {} more; {where_all_are}", grouped(total - shown))))
}

/// `text` with all but ASCII letters and digits replaced by `_`.
fn in_ascii(text: &str) -> String {
    text.chars().map(|next| if next.is_ascii_alphanumeric() { next } else { '_' }).collect()
}

/// A Jinja environment in which a line that holds only a tag leaves nothing behind.
fn template_environment() -> minijinja::Environment<'static> {
    let syntax = minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    let mut environment = minijinja::Environment::new();
    environment.set_syntax(syntax.expect("the delimiters are the usual ones"));
    environment
}

/// Renders a template in which every value is escaped for HTML and XML.
fn render_markup(template: &'static str, context: minijinja::Value) -> String {
    let mut environment = template_environment();
    environment.set_formatter(|output, _, value| {
        let written =
            if value.is_safe() { write!(output, "{value}") } else { output.write_str(&escaped(&value.to_string())) };
        written.map_err(minijinja::Error::from)
    });
    environment.render_str(template, context).expect("the shipped templates are valid")
}

/// Text for an element or an attribute. XML has no way to write most control characters, so they are spelt out.
fn escaped(text: &str) -> String {
    let lines: Vec<String> = text.split('\n').map(printable).collect();
    html_escape::encode_quoted_attribute(&lines.join("\n")).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}
