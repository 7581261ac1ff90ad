//! The lamp of efsm/lamp.toml, on a simulated clock. It is right if LAMP_TIMEOUT is from 10 to 12.

pub struct System {
    timeout: f64,
    clock: f64,
    pressed: f64,
    level: &'static str,
    /// The level that the test last heard of.
    reported: &'static str,
}

impl Default for System {
    fn default() -> Self {
        let timeout = std::env::var("LAMP_TIMEOUT").map_or(11.0, |text| text.parse().unwrap());
        System { timeout, clock: 0.0, pressed: 0.0, level: "dark", reported: "dark" }
    }
}

impl super::Implementation for System {
    type Input = String;
    type Output = serde_json::Value;

    fn now(&self) -> Option<f64> {
        Some(self.clock)
    }

    fn step(&mut self, _press: String) -> Vec<Self::Output> {
        self.level = match self.level {
            "dark" => "dim",
            "dim" if self.clock - self.pressed > 2.0 => "dark",
            _ => "bright",
        };
        self.pressed = self.clock;
        Vec::new()
    }

    fn receive(&mut self, timeout: f64) -> Option<Self::Output> {
        if self.level == self.reported {
            self.clock += timeout;
            if self.level == "dark" || self.clock < self.pressed + self.timeout {
                return None;
            }
            (self.clock, self.level) = (self.pressed + self.timeout, "dark");
        }
        self.reported = self.level;
        Some(serde_json::json!({ "light": { "level": self.level } }))
    }
}
