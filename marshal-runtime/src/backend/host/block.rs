//! Decides which of a block's threads can go on from their barriers and warp operations.

use std::cell::Cell;
use std::iter::successors;

use super::abi::{Meeting, Outcome, Scope, WARP};

/// The most turns that a warp gets before the next warp runs, since its threads may be spinning on that one.
const ROUNDS: usize = 64;

/// Why a block has not finished.
pub enum Stop {
    Trap,
    Deadlock(String),
}

/// The state of one warp. Each set of lanes is a bit mask.
#[derive(Clone)]
struct Warp {
    /// The lanes that have not returned from the kernel. One that has counts as arrived at any barrier.
    live: u32,
    ready: u32,
    /// The waiting lanes, indexed by `Scope`.
    waiting: [u32; 3],
    meetings: [Meeting; WARP],
    /// For each ready lane, the `members` and `votes` of the [`Outcome`] that it resumes with.
    outcomes: [(u32, u32); WARP],
}

pub struct Block {
    threads: usize,
    warps: Vec<Warp>,
    /// Each thread's operand in its last finished warp operation. Kernels read it through `Outcome::values`.
    values: Vec<Cell<u64>>,
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)))
        .take_while(|&mask| mask != 0)
        .map(|mask| mask.trailing_zeros() as usize)
}

impl Warp {
    fn those(&self, among: u32, test: impl Fn(&Meeting) -> bool) -> u32 {
        lanes(among).fold(0, |mask, lane| mask | u32::from(test(&self.meetings[lane])) << lane)
    }

    fn release(&mut self, scope: Scope, members: u32, votes: u32) {
        self.waiting[scope as usize] &= !members;
        self.ready |= members;
        lanes(members).for_each(|lane| self.outcomes[lane] = (members, votes));
    }

    /// Finishes each warp operation that every live lane of its mask has reached.
    fn finish_operations(&mut self, values: &[Cell<u64>]) {
        let mut left = self.waiting[Scope::Warp as usize];
        while let Some(lane) = lanes(left).next() {
            let Meeting { group: mask, operation, .. } = self.meetings[lane];
            let members = self.those(left, |other| (other.group, other.operation) == (mask, operation));
            left &= !members;
            if mask & self.live & !members == 0 {
                lanes(members).for_each(|lane| values[lane].set(self.meetings[lane].value));
                self.release(Scope::Warp, members, self.those(members, |meeting| meeting.value != 0));
            }
        }
    }

    /// Releases only the lanes at the earliest `__activemask`, since they may yet join those at a later one.
    fn finish_first_active_mask(&mut self) {
        let asking = self.waiting[Scope::Active as usize];
        if let Some(line) = lanes(asking).map(|lane| self.meetings[lane].group).min() {
            self.release(Scope::Active, self.those(asking, |meeting| meeting.group == line), 0);
        }
    }
}

impl Block {
    pub fn new(threads: usize) -> Self {
        let warp = Warp {
            live: 0,
            ready: 0,
            waiting: [0; 3],
            meetings: Default::default(),
            outcomes: Default::default(),
        };
        let warps = vec![warp; threads.div_ceil(WARP)];
        Self { threads, values: vec![Cell::new(0); warps.len() * WARP], warps }
    }

    /// Runs one block to its end. `resume` starts or continues a thread, until it waits (`Some`) or returns (`None`).
    pub fn run(&mut self, mut resume: impl FnMut(usize, Outcome) -> Option<Meeting>) -> Result<(), Stop> {
        for (index, warp) in self.warps.iter_mut().enumerate() {
            warp.live = u32::MAX >> WARP.saturating_sub(self.threads - index * WARP);
            warp.ready = warp.live;
        }
        while self.warps.iter().any(|warp| warp.ready != 0) {
            (0..self.warps.len()).try_for_each(|index| self.run_warp(index, &mut resume))?;
            self.finish_barriers();
        }
        self.deadlock().map_or(Ok(()), |reason| Err(Stop::Deadlock(reason)))
    }

    fn run_warp(
        &mut self,
        index: usize,
        resume: &mut impl FnMut(usize, Outcome) -> Option<Meeting>,
    ) -> Result<(), Stop> {
        let (warp, values) = (&mut self.warps[index], &self.values[index * WARP..][..WARP]);
        for round in 1..=ROUNDS {
            for lane in lanes(std::mem::take(&mut warp.ready)) {
                let (members, votes) = warp.outcomes[lane];
                match resume(index * WARP + lane, Outcome { members, votes, values: values.as_ptr().cast() })
                {
                    None => warp.live &= !(1 << lane),
                    Some(Meeting { scope: Scope::Trap, .. }) => return Err(Stop::Trap),
                    Some(meeting) => {
                        warp.meetings[lane] = meeting;
                        warp.waiting[meeting.scope as usize] |= 1 << lane;
                    }
                }
            }
            warp.finish_operations(values);
            if warp.ready == 0 || round == ROUNDS {
                warp.finish_first_active_mask();
            }
            if warp.ready == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Releases each barrier that all of its warps have reached.
    fn finish_barriers(&mut self) {
        let at_barrier = |warp: &Warp| warp.waiting[Scope::Block as usize];
        for index in 0..self.warps.len() {
            let Some(lane) = lanes(at_barrier(&self.warps[index])).next() else { continue };
            let width = self.warps[index].meetings[lane].group;
            let count = (width as usize / WARP).max(1);
            let warps = self.warps.chunks_mut(count).nth(index / count).expect("one has this warp");
            if warps.iter().all(|warp| at_barrier(warp) == warp.live)
                && warps
                    .iter()
                    .all(|warp| warp.those(warp.live, |meeting| meeting.group == width) == warp.live)
            {
                let votes = warps
                    .iter()
                    .map(|warp| warp.those(warp.live, |meeting| meeting.value != 0).count_ones())
                    .sum();
                warps.iter_mut().for_each(|warp| warp.release(Scope::Block, warp.live, votes));
            }
        }
    }

    /// Describes two threads that wait for different things, or `None` if every thread has returned.
    fn deadlock(&self) -> Option<String> {
        let threads = self.warps.iter().enumerate().flat_map(|(index, warp)| {
            lanes(warp.live).map(move |lane| (index * WARP + lane, warp.meetings[lane]))
        });
        let mut threads: Vec<_> = threads.collect();
        // A thread at a warp operation is the likelier cause, since it holds up the barriers too.
        let (first, own) = *threads.iter().min_by_key(|(_, meeting)| meeting.scope != Scope::Warp)?;
        threads.retain(|&(thread, other)| {
            let is_awaited = own.scope != Scope::Warp
                || (thread / WARP == first / WARP && own.group >> (thread % WARP) & 1 == 1);
            is_awaited && (other.scope, other.group, other.operation) != (own.scope, own.group, own.operation)
        });
        let waits = |(thread, meeting): (usize, Meeting)| match meeting.scope {
            Scope::Warp => {
                format!("thread {thread} is at a warp operation with the mask {:#010x}", meeting.group)
            }
            _ => format!(
                "thread {thread} is at a barrier for {} threads",
                self.threads.min(meeting.group as usize)
            ),
        };
        let both = [Some((first, own)), threads.first().copied()].into_iter().flatten().map(waits);
        Some(both.collect::<Vec<_>>().join(", but "))
    }
}
