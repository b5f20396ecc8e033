//! Latencies from queueing theory. None of this uses kofn.

pub struct Truth {
    pub mean: f64,
    pub p99: f64,
}

impl Truth {
    pub fn metrics(&self) -> Vec<(&'static str, f64)> {
        vec![("latency.mean", self.mean), ("latency.p99", self.p99)]
    }
}

/// The mean wait in M/G/1 by Pollaczek and Khinchine, from the first two moments of the service.
pub fn mg1_wait(lambda: f64, [first, second]: [f64; 2]) -> f64 {
    lambda * second / (2.0 * (1.0 - lambda * first))
}

/// The mean latency of M/M/1 with μ = 1, whose server fails after an exponential time of mean `up`.
///
/// `down` has the first two moments of a repair. A job's service is stretched by the repairs that interrupt it, and a
/// job that finds the server down waits for the rest of that repair too.
pub fn breakdowns(lambda: f64, up: f64, down: [f64; 2]) -> f64 {
    let (stretch, spread) = (1.0 + down[0] / up, down[1] / up);
    stretch + mg1_wait(lambda, [stretch, 2.0 * stretch * stretch + spread]) + spread / (2.0 * stretch)
}

/// The latency of M/M/1, which is exponential with rate μ − λ.
pub fn exponential(rate: f64) -> Truth {
    Truth { mean: 1.0 / rate, p99: 100f64.ln() / rate }
}

/// For μ = 1. The latency is exponential with rate 1 − σ, where σ = exp(−gap (1 − σ)).
pub fn dm1(gap: f64) -> Truth {
    exponential(1.0 - (0..10_000).fold(0.0, |sigma: f64, _| (-gap * (1.0 - sigma)).exp()))
}

/// With Erlang's probability a job waits, for an exponential time of rate cμ − λ.
pub fn mmc(servers: u32, lambda: f64, mu: f64) -> Truth {
    let (c, offered) = (f64::from(servers), lambda / mu);
    let (_, fewer) = (1..=servers).rev().fold((1.0, 0.0), |(term, sum), busy| {
        let term = term * f64::from(busy) / offered;
        (term, sum + term)
    });
    let (waits, drain) = (1.0 / (1.0 + (1.0 - offered / c) * fewer), c * mu - lambda);
    let beyond = |t: f64| (-mu * t).exp() + waits * mu * ((-mu * t).exp() - (-drain * t).exp()) / (drain - mu);
    let p99 = (0..).map(|i| f64::from(i) * 1e-6 / mu).find(|&t| beyond(t) < 0.01).unwrap_or(f64::NAN);
    Truth { mean: 1.0 / mu + waits / drain, p99 }
}

/// From the first two moments and the survival function S of the service. The distribution G of the
/// latency solves G(t) = (1 − ρ)(1 − S(t)) + λ ∫ G(t − y) S(y) dy, here by the trapezoid rule.
pub fn mg1(lambda: f64, [first, second]: [f64; 2], survival: impl Fn(f64) -> f64) -> Truth {
    const STEP: f64 = 0.002;
    // At a jump, the rule needs the average of the two sides.
    let survival = |t: f64| survival(t - 1e-9).midpoint(survival(t + 1e-9));
    let idle = 1.0 - lambda * first;
    let (mut s, mut g) = (Vec::new(), vec![0.0]);
    while g[g.len() - 1] < 0.99 {
        let at_t = survival(g.len() as f64 * STEP);
        let inner: f64 = g.iter().rev().zip(&s).map(|(g, s)| g * s).sum();
        g.push((idle * (1.0 - at_t) + lambda * STEP * inner) / (1.0 - lambda * STEP / 2.0));
        s.push(at_t);
    }
    let (last, before) = (g[g.len() - 1], g[g.len() - 2]);
    let p99 = STEP * ((g.len() - 1) as f64 - (last - 0.99) / (last - before));
    Truth { mean: first + mg1_wait(lambda, [first, second]), p99 }
}

/// The mean latency of M/M/1 in two states, with these rates of `arrivals` and of `service`, and exponential spells of
/// these `means`. It is a quasi-birth-death process, whose chances fall from level to level by a matrix R.
pub fn modulated(arrivals: [f64; 2], service: [f64; 2], means: [f64; 2]) -> f64 {
    type Matrix = [[f64; 2]; 2];
    let of = |entry: &dyn Fn(usize, usize) -> f64| -> Matrix { [0, 1].map(|i| [0, 1].map(|j| entry(i, j))) };
    let times = |a: Matrix, b: Matrix| of(&|i, j| a[i][0] * b[0][j] + a[i][1] * b[1][j]);
    // R solves Λ + R (Q − Λ − M) + R² M = 0. Each step divides by the rate of leaving a state.
    let step = |r: Matrix, _| {
        let entering = |i: usize, j: usize| f64::from(i == j) * arrivals[i] + r[i][1 - j] / means[1 - j];
        of(&|i, j| (entering(i, j) + times(r, r)[i][j] * service[j]) / (arrivals[j] + service[j] + 1.0 / means[j]))
    };
    let r = (0..200_000).fold([[0.0; 2]; 2], step);
    let determinant = (1.0 - r[0][0]) * (1.0 - r[1][1]) - r[0][1] * r[1][0];
    let inverse = of(&|i, j| if i == j { 1.0 - r[1 - i][1 - i] } else { r[i][j] } / determinant);
    // The mean number of jobs is π R (I − R)⁻¹ 1, where π has the shares of the two states.
    let (queue, shares) = (times(r, inverse), means.map(|mean| mean / (means[0] + means[1])));
    let mean = |of: &dyn Fn(usize) -> f64| shares[0] * of(0) + shares[1] * of(1);
    mean(&|i| queue[i][0] + queue[i][1]) / mean(&|i| arrivals[i])
}

/// The throughput and the mean latency of `clients` that `think` between jobs on one exponential server of rate 1, by
/// mean value analysis.
pub fn repairman(clients: u32, think: f64) -> (f64, f64) {
    (1..=clients).fold((0.0, 0.0), |(throughput, latency), count| {
        let latency = 1.0 + throughput * latency;
        (f64::from(count) / (think + latency), latency)
    })
}
