//! Follows every faulty system along one test. A fault costs nothing while its product is the model's own.

use super::simulator::{Detection, Product, Simulator, Stimulus};
use crate::base::Set;
use crate::model::faults::FaultId;

#[derive(Clone)]
pub struct Copies {
    /// The product of the model with itself.
    pub model: Product,
    /// The faults whose products differ from that, in order. One that rejoins the model is still faulty, and may diverge
    /// again.
    pub diverged: Vec<(FaultId, Product)>,
    /// The faults of which this test can tell no more.
    gone: Set<FaultId>,
}

impl Default for Copies {
    fn default() -> Self {
        Copies { model: Product::BEFORE_START, diverged: Vec::new(), gone: Set::default() }
    }
}

impl Copies {
    pub fn product(&self, fault: FaultId) -> Option<Product> {
        match self.diverged.binary_search_by_key(&fault, |&(own, _)| own) {
            Ok(position) => Some(self.diverged[position].1),
            Err(_) => (!self.gone.contains(&fault)).then_some(self.model),
        }
    }

    /// From here on, no fault that has diverged is sure to be detected.
    pub fn doubt_diverged(&mut self) {
        self.diverged.iter_mut().for_each(|(_, product)| product.has_escaped = true);
    }

    /// Forgets the faults that are no longer `wanted`, so that copying this is cheap.
    pub fn retain(&mut self, wanted: impl Fn(FaultId) -> bool) {
        self.diverged.retain(|&(fault, _)| wanted(fault));
        self.gone.retain(|&fault| wanted(fault));
    }

    /// Gives the `wanted` faults that `stimulus` detects. Within one test, a fault that was not wanted must stay so.
    pub fn apply(
        &mut self,
        simulator: &mut Simulator,
        stimulus: Stimulus,
        wanted: impl Fn(FaultId) -> bool,
    ) -> Vec<(FaultId, Detection)> {
        let mut starting = Vec::new();
        let is_dormant = |fault| wanted(fault) && self.product(fault) == Some(self.model);
        simulator.involved(self.model.pairs, stimulus, is_dormant, &mut starting);
        self.diverged.extend(starting.iter().map(|&fault| (fault, self.model)));
        if !starting.is_empty() {
            self.diverged.sort_by_key(|&(fault, _)| fault);
        }

        (self.model, _) = self.model.after(simulator.react(None, self.model.pairs, stimulus));
        let mut detected = Vec::new();
        self.diverged.retain_mut(|(fault, product)| {
            if !wanted(*fault) {
                return false;
            }
            let detection;
            (*product, detection) = product.after(simulator.remembered(*fault, product.pairs, stimulus));
            detected.extend(detection.map(|detection| (*fault, detection)));
            if product.is_over() {
                self.gone.insert(*fault);
            }
            !product.is_over() && *product != self.model
        });
        detected
    }
}

/// How surely `test` detects `fault`, and the fewest of its stimuli that do so.
pub fn detection(simulator: &mut Simulator, fault: FaultId, test: &[Stimulus]) -> Option<(Detection, usize)> {
    let (mut product, mut best) = (Product::BEFORE_START, None);
    for (length, &stimulus) in (1..).zip(test) {
        let detection;
        (product, detection) = product.after(simulator.react(Some(fault), product.pairs, stimulus));
        if detection > best.map(|(detection, _)| detection) {
            best = detection.map(|detection| (detection, length));
        }
        if product.is_over() {
            break;
        }
    }
    best
}
