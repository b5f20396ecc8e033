//! The random part of one replication of the event engine, drawn as it is needed.

use super::Workload;
use super::workload::draw;
use crate::cluster::{Command, JobId, Start};
use crate::distribution::Law;
use crate::error::Result;
use crate::random::{Purpose, Stream, addend};
use crate::system::Request;

/// Gaps are drawn this many at a time.
const GAPS_AHEAD: usize = 64;

pub struct Draws {
    gap: Stream,
    class: Stream,
    size: Stream,
    service: Stream,
    cancel: Stream,
    decode: Stream,
    gaps: [f64; GAPS_AHEAD],
}

impl Draws {
    pub fn new(seed: u64, replication: usize) -> Self {
        let purposes =
            [Purpose::Gap, Purpose::Class, Purpose::Size, Purpose::Service, Purpose::Cancel, Purpose::Decode];
        let [gap, class, size, service, cancel, decode] =
            purposes.map(|purpose| Stream::new(seed, replication, purpose));
        Self { gap, class, size, service, cancel, decode, gaps: [0.0; GAPS_AHEAD] }
    }

    pub fn request(&self, workload: &Workload, job: JobId) -> Request {
        match &workload.system.mix {
            Some(mix) => mix.request(job, self.class.uniform(job, 0)),
            None => workload.system.request(workload.estimate),
        }
    }

    /// It is asked of each job in turn, from the second on.
    pub fn gap_before(&mut self, workload: &Workload, job: JobId) -> Result<f64> {
        let index = (job - 1) as usize % GAPS_AHEAD;
        if index == 0 {
            self.gaps = std::array::from_fn(|ahead| self.gap.uniform(job + ahead as u64, 0));
            workload.to_gaps(job, 1, &mut self.gaps)?;
        }
        Ok(self.gaps[index])
    }

    /// Replaces `times` by one for each start among the `commands`.
    pub fn task_times(&self, workload: &Workload, commands: &[Command], times: &mut Vec<f64>) -> Result<()> {
        let start = |command: &Command| if let Command::Start(start) = *command { Some(start) } else { None };
        times.clear();
        for of_a_job in commands.chunk_by(|a, b| start(a).map(|it| it.job) == start(b).map(|it| it.job)) {
            let Some(Start { job, kind, .. }) = start(&of_a_job[0]) else { continue };
            let (starts, system, first) =
                (|| of_a_job.iter().filter_map(start), workload.system.kind(kind), times.len());
            let uniform = |start: Start| self.service.uniform(job, start.slot);
            times.extend(starts().map(uniform));
            let times = &mut times[first..];
            draw(&system.service, times).map_err(|error| error.at("service"))?;

            if let Some((count, law)) = &system.uncoded {
                let uncoded = starts().zip(&mut *times).filter(|(start, _)| start.task < *count);
                uncoded.for_each(|(start, time)| *time = law.at(uniform(start)));
            }
            if let Some(trace) = workload.system.trace() {
                for (start, time) in starts().zip(&mut *times) {
                    if let Some(given) = trace.time(job, start.rank) {
                        *time = given + one(trace.delay.as_ref(), addend(uniform(start)), "overhead.task")?;
                    }
                }
            }
            if let Some(sizes) = &system.job_size {
                let size = one(Some(sizes), self.size.uniform(job, 0), "job_size")?;
                times.iter_mut().for_each(|time| *time *= size);
            }
        }
        Ok(())
    }

    /// How long it takes to stop a task that has so long `left`, if it takes any time.
    pub fn cancellation(&self, workload: &Workload, task: Start, left: f64) -> Option<f64> {
        let cancellation = workload.system.kind(task.kind).cancel.as_ref()?;
        Some(cancellation.rest_of_panel(left) + cancellation.time.at(self.cancel.uniform(task.job, task.slot)))
    }

    pub fn decoding(&self, workload: &Workload, job: JobId, kind: usize) -> Result<f64> {
        one(workload.system.kind(kind).decode.as_ref(), self.decode.uniform(job, 0), "overhead.decode")
    }
}

/// A draw of the distribution at `key`, or 0 if there is none.
fn one(law: Option<&Law>, uniform: f64, key: &str) -> Result<f64> {
    let mut time = [uniform];
    law.map_or(Ok(0.0), |law| draw(law, &mut time).map(|()| time[0])).map_err(|error| error.at(key))
}
