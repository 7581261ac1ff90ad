//! A branching test case as JSON, DOT, `.aut` and TTCN-3, and the results of the jobs that make one.

pub mod summary;
mod ttcn;

use std::path::Path;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::drawing::dot::quoted;
#[cfg(feature = "cli")]
use crate::api::options::values;
use crate::api::result::FORMAT;
use crate::api::synthesize::{Audit, Reachability, Synthesis, TestCase};
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, files, printable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{self, Argument, Label, Quiescence, Standing};
use crate::conform::purpose::window::Window;
use crate::conform::purpose::written::verdict_mark;
use crate::formats::trace::wholes;
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::semantics::clocks::time::Time;

/// The form of a written test case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum CaseFormat {
    /// One transition to a line, as `audit` reads it.
    Json,
    /// For Graphviz.
    Dot,
    /// Aldebaran's format, which `audit` reads too.
    Aut,
    /// A TTCN-3 module.
    #[cfg_attr(feature = "cli", value(alias = "ttcn", alias = "ttcn-3"))]
    Ttcn3,
}

impl CaseFormat {
    /// The format that the extension of `path` names, or JSON if it has none.
    ///
    /// # Errors
    /// On any other extension.
    pub fn of_path(path: &Path) -> Result<Self> {
        match files::extension(path).as_str() {
            "" | "json" => Ok(CaseFormat::Json),
            "dot" | "gv" => Ok(CaseFormat::Dot),
            "aut" => Ok(CaseFormat::Aut),
            "ttcn" | "ttcn3" => Ok(CaseFormat::Ttcn3),
            other => {
                let error = Error::usage(format!("cannot write a test case as a .{other} file"));
                Err(error.help("a test case is .json, .dot, .aut or .ttcn"))
            }
        }
    }
}

/// How [`test_case()`] writes a test case.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct CaseOptions {
    /// The test case's form. The default is json, or what the extension of `--output` names.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub format: Option<CaseFormat>,
    /// In TTCN-3 for a model without clocks, take silence for this long as quiescence. The default is 1 s.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", value_parser = values::seconds))]
    pub quiet_after: Option<Duration>,
}

/// The text of a file that holds `case`.
pub fn test_case(case: &TestCase, options: &CaseOptions) -> String {
    let quiet_after = options.quiet_after.unwrap_or(Duration::from_secs(1));
    match options.format {
        Some(CaseFormat::Json) | None => json_text(case),
        Some(CaseFormat::Dot) => dot(case),
        Some(CaseFormat::Aut) => aut(case),
        Some(CaseFormat::Ttcn3) => ttcn::render(case, quiet_after),
    }
}

/// The test case's JSON, with four more keys.
impl Serialize for Synthesis {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut result = json(&self.case);
        result["purpose"] = json!(match self.purpose {
            Reachability::Reachable => "reachable",
            Reachability::Unreachable(_) => "unreachable",
            Reachability::Uncontrollable => "uncontrollable",
            Reachability::Unknown => "unknown",
        });
        result["complete"] = self.complete.into();
        result["sampled"] = self.sampled.into();
        result["exact"] = self.exact.into();
        result.serialize(serializer)
    }
}

impl Serialize for Audit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Audit { findings, corrected, complete, exact } = self;
        json!({ "format": FORMAT, "complete": complete, "exact": exact, "findings": findings, "corrected": json(corrected) })
            .serialize(serializer)
    }
}

#[derive(Default, Serialize)]
struct JsonTransition<'a> {
    from: usize,
    #[serde(flatten)]
    event: Event,
    #[serde(skip_serializing_if = "OrderedMap::is_empty")]
    bind: OrderedMap<&'a str, String>,
    #[serde(skip_serializing_if = "OrderedMap::is_empty")]
    compute: OrderedMap<&'a str, String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    quiescence: &'a [Quiescence],
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    window: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    keep: bool,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
    to: usize,
}

fn json_transition<'a>(model: &'a Model, (from, label, to): (usize, &'a Label, usize)) -> JsonTransition<'a> {
    let has_window = label.window != Window::ALWAYS && !label.window.is_instant();
    let mut written = JsonTransition {
        from,
        at: label.window.is_instant().then(|| label.time()),
        window: has_window.then(|| label.window.to_string()),
        keep: label.keeps_timer,
        condition: label.condition.as_ref().map(ToString::to_string),
        to,
        ..JsonTransition::default()
    };
    let template = match &label.event {
        case::Event::Quiet(quiescence) => return JsonTransition { event: Event::quiet(), quiescence, ..written },
        case::Event::Input(template) | case::Event::Output(template) => template,
    };
    let (action, values) = (&model.program().actions[template.action], template.values());
    written.event = if label.is_input() { Event::input(&action.name) } else { Event::output(&action.name) };
    for whole in model.program().wholes(&action.parameters) {
        match &template.arguments[whole.at.start] {
            Argument::Value(_) => {
                written.event = written.event.arg(whole.name, wholes::to_json(whole.ty, &values[whole.at]))
            }
            Argument::Any => {}
            Argument::Bound(variable) => written.bind.extend([(whole.name, variable.to_string())]),
            Argument::Computed(formula) => written.compute.extend([(whole.name, formula.to_string())]),
        }
    }
    written
}

fn json(TestCase { graph: case, model, .. }: &TestCase) -> Value {
    let (mut verdicts, mut provisional, mut weak) = (OrderedMap::default(), OrderedMap::default(), Vec::new());
    for (state, standing) in case.standings() {
        match standing {
            Standing::Final(Verdict::WeakPass) => {
                verdicts.insert(state, Verdict::Pass);
                weak.push(state);
            }
            Standing::Final(verdict) => verdicts.extend([(state, verdict)]),
            _ => provisional.extend(standing.verdict().map(|verdict| (state, verdict))),
        }
    }
    let mut written = json!({ "format": FORMAT, "name": case.name, "initial": 0, "verdicts": verdicts, "weak": weak });
    if !provisional.is_empty() {
        written["provisional"] = json!(provisional);
    }
    written["transitions"] = json!(Vec::from_iter(case.transitions().map(|own| json_transition(model, own))));
    written
}

/// The JSON form with one transition to a line, for editing by hand.
fn json_text(case: &TestCase) -> String {
    let mut members = Vec::new();
    for (key, value) in json(case).as_object().into_iter().flatten() {
        members.push(match value {
            Value::Array(transitions) if key == "transitions" => {
                let lines: Vec<String> = transitions.iter().map(|transition| format!("\n    {transition}")).collect();
                format!("  \"{key}\": [{}\n  ]", lines.join(","))
            }
            _ => format!("  \"{key}\": {value}"),
        });
    }
    format!("{{\n{}\n}}\n", members.join(",\n"))
}

fn aut(TestCase { graph: case, model, .. }: &TestCase) -> String {
    let events = case.transitions().map(|(from, label, to)| (from, printable(&label.format(model)), to));
    let marks = case.standings().map(|(state, standing)| (state, verdict_mark(standing), state));
    let lines: Vec<String> =
        events.chain(marks).map(|(from, label, to)| format!("({from}, \"{label}\", {to})\n")).collect();
    format!("des (0, {}, {})\n{}", lines.len(), case.states.len(), lines.concat())
}

fn dot(TestCase { graph: case, model, .. }: &TestCase) -> String {
    let mut lines = vec![format!("digraph {} {{", quoted(&case.name))];
    lines.push("  node [shape=circle];\n  __start0 [label=\"\", shape=none];\n  __start0 -> 0;".to_owned());
    for (state, standing) in case.standings() {
        let colour = match standing.verdict() {
            Some(Verdict::Inconclusive) => "darkorange",
            Some(Verdict::Fail) => "red",
            _ => "darkgreen",
        };
        let name = standing.name().unwrap_or_default();
        lines.push(format!("  {state} [label=\"{name}\", shape=box, color={colour}];"));
    }
    for (from, label, to) in case.transitions() {
        let style = if label.is_quiet() { ", style=dashed" } else { "" };
        lines.push(format!("  {from} -> {to} [label={}{style}];", quoted(&label.format(model))));
    }
    lines.join("\n") + "\n}\n"
}
