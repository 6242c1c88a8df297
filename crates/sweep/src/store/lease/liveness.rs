//! Reads lease files and decides whether their holders are alive.
//!
//! A holder keeps a file lock on its lease. On the same kernel and the same inode that lock is
//! conclusive: it survives a suspension and ends with the process. A PID is not, since it may be
//! hidden or reused. In every other case, only the heartbeat shows that the holder is alive.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use sysinfo::System;

use super::LeaseError;
use crate::WarningCallback;
use crate::plan::Shard;
use crate::store::layout::LEASES_DIRECTORY;
use nimsweep_dataset::{STATE_DIRECTORY, list_directory};

/// The interval between heartbeats.
pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
/// A remote lease expires after this long without renewal. A longer timeout delays a job requeued
/// on another node; a shorter one aborts a run whose file server stalled temporarily.
pub const LEASE_TIMEOUT: Duration = Duration::from_secs(20);
/// The timeout of a lease from this machine. Also the minimum wait for a heartbeat on an apparently
/// expired lease, to tolerate clock skew.
const MIN_HEARTBEAT_WAIT: Duration = Duration::from_secs(3);
/// A wait is reported once it is longer than a running holder's next heartbeat would take.
const WAIT_WARNING_DELAY: Duration = Duration::from_millis(1500);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

static HOST_NAME: LazyLock<String> =
    LazyLock::new(|| System::host_name().unwrap_or_else(|_| "unknown".into()));
/// Identifies the running kernel. Host names are not unique, so Linux's boot ID is preferred.
static KERNEL_ID: LazyLock<String> = LazyLock::new(|| {
    let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    boot_id.map_or_else(|_| HOST_NAME.clone(), |id| id.trim().into())
});

/// The JSON contents of a lease file.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeaseHolder {
    /// The host name. Version 0.2 appends a space and the PID namespace.
    host: String,
    process: u32,
    /// The holder's shard, or `None` for an unsharded run or a merge.
    pub shard: Option<Shard>,
    fingerprint: String,
    /// The holder's `KERNEL_ID`. Version 0.2 omits it.
    kernel: Option<String>,
    /// The device and inode of the lease file, if the holder has locked it.
    locked_inode: Option<(u64, u64)>,
}

impl LeaseHolder {
    /// Describes this process as the writer of `shard` for the config with `fingerprint`.
    pub fn for_this_process(shard: Option<Shard>, fingerprint: &str) -> Self {
        Self {
            host: HOST_NAME.clone(),
            process: std::process::id(),
            shard,
            // Include the program version, since shard assignment may differ between versions.
            fingerprint: format!("{fingerprint} {}", env!("CARGO_PKG_VERSION")),
            kernel: Some(KERNEL_ID.clone()),
            locked_inode: None,
        }
    }

    /// Locks `file` and records its inode. If the file system has no locks, records nothing.
    pub fn lock_lease_file(&mut self, file: &File) -> io::Result<()> {
        let metadata = file.metadata()?;
        self.locked_inode = file.try_lock().is_ok().then(|| (metadata.dev(), metadata.ino()));
        Ok(())
    }

    /// Returns `None` if `other` can write concurrently with this holder. Otherwise returns the
    /// part of the error message that names its shard and the reason.
    pub fn describe_conflict(&self, other: &Self) -> Option<String> {
        let reason = match (self.shard, other.shard) {
            (Some(a), Some(b)) if a.count != b.count => ", with a different shard count",
            (Some(a), Some(b)) if a != b && other.fingerprint == self.fingerprint => return None,
            (Some(a), Some(b)) if a != b => " with a different config or version",
            _ => "",
        };
        Some(other.shard.map_or_else(String::new, |shard| format!(" as shard {shard}{reason}")))
    }

    fn host_name(&self) -> &str {
        self.host.split_once(' ').map_or(&self.host, |(name, _)| name)
    }

    fn is_local(&self) -> bool {
        self.kernel.as_ref().map_or(self.host_name() == *HOST_NAME, |id| *id == *KERNEL_ID)
    }

    fn get_timeout(&self) -> Duration {
        if self.is_local() { MIN_HEARTBEAT_WAIT } else { LEASE_TIMEOUT }
    }
}

/// A lease file, as it was when it was first read.
pub struct LeaseFile {
    /// The file's path.
    pub path: PathBuf,
    /// The process that wrote the file.
    pub holder: LeaseHolder,
    renewed_at: SystemTime,
}

/// The current state of a lease file.
struct LeaseProbe {
    renewed_at: SystemTime,
    /// Whether the holder's lock is still held, or `None` if the lock is not conclusive here.
    is_locked: Option<bool>,
}

impl LeaseFile {
    /// Reads the lease files of the sweep in `root`.
    pub fn read_all(root: &Path) -> Result<Vec<Self>> {
        let mut leases = Vec::new();
        for path in list_directory(&root.join(STATE_DIRECTORY).join(LEASES_DIRECTORY))? {
            let Some(mut file) = open_if_present(&path)? else { continue };
            let mut text = Vec::new();
            let renewed_at = (file.read_to_end(&mut text))
                .and_then(|_| file.metadata()?.modified())
                .with_context(|| format!("cannot read {}", path.display()))?;
            // The writer of an incomplete file has yet to check for conflicts, or was killed.
            if let Ok(holder) = serde_json::from_slice(&text) {
                leases.push(Self { path, holder, renewed_at });
            }
        }
        Ok(leases)
    }

    /// Removes the file, unless a concurrent run has already removed it.
    pub fn remove_file(&self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if is_missing(&error) => Ok(()),
            result => result.with_context(|| format!("cannot remove {}", self.path.display())),
        }
    }

    /// Returns whether the holder's lock is held or, failing that evidence, its renewal is recent.
    pub fn is_unexpired(&self) -> Result<bool> {
        let is_recent = |probe: &LeaseProbe| get_age(probe.renewed_at) < self.holder.get_timeout();
        Ok(self.probe_file()?.is_some_and(|probe| probe.is_locked.unwrap_or(is_recent(&probe))))
    }

    /// Returns the file's state, or `None` if it was removed.
    fn probe_file(&self) -> Result<Option<LeaseProbe>> {
        let Some(file) = open_if_present(&self.path)? else { return Ok(None) };
        let metadata = file.metadata()?;
        // A copy of a lease file has another inode, which its holder has not locked.
        let is_conclusive = self.holder.is_local()
            && self.holder.locked_inode == Some((metadata.dev(), metadata.ino()));
        let is_locked = match is_conclusive.then(|| file.try_lock_shared()) {
            Some(Ok(())) => Some(false),
            Some(Err(TryLockError::WouldBlock)) => Some(true),
            Some(Err(TryLockError::Error(_))) | None => None,
        };
        Ok(Some(LeaseProbe { renewed_at: metadata.modified()?, is_locked }))
    }

    /// Returns whether the holder is alive, or `None` if `wait_time` was too short to decide.
    fn check_liveness(&self, wait_time: Duration) -> Result<Option<bool>> {
        let Some(probe) = self.probe_file()? else { return Ok(Some(false)) };
        let idle_time = wait_time.max(get_age(probe.renewed_at));
        Ok(match probe.is_locked {
            Some(false) => Some(false),
            _ if probe.renewed_at != self.renewed_at => Some(true),
            // A killed process keeps its lock until the kernel has freed its memory.
            _ if wait_time < MIN_HEARTBEAT_WAIT => None,
            Some(true) => Some(true),
            None => (idle_time >= self.holder.get_timeout()).then_some(false),
        })
    }
}

impl fmt::Display for LeaseFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (process, host) = (self.holder.process, self.holder.host_name());
        write!(f, "PID {process} on host {host}, with the lease file {}", self.path.display())
    }
}

/// Polls all `leases` concurrently until each is renewed, released or expired. Returns those whose
/// holders are alive. Fails with [`LeaseError::Interrupted`] once `is_signaled` is true.
pub fn wait_for_heartbeats<'a>(
    leases: &'a [LeaseFile],
    warn: WarningCallback,
    is_signaled: &dyn Fn() -> bool,
) -> Result<Vec<&'a LeaseFile>> {
    let (start_time, mut has_warned) = (Instant::now(), false);
    let (mut undecided, mut live) = (Vec::from_iter(leases), Vec::new());
    loop {
        let wait_time = start_time.elapsed();
        for lease in std::mem::take(&mut undecided) {
            match lease.check_liveness(wait_time)? {
                Some(true) => live.push(lease),
                Some(false) => {}
                None => undecided.push(lease),
            }
        }
        let Some(first) = undecided.first() else { return Ok(live) };
        if wait_time >= WAIT_WARNING_DELAY && !std::mem::replace(&mut has_warned, true) {
            let (count, seconds) = (undecided.len(), LEASE_TIMEOUT.as_secs());
            let noun = if count == 1 { "lease" } else { "leases" };
            warn(format!("waiting up to {seconds} s for {count} unrenewed {noun}: {first}"));
        }
        if is_signaled() {
            bail!(LeaseError::Interrupted);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// Opens `path`, which also bypasses the NFS attribute cache. Returns `None` if it does not exist.
pub fn open_if_present(path: &Path) -> Result<Option<File>> {
    match File::open(path) {
        Err(error) if is_missing(&error) => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle)
}

/// Returns the time since `time`, or zero if clock skew places it in the future.
fn get_age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}
