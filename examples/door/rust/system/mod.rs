//! The door for the tests of `--template rust`. With DOOR_FAULT set, its alarm comes one wrong code late.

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

impl System {
    pub fn send(&mut self, name: &str, _args: &[(&str, &str)]) {
        let tolerated = if std::env::var_os("DOOR_FAULT").is_some() { 3 } else { 2 };
        self.wrong_codes = if name == "e_WrongCode" { self.wrong_codes + 1 } else { 0 };
        self.state = match (self.state, name) {
            (State::Closed, "e_Open") => State::Open,
            (State::Closed, "e_Lock") => State::Locked,
            (State::Open, "e_Close") | (State::Locked, "e_RightCode") => State::Closed,
            (State::Locked, "e_WrongCode") if self.wrong_codes > tolerated => State::Alarm,
            (unchanged, _) => unchanged,
        };
    }

    pub fn receive(&mut self) -> Option<(String, Vec<(String, String)>)> {
        Some((format!("v_{:?}", self.state), Vec::new()))
    }
}
