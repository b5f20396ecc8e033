//! From when tasks computed to the work that each did, where they shared the cores of hosts.

use itertools::Itertools;

use super::interface::Computed;
use crate::model::Hosts;

/// The time that each task would have taken alone. The `tasks` come with their servers.
///
/// A simulation that shares the `hosts` among tasks with these times, and starts them at the same instants, ends them
/// at the same instants too. So whatever an operating system does otherwise shows up as noise in these times.
pub fn works(tasks: &[(usize, Computed)], hosts: &Hosts) -> Vec<f64> {
    let edges = tasks.iter().enumerate().flat_map(|(index, (server, computed))| {
        [(computed.from, true), (computed.from + computed.length(), false)]
            .map(|edge| (server / hosts.servers, edge, index))
    });
    let edges = edges.sorted_by(|a, b| a.0.cmp(&b.0).then(a.1.0.total_cmp(&b.1.0)));
    // `served` is the work that a task would have done, if it had computed all along.
    let (mut works, mut served, mut last, mut computing) = (vec![0.0; tasks.len()], 0.0, 0.0, 0);
    for (_, (time, is_start), index) in edges {
        served = if computing == 0 { 0.0 } else { served + (time - last) / hosts.slowdown(computing) };
        (last, computing) = (time, if is_start { computing + 1 } else { computing - 1 });
        works[index] = served - works[index];
    }
    works
}

#[test]
fn time_without_a_core_is_no_work() {
    let task =
        |server, from, to| (server, Computed { from, to, encoding: 0.0, waited: None, on_core: None, is_whole: true });
    // Three tasks run at 2/3 until time 3. The fourth has a host to itself.
    let tasks = [task(0, 0.0, 3.0), task(1, 0.0, 5.0), task(2, 0.0, 4.0), task(3, 1.0, 2.5)];
    let hosts = Hosts::new(3, 2.0);
    assert_eq!(works(&tasks, &hosts), [2.0, 4.0, 3.0, 1.5]);
    let contended = Hosts { contention: Some([1.0, 2.0].into()), ..hosts };
    assert_eq!(works(&tasks, &contended), [1.0, 2.5, 1.5, 1.5]);
}
