//! Memory and thread policy: what the machine provides, and what each command needs besides its games.

use std::fs;
use std::path::Path;
use std::time::Duration;

/// Memory of the process without any game or table: the executable, its threads and its output.
pub const PROCESS_BYTES: u64 = 10 << 20;
/// [`PROCESS_BYTES`] plus the buffers for reading or writing one table.
pub const DATASET_PROCESS_BYTES: u64 = PROCESS_BYTES + (6 << 20);
/// [`DATASET_PROCESS_BYTES`] plus one worker's Parquet buffers and one small game.
const MIN_SWEEP_BYTES: u64 = DATASET_PROCESS_BYTES + (8 << 20);
/// Minimum memory limit, for the process and one game. A sweep needs more: see [`estimate_min_memory`].
pub(crate) const MIN_MEMORY: u64 = 16 << 20;
/// Fraction of usable memory that is the default limit. The remainder is left for the page cache,
/// allocator overhead and other processes.
const DEFAULT_MEMORY_FRACTION: f64 = 0.6;
/// Address space of the executable, which counts towards `ulimit -v` but cannot store game data.
const PROGRAM_ADDRESS_SPACE: u64 = 128 << 20;
/// Address space per thread: a stack, and an allocator arena that always reserves 64 MiB.
const THREAD_ADDRESS_SPACE: u64 = 66 << 20;
/// At least the limit divided by this stays usable, since the allocator skips arenas that do not fit.
const MIN_ADDRESS_SPACE_DIVISOR: u64 = 4;
/// Total memory to assume if the system does not report it.
const FALLBACK_MEMORY: u64 = 2 << 30;

/// Memory for one member's record and row, with a canonical string of up to 100 characters.
pub const MEMBER_BYTES: u64 = 750;
const TYPICAL_RULE_LEN: u64 = 100;

/// Time to expand one member and write its row.
const MEMBER_NANOS: u64 = 20_000;
/// Time to process one digit of a rule or one token of an expression.
const STEP_NANOS: u64 = 5;
/// The estimates are approximate, so a sweep is rejected only if it exceeds its time limit by this.
pub(super) const TIME_ESTIMATE_TOLERANCE: Duration = Duration::from_secs(1);

/// Estimates the minimum memory limit, in bytes, for `member_count` members whose canonical strings
/// total `char_count` characters.
pub fn estimate_min_memory(member_count: u64, char_count: u64) -> u64 {
    MIN_SWEEP_BYTES
        + member_count * MEMBER_BYTES
        + char_count.saturating_sub(member_count * TYPICAL_RULE_LEN)
}

/// Estimates the minimum time for `member_count` members whose expansion takes `step_count` steps.
pub fn estimate_min_time(member_count: u64, step_count: u64) -> Duration {
    Duration::from_nanos(member_count * MEMBER_NANOS + step_count * STEP_NANOS)
}

/// Returns the default memory limit in bytes: 60% of the memory available to this process.
pub fn compute_default_memory_limit() -> u64 {
    let [address_space, data_limit] = query_process_limits();
    let address_space = address_space.map_or(u64::MAX, |limit| {
        compute_usable_address_space(limit, compute_default_thread_count())
    });
    let data_limit = data_limit.unwrap_or(u64::MAX);
    let usable_bytes =
        query_usable_memory().unwrap_or(FALLBACK_MEMORY).min(address_space).min(data_limit);
    ((usable_bytes as f64 * DEFAULT_MEMORY_FRACTION) as u64).max(MIN_MEMORY)
}

/// Returns this process's limits on its address space and on its data segment, in bytes.
#[cfg(unix)]
fn query_process_limits() -> [Option<u64>; 2] {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current)
}

#[cfg(not(unix))]
fn query_process_limits() -> [Option<u64>; 2] {
    [None; 2]
}

/// Returns the bytes available for data under an address-space `limit`, with `thread_count` threads.
fn compute_usable_address_space(limit: u64, thread_count: usize) -> u64 {
    let reserved = PROGRAM_ADDRESS_SPACE + THREAD_ADDRESS_SPACE * thread_count as u64;
    limit.saturating_sub(reserved).max(limit / MIN_ADDRESS_SPACE_DIVISOR)
}

/// Returns the smaller of the machine's memory and the limit of this process's cgroups.
fn query_usable_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    // A system without cgroups has no such file.
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let cgroup_limit = find_cgroup_limit(Path::new("/sys/fs/cgroup"), &membership);
    Some(system.total_memory().min(cgroup_limit.unwrap_or(u64::MAX))).filter(|&bytes| bytes > 0)
}

/// Returns the lowest memory limit of the cgroups in `membership`, the text of `/proc/self/cgroup`,
/// and of their ancestors. Slurm and systemd often set the limit on an ancestor. `memory.high`
/// counts as a limit, because the kernel throttles a process above it.
fn find_cgroup_limit(mount_point: &Path, membership: &str) -> Option<u64> {
    let find_limit = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (root, file_names) = match controllers {
            "" => (mount_point.to_owned(), &["memory.max", "memory.high"][..]),
            _ if controllers.split(',').any(|controller| controller == "memory") => {
                (mount_point.join("memory"), &["memory.limit_in_bytes"][..])
            }
            _ => return None,
        };
        let directories =
            Path::new(path.trim_start_matches('/')).ancestors().map(|path| root.join(path));
        let files = directories
            .flat_map(|directory| file_names.iter().map(move |name| directory.join(name)));
        // A cgroup without a limit has no such file, or the word `max` in it.
        files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(find_limit).min()
}

/// Returns the available parallelism, as limited by the CPU affinity mask and the cgroup quota.
pub fn compute_default_thread_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_lowest_cgroup_limit() {
        let mount_point = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/memory.max", "3000\n"),
            ("job/step/memory.max", "max\n"),
            ("job/throttled/memory.high", "2000\n"),
            ("memory/job/memory.limit_in_bytes", "5000\n"),
        ] {
            let path = mount_point.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let find_limit = |membership| find_cgroup_limit(mount_point.path(), membership);
        assert_eq!(find_limit("0::/job/step\n"), Some(3000));
        assert_eq!(find_limit("0::/job/throttled\n"), Some(2000));
        assert_eq!(find_limit("5:cpu:/job\n4:memory:/job/step\n"), Some(5000));
        assert_eq!(find_limit("0::/\n"), None);
    }
}
