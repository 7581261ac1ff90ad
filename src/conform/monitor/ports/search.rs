//! Searches for the orders of calls that explain a log, stage by stage.
//!
//! A call is taken as late as possible: only when the goal of a stage needs it, or needs a call that it comes before.
//! Each stage keeps the prefixes that it has met and the moves that it has yet to try, so its work can be done in any
//! order. A *dive* follows one prefix forwards, which finds an explanation quickly. A *sweep* finishes the oldest stage,
//! which is what a failure needs, and what lets a stage be forgotten.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::log::{Log, NO_INPUT, PortId};
use super::moves::{Aim, Context, Mover};
use super::prefix::{Prefix, Progress};
use crate::base::Map;
use crate::base::error::Result;
use crate::conform::monitor::limit::Limit;

/// How many tasks a dive spends on one stage, besides one for each choice of the prefix that it came with.
const TASKS_OF_A_DIVE: usize = 8;
/// After this much work without coming further, sweeps get as much work as dives.
const WORK_BEFORE_SWEEPS: u64 = 2_000;
/// The work that keeping a prefix counts as, so that a limit on work limits memory too.
const WORK_OF_A_PREFIX: u64 = 30;

#[derive(Clone, Copy)]
enum Task {
    /// Meet the entry at this position.
    Enter(usize),
    /// List the moves of the prefix at this position, on other ports than the goal's.
    Branch(usize),
    /// Take the next call of this choice of the prefix at this position.
    Move(usize, Progress),
}

type Tasks = VecDeque<Task>;

/// The work on one stage.
#[derive(Default)]
struct Level {
    /// The prefixes that have met the goal of the stage before.
    entries: Vec<Prefix>,
    /// `None` once another stands for it.
    met: Vec<Option<Prefix>>,
    /// Positions in `met`, by the serial number of the node.
    by_node: Map<u64, SmallVec<[usize; 2]>>,
    tasks: Tasks,
}

impl Level {
    fn new(entries: Vec<Prefix>) -> Level {
        Level { tasks: (0..entries.len()).rev().map(Task::Enter).collect(), entries, ..Level::default() }
    }
}

pub struct Search {
    pub mover: Mover,
    /// Up to the last stage that has an entry.
    levels: VecDeque<Level>,
    first_stage: usize,
    /// No stage before this one has a task.
    swept: usize,
}

impl Search {
    pub fn new(aim: Aim, starts: Vec<Prefix>) -> Search {
        let mut mover = Mover::default();
        mover.aim = aim;
        Search { mover, levels: [Level::new(starts)].into(), first_stage: 0, swept: 0 }
    }

    pub fn first_stage(&self) -> usize {
        self.first_stage
    }

    pub fn last_stage(&self) -> usize {
        self.first_stage + self.levels.len() - 1
    }

    fn level(&mut self, stage: usize) -> &mut Level {
        &mut self.levels[stage - self.first_stage]
    }

    /// The prefixes that are known to explain the stages before `stage`.
    pub fn entries(&self, stage: usize) -> &[Prefix] {
        self.levels.get(stage - self.first_stage).map_or(&[], |level| &level.entries)
    }

    /// The prefixes that were met in `stage` or later.
    pub fn met_from(&self, stage: usize) -> impl Iterator<Item = &Prefix> {
        self.levels.iter().skip(stage.saturating_sub(self.first_stage)).flat_map(|level| level.met.iter().flatten())
    }

    /// Whether the work on the oldest stage may have to be done again when more events come.
    pub fn is_provisional(&self) -> bool {
        self.mover.relied_on.values().any(|&stage| stage <= self.first_stage)
    }

    /// Call this before the log gets another event of `port`. It undoes the work that relied on there being none.
    pub fn expect_event(&mut self, log: &Log, port: PortId) {
        let Some(stage) = self.mover.stop_relying_on(port) else { return };
        if stage < self.first_stage {
            // It is too late to check the outputs that were guessed, so the prefixes with guesses must go.
            let logged = log.port(port).outputs_from(self.first_stage);
            self.levels[0].entries.retain_mut(|prefix| {
                let all = prefix.choices_of(port);
                let checked = Vec::from_iter(all.iter().copied().filter(|choice| choice.ahead as usize <= logged));
                let is_left = all.is_empty() || !checked.is_empty();
                prefix.set_choices(port, &checked);
                is_left
            });
        }
        self.go_back_to(stage);
    }

    /// Undoes all work that relied on what the log had yet to show.
    pub fn expect_no_events(&mut self) {
        if let Some(stage) = self.mover.relied_on.drain().map(|(_, stage)| stage).min() {
            self.go_back_to(stage);
        }
    }

    fn go_back_to(&mut self, stage: usize) {
        self.mover.is_incomplete |= stage < self.first_stage;
        let stage = stage.clamp(self.first_stage, self.last_stage());
        self.levels.truncate(stage - self.first_stage + 1);
        let level = self.level(stage);
        *level = Level::new(std::mem::take(&mut level.entries));
        self.swept = self.swept.min(stage);
        self.mover.relied_on.retain(|_, first| *first < stage);
    }

    /// Forgets the oldest stage, with any orders that it has yet to try. A later one must have an entry.
    pub fn forget_oldest(&mut self) {
        self.mover.is_incomplete |= self.levels.pop_front().is_some_and(|level| !level.tasks.is_empty());
        self.first_stage += 1;
        self.swept = self.swept.max(self.first_stage);
    }

    /// Once orders are missing anyway, there is no need to know which ports they relied on, unless these are still open.
    pub fn forget_ports_except(&mut self, is_open: impl Fn(PortId) -> bool) {
        if self.mover.is_incomplete {
            self.mover.relied_on.retain(|&port, stage| *stage >= self.first_stage || is_open(port));
        }
    }

    /// Tells whether some order explains the whole log. The work that it takes comes out of `allowance`.
    pub fn explain(&mut self, cx: &mut Context, allowance: &mut u64) -> Result<bool> {
        let (mut farthest, mut fruitless) = (self.last_stage(), 0);
        // While the dives come no further, they begin ever further back, at each stage in turn.
        let (mut distance, mut span) = (0, 1);
        while self.last_stage() < cx.log.end() {
            let Some(oldest) = self.oldest_with_tasks() else { return Ok(false) };
            cx.tracker.check_interrupt()?;
            if *allowance == 0 {
                return Err(Limit::Orders.error());
            }
            if distance > span || distance > farthest - oldest {
                (distance, span) = (0, span + 1);
            }
            let mut spent = self.metered(cx, |search, cx| search.dive(cx, farthest - distance))?;
            distance += 1;
            if self.last_stage() > farthest {
                (farthest, fruitless, distance, span) = (self.last_stage(), 0, 0, 1);
            } else if fruitless > WORK_BEFORE_SWEEPS && !self.mover.is_incomplete {
                let mut share = spent;
                self.sweep(cx, oldest + 1, &mut share)?;
                spent += spent - share;
                farthest = self.last_stage();
            }
            fruitless += spent;
            *allowance = allowance.saturating_sub(spent);
        }
        Ok(true)
    }

    fn oldest_with_tasks(&mut self) -> Option<usize> {
        while self.level(self.swept).tasks.is_empty() {
            if self.swept == self.last_stage() {
                return None;
            }
            self.swept += 1;
        }
        Some(self.swept)
    }

    /// Does the tasks of the stages before `end`, and tells whether `allowance` was enough for that.
    pub fn sweep(&mut self, cx: &mut Context, end: usize, allowance: &mut u64) -> Result<bool> {
        while let Some(stage) = self.oldest_with_tasks().filter(|&stage| stage < end) {
            if *allowance == 0 {
                return Ok(false);
            }
            cx.tracker.check_interrupt()?;
            let mut tasks = std::mem::take(&mut self.level(stage).tasks);
            let task = tasks.pop_front().expect("the stage has tasks");
            let spent = self.metered(cx, |search, cx| search.work_on(cx, stage, task, &mut tasks))?;
            self.level(stage).tasks = tasks;
            *allowance = allowance.saturating_sub(spent);
        }
        Ok(true)
    }

    /// Gives the work that `job` has taken.
    fn metered(&mut self, cx: &mut Context, job: impl FnOnce(&mut Self, &mut Context) -> Result<()>) -> Result<u64> {
        let before = self.mover.work;
        job(self, cx)?;
        Ok(1 + self.mover.work - before)
    }

    /// Does the first task of `stage`, and goes on with what comes of it for as long as that soon meets each goal.
    fn dive(&mut self, cx: &mut Context, first: usize) -> Result<()> {
        let mut tasks = Tasks::new();
        for stage in first..cx.log.end() {
            let Some(task) = self.level(stage).tasks.pop_front() else { break };
            tasks.push_back(task);
            let entries = self.entries(stage + 1).len();
            let mut patience = TASKS_OF_A_DIVE + self.entries(stage).last().map_or(0, |entry| entry.choices.len());
            while patience > 0
                && self.entries(stage + 1).len() == entries
                && let Some(task) = tasks.pop_front()
            {
                self.work_on(cx, stage, task, &mut tasks)?;
                patience -= 1;
            }
            self.level(stage).tasks.append(&mut tasks);
            if self.entries(stage + 1).len() == entries {
                break;
            }
        }
        Ok(())
    }

    /// The tasks that follow from `task` in the same stage go to `tasks`.
    fn work_on(&mut self, cx: &mut Context, stage: usize, task: Task, tasks: &mut Tasks) -> Result<()> {
        let (level, mover) = (&self.levels[stage - self.first_stage], &mut self.mover);
        let goal_port = cx.log.stage(stage).port;
        match task {
            Task::Enter(position) => {
                let mut prefix = level.entries[position].clone();
                prefix.gains.retain(|item| !mover.certain.contains(item));
                cx.log.stage(stage).arrivals.iter().for_each(|&(port, input)| prefix.receive(port, input));
                mover.add_reads(cx, stage, &mut prefix)?;
                self.meet(cx.log, stage, prefix, true, tasks);
            }
            Task::Branch(position) => {
                let Some(prefix) = &level.met[position] else { return Ok(()) };
                tasks.extend(other_calls(mover, cx.log, stage, prefix).map(|choice| Task::Move(position, choice)));
            }
            Task::Move(position, from) => {
                let Some(prefix) = &level.met[position] else { return Ok(()) };
                let mut moves = SmallVec::<[_; 1]>::new();
                for effect in mover.effects(cx, stage, &prefix.node, from)? {
                    if mover.only_leads_to(&effect, &prefix.node, prefix) && prefix.choices.contains(&effect.progress) {
                        continue;
                    }
                    let mut moved = mover.moved(cx, stage, prefix, from, &effect)?;
                    mover.add_reads(cx, stage, &mut moved)?;
                    // A move that does nothing for the goal can as well be made in the next stage.
                    let serves_goal =
                        from.port == goal_port || moved.choices_of(goal_port) != prefix.choices_of(goal_port);
                    moves.push((moved, serves_goal));
                }
                moves.into_iter().for_each(|(moved, serves_goal)| self.meet(cx.log, stage, moved, serves_goal, tasks));
            }
        }
        Ok(())
    }

    /// Keeps `prefix` unless another stands for it. If it `may_leave` and meets the goal, it enters the next stage.
    fn meet(&mut self, log: &Log, stage: usize, mut prefix: Prefix, may_leave: bool, tasks: &mut Tasks) {
        let (level, mover) = (&mut self.levels[stage - self.first_stage], &mut self.mover);
        let rivals = level.by_node.entry(prefix.node.serial).or_default();
        let size = prefix.choices.len() + prefix.gains.by_some.len();
        mover.work += WORK_OF_A_PREFIX + (size + rivals.len() * (1 + size / 8)) as u64;

        let keeps_gains = mover.aim == Aim::AllItems;
        let stands_for = |ours: &Prefix, theirs: &Prefix| {
            ours.offers_all_of(theirs, |port| mover.is_free(log, stage, port))
                && (!keeps_gains || ours.gains.includes(&theirs.gains))
        };
        if rivals.iter().flat_map(|&rival| &level.met[rival]).any(|rival| stands_for(rival, &prefix)) {
            return;
        }
        // Only what is new has to leave, so the entry is made before a rival's gains are merged in.
        let (port, goal) = (log.stage(stage).port, log.stage(stage).goal);
        let own = SmallVec::<[Progress; 4]>::from_slice(prefix.choices_of(port));
        let past = SmallVec::<[Progress; 4]>::from_iter(own.iter().filter_map(|choice| choice.past(goal, log)));
        let is_idle_enough = own.is_empty() && Progress { port, next: NO_INPUT, ahead: 0 }.past(goal, log).is_some();
        let entry = (may_leave && (is_idle_enough || !past.is_empty())).then(|| prefix.clone());

        rivals.retain(|&mut position| {
            let rival = level.met[position].as_ref().expect("a rival has not been replaced");
            if keeps_gains && rival.choices == prefix.choices {
                prefix.gains.merge(&rival.gains);
            }
            level.met[position].take_if(|rival| stands_for(&prefix, rival)).is_none()
        });
        let position = level.met.len();
        rivals.push(position);
        level.met.push(Some(prefix));

        let short = own.iter().filter(|choice| choice.is_waiting() && choice.past(goal, log).is_none());
        if short.clone().next().is_some() {
            tasks.extend(short.map(|&choice| Task::Move(position, choice)));
            tasks.push_back(Task::Branch(position));
        }
        if let Some(mut entry) = entry {
            entry.set_choices(port, &past);
            if stage == self.last_stage() {
                self.levels.push_back(Level::default());
            }
            let next = self.level(stage + 1);
            next.tasks.push_front(Task::Enter(next.entries.len()));
            next.entries.push(entry);
        }
    }
}

/// The waiting calls of `prefix` on other ports than the goal's, those with the earliest deadline first. Of equal calls
/// with no deadline, one is enough.
fn other_calls(mover: &mut Mover, log: &Log, stage: usize, prefix: &Prefix) -> impl Iterator<Item = Progress> + use<> {
    let mut calls = Vec::new();
    for &choice in prefix.choices.iter().filter(|choice| choice.is_waiting() && choice.port != log.stage(stage).port) {
        let port = log.port(choice.port);
        let outputs = port.outputs_from(stage).saturating_sub(choice.ahead as usize);
        let deadline = if outputs > 0 { port.output_from_end(outputs).stage } else { usize::MAX };
        let is_alone = prefix.choices_of(choice.port).len() == 1 && port.input_after(choice.next, stage) == NO_INPUT;
        let kind =
            (is_alone && mover.is_free(log, stage, choice.port)).then(|| port.input(choice.next).observation.serial);
        calls.push((deadline, kind, choice));
    }
    mover.work += prefix.choices.len() as u64;
    calls.sort_unstable();
    calls.dedup_by(|(_, ours, _), (_, theirs, _)| ours.is_some() && ours == theirs);
    calls.into_iter().map(|(_, _, choice)| choice)
}
