//! A generated suite, in each of its forms.

use std::io::{self, Write};

use crate::base::{counted, printable};
use crate::campaign::Campaign;
use crate::campaign::generate::Generated;
use crate::campaign::result::Status;
use crate::semantics::step;
use crate::trace::write;

pub fn json_lines(campaign: &Campaign, generated: &Generated, out: &mut dyn Write) -> io::Result<()> {
    campaign.events(&generated.tests).try_for_each(|event| writeln!(out, "{}", event.to_json()))
}

/// For people: what to send and what to expect, with the edges beside it.
pub fn text(campaign: &Campaign, generated: &Generated, out: &mut dyn Write) -> io::Result<()> {
    const WIDEST_ALIGNED: usize = 60;
    let model = campaign.model();
    let mut first_covered: crate::base::Map<&str, usize> = Default::default();
    for item in generated
        .report
        .criteria
        .iter()
        .flat_map(|criterion| &criterion.items)
        .filter(|item| item.status == Status::Covered)
    {
        *first_covered.entry(item.test.as_deref().unwrap_or_default()).or_default() += 1;
    }
    for test in &generated.tests {
        let mut rows = Vec::new();
        let shown = test.steps.iter().filter(|step| step::cost(model, &step.choice) > 0 || !step.messages.is_empty());
        for (position, step) in shown.clone().enumerate() {
            for (line, event) in write::step_events(model, step).iter().enumerate() {
                let action = match (&event.input, &event.output) {
                    (Some(_), _) => format!("send    {}", event.spelled()),
                    (_, Some(_)) => format!("expect  {}", event.spelled()),
                    _ => "(internal)".to_owned(),
                };
                let (number, edges) = if line == 0 {
                    (format!("{}.", position + 1), step::spell_edges(model, &step.choice))
                } else {
                    Default::default()
                };
                let action = event.time.map_or(action.clone(), |time| format!("at {time:<7} {action}"));
                rows.push((number, printable(&action), printable(&edges)));
            }
        }
        let new_items = counted(first_covered.get(test.name.as_str()).copied().unwrap_or(0), "new item");
        writeln!(out, "{}: {}, {new_items}", printable(&test.name), counted(shown.count(), "step"))?;
        let width = rows.iter().map(|(_, action, _)| action.chars().count()).max().unwrap_or(0).min(WIDEST_ALIGNED);
        for (number, action, edges) in rows {
            writeln!(out, "{}", format!("{number:>6} {action:width$}   {edges}").trim_end())?;
        }
        writeln!(out)?;
    }
    Ok(())
}
