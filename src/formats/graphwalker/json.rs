//! GraphWalker's JSON. Keys that only steer its random walks are passed over.

use std::sync::Arc;

use super::drawing::{Drawing, Edge, Element, Vertex};
use super::gson::{self, Json, Value};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span, Text};
use crate::formats::provenance::sketch;
use crate::model::lang::ast::Name;

pub fn read(file: &Arc<SourceFile>) -> Result<Vec<Drawing>> {
    let whole = gson::parse(file)?;
    let document = Object::of(&whole)?;
    let models = document.objects("models")?;
    if models.is_empty() {
        let error = Error::at(document.span, "this file holds no GraphWalker model");
        return Err(error.help("expected `{\"models\": [...]}`"));
    }
    models.iter().map(|model| drawing(model, file)).collect()
}

fn drawing(model: &Object, file: &SourceFile) -> Result<Drawing> {
    Ok(Drawing {
        name: model.word("name")?.unwrap_or_else(|| file.stem()),
        span: model.span.clone(),
        actions: model.texts("actions")?,
        vertices: model.objects("vertices")?.iter().map(vertex).collect::<Result<_>>()?,
        edges: model.objects("edges")?.iter().map(edge).collect::<Result<_>>()?,
        start: model.text("startElementId")?.and_then(Name::trimmed),
        notes: Vec::new(),
    })
}

fn vertex(object: &Object) -> Result<Vertex> {
    Ok(Vertex { element: element(object)?, shared_state: object.word("sharedState")? })
}

fn edge(object: &Object) -> Result<Edge> {
    Ok(Edge {
        source: object.word("sourceVertexId")?,
        target: object.word("targetVertexId")?,
        element: element(object)?,
        guard: object.text("guard")?,
    })
}

fn element(object: &Object) -> Result<Element> {
    let properties = object.get("properties").map(Object::of_map).transpose()?;
    let property = |key| Some(text(properties.as_ref()?.get(key)?).ok()?.value.as_str());
    let name = object.text("name")?.and_then(Name::trimmed);
    Ok(Element {
        id: object.word("id")?.unwrap_or_default(),
        span: name.as_ref().map_or(object.span, |name| &name.span).clone(),
        name: name.map(|name| name.text).unwrap_or_default(),
        actions: object.texts("actions")?,
        requirements: object.texts("requirements")?.into_iter().filter_map(Name::trimmed).collect(),
        is_blocked: property("blocked") == Some("true"),
        position: sketch::position(property("x"), property("y")),
        bends: Vec::new(),
    })
}

fn text(json: &Json) -> Result<&Text> {
    if let Value::Scalar(text) = &json.value { Ok(text) } else { Err(Error::at(&json.span, "expected a string")) }
}

fn list(json: &Json) -> Result<&[Json]> {
    if let Value::List(items) = &json.value { Ok(items) } else { Err(Error::at(&json.span, "expected a list")) }
}

fn is_present(json: &&Json) -> bool {
    !matches!(json.value, Value::Null)
}

struct Object<'a> {
    members: Vec<(&'a str, &'a Json)>,
    span: &'a Span,
}

impl<'a> Object<'a> {
    fn of(json: &'a Json) -> Result<Self> {
        let Value::Object(members) = &json.value else { return Err(Error::at(&json.span, "expected an object")) };
        Ok(Object { members: members.iter().map(|(key, value)| (key.as_str(), value)).collect(), span: &json.span })
    }

    /// Gson also reads a map from a list of pairs, so an empty list is an empty map.
    fn of_map(json: &'a Json) -> Result<Self> {
        let Value::List(pairs) = &json.value else { return Object::of(json) };
        let member = |pair: &'a Json| match list(pair) {
            Ok([key, value]) => Ok((text(key)?.value.as_str(), value)),
            _ => Err(Error::at(&pair.span, "expected a pair such as `[\"blocked\", true]`")),
        };
        Ok(Object { members: pairs.iter().map(member).collect::<Result<_>>()?, span: &json.span })
    }

    /// The value of `wanted`, unless it is missing or `null`. The last of a repeated key counts.
    fn get(&self, wanted: &str) -> Option<&'a Json> {
        self.members.iter().rfind(|(key, _)| *key == wanted).map(|&(_, value)| value).filter(is_present)
    }

    fn text(&self, key: &str) -> Result<Option<Text>> {
        self.get(key).map(|json| text(json).cloned()).transpose()
    }

    /// The trimmed text of `key`, unless it is missing or blank.
    fn word(&self, key: &str) -> Result<Option<String>> {
        Ok(self.text(key)?.and_then(Name::trimmed).map(|name| name.text))
    }

    /// A missing list is empty, and a `null` in one is passed over.
    fn items(&self, key: &str) -> Result<Vec<&'a Json>> {
        Ok(self.get(key).map(list).transpose()?.unwrap_or_default().iter().filter(is_present).collect())
    }

    fn texts(&self, key: &str) -> Result<Vec<Text>> {
        self.items(key)?.into_iter().map(|json| text(json).cloned()).collect()
    }

    fn objects(&self, key: &str) -> Result<Vec<Object<'a>>> {
        self.items(key)?.into_iter().map(Object::of).collect()
    }
}
