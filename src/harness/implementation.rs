/// A system under test. A new one is made for each test, and dropped after it.
///
/// Inputs and outputs are enums that serde reads and writes, with a variant for each of the model's actions and a field for
/// each of its parameters.
pub trait Implementation {
    /// What the model sends.
    type Input;
    /// What the system answers.
    type Output;

    /// Applies an input, and gives the outputs that it causes at once. A panic fails the test.
    fn step(&mut self, input: Self::Input) -> Vec<Self::Output>;

    /// Gives the next output that has come later, or by itself. With clocks, it waits up to `timeout` units for one.
    fn receive(&mut self, _timeout: f64) -> Option<Self::Output> {
        None
    }

    /// For a virtual clock: sets the time to `now` units after the system was made, and gives `Some` of the outputs that have
    /// fallen due. A system without this method is tested in real time.
    fn advance_to(&mut self, _now: f64) -> Option<Vec<Self::Output>> {
        None
    }

    /// On a virtual clock: when the next timer is due. A system that does not say is polled.
    fn next_due(&self) -> Option<f64> {
        None
    }

    /// For a system that keeps the time itself: the time on its clock, in the model's units.
    fn now(&self) -> Option<f64> {
        None
    }

    /// How far off a time on that clock may be. With 0 it is a virtual clock, which `receive` moves on.
    fn tolerance(&self) -> f64 {
        0.0
    }
}

/// The arguments of an input or output, by name.
pub(crate) type Arguments = serde_json::Map<String, serde_json::Value>;

/// An input as serde writes a variant.
pub(crate) fn variant(name: &str, arguments: Arguments) -> serde_json::Value {
    if arguments.is_empty() { name.into() } else { serde_json::json!({ name: arguments }) }
}

/// The name and the arguments of the output that serde has written as `variant`.
pub(crate) fn action(variant: serde_json::Value) -> std::result::Result<(String, Arguments), String> {
    let only_member =
        variant.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
    match (variant.as_str(), only_member) {
        (Some(name), _) => Ok((name.to_owned(), Arguments::new())),
        (_, Some((name, serde_json::Value::Object(arguments)))) => Ok((name.clone(), arguments.clone())),
        _ => Err(format!("the output {variant} is neither a unit variant nor a variant with named fields")),
    }
}
