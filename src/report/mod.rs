//! Results, suites and models in the forms that people and other tools read.

pub mod drawing;
pub mod export;
pub mod html;
pub mod junit;
pub mod purposes;
mod reliability;
pub mod story;
pub mod suite;
pub mod summary;
pub mod test_case;
pub mod ttcn;

use anstyle::{AnsiColor, Style};

use crate::base::{grouped, printable};

/// `text` between the escape codes of `style`. Streams that are no terminal strip them.
fn styled(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();

/// The width at which what follows `cells` lines up. A very long cell sticks out instead of widening all rows.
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

/// One in which a line that holds only a tag leaves nothing behind.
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
