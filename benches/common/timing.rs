//! Every figure is a whole public call, allocation included, up to a synchronise, in milliseconds.

use std::time::Instant;

use anyhow::Result;
use marshal_runtime::Device;

/// The result is dropped outside the timing.
pub fn once<R>(device: &Device, run: impl FnOnce() -> Result<R>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    let _result = run()?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// Warm, and of at least seven. Quick things are run more often.
pub fn median<R>(device: &Device, mut run: impl FnMut() -> Result<R>) -> Result<f64> {
    median_with(device, || Ok(()), |()| run())
}

/// As `median`, with an input for each run that is made and dropped outside the timing.
pub fn median_with<I, R>(
    device: &Device,
    prepare: impl Fn() -> Result<I>,
    mut run: impl FnMut(&mut I) -> Result<R>,
) -> Result<f64> {
    let mut time = || prepare().and_then(|mut input| once(device, || run(&mut input)));
    time()?;
    let mut times = Vec::new();
    while times.len() < 7 || (times.len() < 501 && times.iter().sum::<f64>() < 150.0) {
        times.push(time()?);
    }
    Ok(middle(times))
}

/// The warm medians of `N` cases that take turns, so that all meet the same state of the host.
pub fn medians_in_turn<const N: usize>(
    turns: usize,
    mut time: impl FnMut(usize) -> Result<f64>,
) -> Result<[f64; N]> {
    let times = (0..=turns).map(|_| (0..N).map(&mut time).collect()).collect::<Result<Vec<Vec<_>>>>()?;
    Ok(std::array::from_fn(|case| middle(times[1..].iter().map(|turn| turn[case]).collect())))
}

pub fn middle(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// One copy of `bytes` from pinned memory, and one to it. `None` on the host device.
pub fn link(device: &Device, bytes: usize) -> Result<Option<[f64; 2]>> {
    let Some(stream) = device.stream() else { return Ok(None) };
    // SAFETY: the copy into it comes before anything reads it.
    let mut pinned = unsafe { stream.context().alloc_pinned_with_flags::<u8>(bytes, 0) }?;
    let mut buffer = stream.alloc_zeros::<u8>(bytes)?;
    let down = median(device, || Ok(stream.memcpy_dtoh(&buffer, &mut pinned)?))?;
    let up = median(device, || Ok(stream.memcpy_htod(&pinned, &mut buffer)?))?;
    Ok(Some([up, down]))
}
