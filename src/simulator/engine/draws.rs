//! The random part of one replication of the event engine, drawn as it is needed.

use super::Workload;
use super::workload::{draw_one, draw_tasks};
use crate::error::Result;
use crate::model::system::Request;
use crate::numerics::random::{Purpose, Stream};
use crate::simulator::cluster::{Command, JobId, Start};

/// Gaps are drawn this many at a time.
const GAPS_AHEAD: usize = 64;

pub struct Draws {
    gap: Stream,
    class: Stream,
    size: Stream,
    group: Stream,
    service: Stream,
    cancel: Stream,
    decode: Stream,
    gaps: Vec<f64>,
    delays: Vec<f64>,
}

impl Draws {
    pub fn new(workload: &Workload, replication: usize) -> Self {
        let purposes =
            [Purpose::Class, Purpose::Size, Purpose::Group, Purpose::Service, Purpose::Cancel, Purpose::Decode];
        let [class, size, group, service, cancel, decode] =
            purposes.map(|purpose| Stream::new(workload.seed, replication, purpose));
        let gap = Stream::new(workload.arrivals.0, replication, Purpose::Gap);
        Self { gap, class, size, group, service, cancel, decode, gaps: Vec::new(), delays: Vec::new() }
    }

    pub fn request(&self, workload: &Workload, job: JobId) -> Request {
        match &workload.system.mix {
            Some(mix) => mix.request(job, self.class.uniform(job, 0)),
            None => workload.system.request(workload.estimate),
        }
    }

    /// It is asked of each job in turn, from the second on.
    pub fn gap_before(&mut self, workload: &Workload, job: JobId) -> Result<f64> {
        let (index, every) = ((job - 1) as usize % GAPS_AHEAD, workload.arrivals.1);
        if index == 0 {
            self.gaps.clear();
            self.gaps.extend((job * every as u64..).take(GAPS_AHEAD * every).map(|job| self.gap.uniform(job, 0)));
            workload.to_gaps(job * every as u64, 1, &mut self.gaps)?;
        }
        Ok(self.gaps[index * every..][..every].iter().sum())
    }

    /// Replaces `times` by one for each start among the `commands`.
    pub fn task_times(&mut self, workload: &Workload, commands: &[Command], times: &mut Vec<f64>) -> Result<()> {
        let start = |command: &Command| if let Command::Start(start) = *command { Some(start) } else { None };
        times.clear();
        for of_a_job in commands.chunk_by(|a, b| start(a).map(|it| it.job) == start(b).map(|it| it.job)) {
            let Some(Start { job, kind, .. }) = start(&of_a_job[0]) else { continue };
            let (starts, system, first) =
                (|| of_a_job.iter().filter_map(start), workload.system.kind(kind), times.len());
            let uniform =
                |it: Start| self.service.branch(u64::from(it.attempt) << 32 | u64::from(it.part)).uniform(job, it.slot);
            times.extend(starts().map(uniform));
            let times = &mut times[first..];
            draw_tasks(&system.task, times, &mut self.delays, |_| self.group.uniform(job, 0))?;

            if let Some((count, time)) = &system.uncoded {
                let is_uncoded = |it: &Start| it.task + it.part as usize * system.r < *count;
                for (i, start) in starts().enumerate().filter(|(_, it)| is_uncoded(it)) {
                    let (mut work, mut delay) = ([uniform(start)], Vec::new());
                    draw_tasks(time, &mut work, &mut delay, |_| self.group.uniform(job, 0))?;
                    times[i] = work[0];
                    self.delays.get_mut(i).into_iter().zip(delay).for_each(|(place, delay)| *place = delay);
                }
            }
            if let Some(trace) = workload.system.trace() {
                starts()
                    .zip(&mut *times)
                    .for_each(|(it, time)| *time = trace.time(job, it.rank as usize).unwrap_or(*time));
            }
            if let Some(sizes) = &system.job_size {
                let size = draw_one(sizes, self.size.uniform(job, 0), "job_size")?;
                times.iter_mut().for_each(|time| *time *= size);
            }
            if let Some(speeds) = &workload.system.conditions.speeds {
                starts().zip(&mut *times).for_each(|(start, time)| *time /= speeds[start.server]);
            }
            // A task's delay comes once, before its first part.
            let delayed = times.iter_mut().zip(&self.delays).zip(starts());
            delayed.filter(|(_, start)| start.is_fresh).for_each(|((time, delay), _)| *time += delay);
        }
        Ok(())
    }

    /// How long it takes to stop a task that has so long `left`, if it takes any time.
    pub fn cancellation(&self, workload: &Workload, task: Start, left: f64) -> Option<f64> {
        let cancellation = workload.system.kind(task.kind).stopping.as_ref()?;
        Some(cancellation.rest_of_panel(left) + cancellation.time.at(self.cancel.uniform(task.job, task.slot)))
    }

    pub fn decoding(&self, workload: &Workload, job: JobId, kind: usize) -> Result<f64> {
        let decode = workload.system.kind(kind).decode.as_ref();
        decode.map_or(Ok(0.0), |law| draw_one(law, self.decode.uniform(job, 0), "overhead.decode"))
    }
}
