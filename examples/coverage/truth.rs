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

/// The chance that a job waits in M/M/c, by Erlang's formula, and the rate of the exponential time for which it does.
pub fn erlang(servers: u32, lambda: f64, mu: f64) -> (f64, f64) {
    let (c, offered) = (f64::from(servers), lambda / mu);
    let (_, fewer) = (1..=servers).rev().fold((1.0, 0.0), |(term, sum), busy| {
        let term = term * f64::from(busy) / offered;
        (term, sum + term)
    });
    (1.0 / (1.0 + (1.0 - offered / c) * fewer), c * mu - lambda)
}

/// The latency that this `share` of the jobs of M/M/c exceeds.
pub fn mmc_beyond(servers: u32, lambda: f64, mu: f64, share: f64) -> f64 {
    let (waits, drain) = erlang(servers, lambda, mu);
    let beyond = |t: f64| (-mu * t).exp() + waits * mu * ((-mu * t).exp() - (-drain * t).exp()) / (drain - mu);
    (0..).map(|i| f64::from(i) * 1e-5 / mu).find(|&t| beyond(t) < share).unwrap_or(f64::NAN)
}

pub fn mmc(servers: u32, lambda: f64, mu: f64) -> Truth {
    let (waits, drain) = erlang(servers, lambda, mu);
    Truth { mean: 1.0 / mu + waits / drain, p99: mmc_beyond(servers, lambda, mu, 0.01) }
}

/// From the first two moments and the survival function of the service.
pub fn mg1(lambda: f64, moments: [f64; 2], survival: impl Fn(f64) -> f64) -> Truth {
    Truth { mean: moments[0] + mg1_wait(lambda, moments), p99: mg1_beyond(lambda, survival, 0.01) }
}

/// The latency that this `share` of the jobs of M/G/1 exceeds, where the service has the `survival` function S.
///
/// That of the latency solves G(t) = (1 − ρ) S(t) + λ ∫₀ᵗ G(t − y) S(y) dy + λ ∫ₜ^∞ S(y) dy, here by the trapezoid rule.
pub fn mg1_beyond(lambda: f64, survival: impl Fn(f64) -> f64, share: f64) -> f64 {
    const STEP: f64 = 0.002;
    const STEPS: usize = 2_000_000;
    // At a jump, the rule needs the average of the two sides.
    let at = |step: usize| survival(step as f64 * STEP - 1e-9).min(1.0).midpoint(survival(step as f64 * STEP + 1e-9));
    let s = Vec::from_iter((0..=STEPS).map(at));
    let mut rest = vec![0.0; STEPS + 1];
    (0..STEPS).rev().for_each(|i| rest[i] = rest[i + 1] + STEP * s[i].midpoint(s[i + 1]));
    let (idle, mut g) = (1.0 - lambda * rest[0], vec![1.0]);
    while g[g.len() - 1] > share {
        let i = g.len();
        let inner = g[1..].iter().rev().zip(&s[1..]).map(|(g, s)| g * s).sum::<f64>() + s[i] / 2.0;
        g.push((idle * s[i] + lambda * (STEP * inner + rest[i])) / (1.0 - lambda * STEP / 2.0));
    }
    let (last, before) = (g[g.len() - 1], g[g.len() - 2]);
    STEP * ((g.len() - 1) as f64 - (share - last) / (before - last))
}

/// The share of the jobs of M/M/1 with μ = 1 that are dropped at their `deadline`, by Barrer's formula.
pub fn impatient(lambda: f64, deadline: f64) -> f64 {
    let late = (-(1.0 - lambda) * deadline).exp();
    (1.0 - lambda) * late / (1.0 - lambda * late)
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
