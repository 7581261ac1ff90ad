//! A suite through a Jinja template: one that ships with obscov, or the user's own.

use std::path::Path;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};
use serde_json::{Value, json};

use super::{altwalker, script, timed};
use crate::api::generate::Suite;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::formats::Loaded;
use crate::formats::trace::values::plain_text;
use crate::generate::test::Test;
use crate::model::Model;
use crate::model::lang::program::Direction;
use crate::model::lang::types::Type;
use crate::semantics::clocks::time::Time;

/// Each name, with the templates for models without clocks and with them.
const SHIPPED: [(&str, &str, &str); 2] = [
    (
        "pytest",
        include_str!("../../../templates/pytest.py.jinja"),
        include_str!("../../../templates/pytest-timed.py.jinja"),
    ),
    ("rust", include_str!("../../../templates/rust.rs.jinja"), include_str!("../../../templates/rust-timed.rs.jinja")),
];

/// What the shipped templates include. It connects a test to the same systems that the library and the Python package take.
const PARTS: [(&str, &str); 2] = [
    ("pytest-system", include_str!("../../../templates/pytest-system.py.jinja")),
    ("rust-system", include_str!("../../../templates/rust-system.rs.jinja")),
];
const PYTHON_DRIVER: &str = include_str!("../../../python/obscov/_driver.py");
const RUST_INTERFACE: &str = include_str!("../../harness/implementation.rs");

/// Instructions that a template may run, and more for each event, so that only a runaway loop meets the limit.
const BASE_INSTRUCTIONS: u64 = 1_000_000;
const INSTRUCTIONS_PER_EVENT: u64 = 10_000;

pub struct Template(Arc<SourceFile>);

impl Template {
    /// Reads the file or, if there is none, the shipped template of that name. Its syntax is checked at once.
    pub fn load(path: &Path, model: &Model) -> Result<Template> {
        let shipped = SHIPPED.iter().find(|(name, ..)| path.file_name() == Some(name.as_ref()) && !path.is_file());
        let template = Template(match shipped {
            Some((name, untimed, timed)) => SourceFile::new(*name, if model.is_timed() { timed } else { untimed }),
            None => files::read(path).map_err(|error| error.help("a template is a file, `pytest` or `rust`"))?,
        });
        environment().template_from_str(&template.0.text).map_err(|cause| template.error(&cause))?;
        Ok(template)
    }

    /// Fails if it asks for scripts of a kind that the model's tests do not have.
    pub fn check(&self, model: &Model) -> Result<()> {
        if self.uses("scripts") {
            script::check(model).map_err(|error| error.help("a template for such a model uses `timed_scripts`"))?;
        }
        if self.uses("timed_scripts") && !model.is_timed() {
            return Err(Error::usage("the template uses `timed_scripts`, and the model has no clocks"));
        }
        Ok(())
    }

    fn uses(&self, name: &str) -> bool {
        environment().template_from_str(&self.0.text).is_ok_and(|own| own.undeclared_variables(false).contains(name))
    }

    pub fn render(&self, Suite { coverage, tests, .. }: &Suite) -> Result<String> {
        let model = coverage.model();
        // Scripts take time to work out, and not every suite has them.
        let scripts = if self.uses("scripts") { script::scripts(coverage, tests)? } else { Vec::new() };
        let timed_scripts = if self.uses("timed_scripts") { timed::scripts(coverage, tests)? } else { Vec::new() };
        let windows = timed_scripts.iter().map(timed::TimedScript::window_count);
        let choices: usize = scripts.iter().map(script::Script::choice_count).chain(windows).sum();
        let events: usize = tests.iter().flat_map(|test| &test.steps).map(|step| 1 + step.messages.len()).sum();
        let tests: Vec<Value> = tests.iter().map(|test| test_context(&coverage.loaded, test)).collect();
        let mut environment = environment();
        environment.set_fuel(Some(BASE_INSTRUCTIONS + INSTRUCTIONS_PER_EVENT * (events + choices) as u64));
        let (_, python_driver) = PYTHON_DRIVER.split_once("\nimport").expect("its imports follow its docstring");
        let public = crate::api::model::Model(coverage.loaded.clone());
        let context = json!({
            "model": model.name,
            "inputs": Value::from_iter(public.inputs()),
            "types": public.types(),
            "shapes": shapes(model),
            "tests": tests,
            "scripts": scripts,
            "timed_scripts": timed_scripts,
            "python_driver": format!("import{python_driver}"),
            "rust_interface": RUST_INTERFACE,
        });
        environment.render_str(&self.0.text, Serde(&context)).map_err(|cause| self.error(&cause))
    }

    fn error(&self, cause: &minijinja::Error) -> Error {
        let span = cause.range().map_or_else(|| self.0.position(cause.line().unwrap_or(1), 1), |at| self.0.span(at));
        match (cause.kind(), cause.detail()) {
            (ErrorKind::OutOfFuel, _) => Error::at(&span, "the template runs for too long"),
            (kind, Some(detail)) => Error::at(&span, format!("{kind}: {detail}")),
            (kind, None) => Error::at(&span, kind.to_string()),
        }
    }
}

/// For each output, its parameters that are no single number or name. JSON alone cannot tell a set from a list.
fn shapes(model: &Model) -> Value {
    fn shape(ty: &Type) -> Value {
        match ty.without_optional() {
            Type::Set(member) | Type::WideSet(member) => json!(["set", shape(member)]),
            Type::List { element, .. } | Type::Array { element, .. } => json!(["list", shape(element)]),
            Type::Struct(fields) => {
                json!(["struct", Value::from_iter(fields.iter().map(|(name, ty)| (name, shape(ty))))])
            }
            _ => Value::Null,
        }
    }
    let outputs = model.program().actions.iter().filter(|action| action.direction == Direction::Output);
    let shapes = outputs.map(|output| {
        let own = model.program().wholes(&output.parameters).map(|whole| (whole.name, shape(whole.ty)));
        (&output.name, Value::from_iter(own.filter(|(_, shape)| !shape.is_null())))
    });
    shapes.filter(|(_, own)| *own != json!({})).collect()
}

fn test_context(loaded: &Loaded, test: &Test) -> Value {
    let model = &loaded.model;
    let mut last_time = Time::default();
    let events = test.events(model).map(|event| {
        let mut fields = event.fields();
        let time = event.time.unwrap_or(last_time);
        fields.insert("wait".to_owned(), json!(Time(time.0 - std::mem::replace(&mut last_time, time).0)));
        fields.entry("args").or_insert(json!({}));
        fields.entry("edges").or_insert(json!([]));
        fields
    });
    json!({ "name": test.name, "events": events.collect::<Value>(), "steps": altwalker::steps(loaded, test) })
}

fn environment<'a>() -> Environment<'a> {
    let mut environment: Environment = crate::report::template_environment();
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // A misspelt name may be tested, but not printed or looped over as if it were empty.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    for (name, text) in PARTS {
        environment.add_template(name, text).expect("the shipped templates are valid");
    }
    environment.add_filter("python", |Serde(value): Serde<Value>| python(&value));
    environment.add_filter("rust", |Serde(value): Serde<Value>| format!("{:?}", plain_text(&value)));
    environment.add_filter("identifier", |text: &str| super::identifier(text));
    environment
}

fn python(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        // JSON's numbers and strings are Python's too.
        Value::Number(_) | Value::String(_) => value.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(python).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| format!("{}: {}", json!(key), python(value));
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
    }
}
