//! What an adapter may write.

use crate::base::error::{Error, Result};
use crate::trace::json;
use crate::trace::lines::Line;
use crate::trace::write::Event;

pub enum Reply {
    Output(Box<Event>),
    /// Said, or shown by silence.
    Quiet,
}

/// An output, `quiet`, both in that order, or nothing for an empty line.
pub fn parse(line: Line) -> Result<Vec<Reply>> {
    let text = line.text()?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let record = json::record(line, text).map_err(|_| refusal(line))?;
    if record.input.is_some() || (record.output.is_none() && !record.quiet) {
        return Err(refusal(line));
    }
    let args = serde_json::from_str(record.args.as_deref().unwrap_or("{}")).map_err(|_| refusal(line))?;

    let mut replies = Vec::new();
    if let Some(name) = record.output {
        let output = Event { args, port: record.port.map(String::from), ..Event::output(&name) };
        replies.push(Reply::Output(output.into()));
    }
    if record.quiet {
        replies.push(Reply::Quiet);
    }
    Ok(replies)
}

fn refusal(line: Line) -> Error {
    line.error(1, "the adapter wrote a line that is neither an output nor `quiet`").help(
        r#"it may write {"output":"name","args":{...}} and {"quiet":true}; all else belongs on its standard error"#,
    )
}
