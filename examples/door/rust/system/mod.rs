//! The door for the tests of `--template rust`, and for `obscov::assert_conforms`. With DOOR_FAULT set, its alarm comes
//! one wrong code late.

#[derive(Clone, Copy, Debug, Default)]
enum State {
    #[default]
    Closed,
    Open,
    Locked,
    Alarm,
}

#[derive(Default)]
pub struct System {
    state: State,
    wrong_codes: u32,
}

// The actions of a GraphWalker model have no arguments, so their names will do.
impl super::Implementation for System {
    type Input = String;
    type Output = String;

    fn step(&mut self, input: String) -> Vec<String> {
        let name = input.as_str();
        let tolerated = if std::env::var_os("DOOR_FAULT").is_some() { 3 } else { 2 };
        self.wrong_codes = if name == "e_WrongCode" { self.wrong_codes + 1 } else { 0 };
        self.state = match (self.state, name) {
            (State::Closed, "e_Open") => State::Open,
            (State::Closed, "e_Lock") => State::Locked,
            (State::Open, "e_Close") | (State::Locked, "e_RightCode") => State::Closed,
            (State::Locked, "e_WrongCode") if self.wrong_codes > tolerated => State::Alarm,
            (unchanged, _) => unchanged,
        };
        // The walk starts at a vertex, which is an input with no answer.
        Vec::from_iter(name.starts_with("e_").then(|| format!("v_{:?}", self.state)))
    }
}
