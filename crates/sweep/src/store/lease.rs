//! Lease-based exclusive write access to a partition, for file systems whose locks are node-local
//! or unsupported.
//!
//! A writer creates a lease file, which it rewrites every second as a heartbeat, and then reads the
//! other leases. Of two concurrent writers, at least one therefore detects the other and withdraws.
//! A lease is removed if its process has exited or its heartbeat has timed out. If that holder is
//! still alive, it detects the removal before its next save and stops.

mod liveness;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::layout::{self, ENTRY_LOCK_FILE, LEASES_DIRECTORY, Partition};
use crate::WarningCallback;
use crate::plan::Shard;
use liveness::{LEASE_TIMEOUT, LeaseFile, LeaseHolder, RENEWAL_INTERVAL};
use nimsweep_dataset::{STATE_DIRECTORY, values};

/// The reason that a run cannot acquire or keep its lease.
#[derive(Debug, thiserror::Error)]
pub enum LeaseError {
    /// A live process holds a conflicting lease.
    #[error(
        "another run is writing {}{conflict}: {holder}; wait for it to finish, or use another --out",
        root.display()
    )]
    Conflict {
        /// The output directory.
        root: PathBuf,
        /// The other run's shard, and the reason that it cannot run concurrently.
        conflict: String,
        /// The other run's PID, host and lease file.
        holder: String,
    },
    /// The lease file of this run no longer exists.
    #[error(
        "this run has lost its lease on {}: another run took over, or {STATE_DIRECTORY}/ was removed",
        .0.display()
    )]
    Lost(PathBuf),
    /// A signal arrived during the wait for other leases.
    #[error("interrupted while waiting for another run's lease; nothing was changed")]
    Interrupted,
}

/// Exclusive write access to a partition. Released on drop.
pub struct WriteLease {
    /// The partition that the lease covers.
    pub partition: Partition,
    path: PathBuf,
    heartbeat_thread: Option<(Sender<()>, JoinHandle<()>)>,
    /// Set once renewals have failed for `LEASE_TIMEOUT`.
    renewal_error: Arc<OnceLock<io::Error>>,
}

impl WriteLease {
    /// Acquires the lease on `partition`, or fails if a conflicting writer is alive. Only distinct
    /// shards with the same `fingerprint` and shard count run concurrently, as they share no games.
    pub fn acquire(partition: Partition, fingerprint: &str, warn: WarningCallback) -> Result<Self> {
        Self::acquire_unless_signaled(partition, fingerprint, warn, &|| false)
    }

    /// Like [`Self::acquire`], but fails with [`LeaseError::Interrupted`] once `is_signaled` is true.
    pub fn acquire_unless_signaled(
        partition: Partition,
        fingerprint: &str,
        warn: WarningCallback,
        is_signaled: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let root = &partition.root;
        layout::check_output_directory(root)?;
        let write_error_context = || format!("cannot write in {}", root.display());
        let holder = LeaseHolder::for_this_process(partition.shard, fingerprint);
        let list_conflicts = || -> Result<Vec<LeaseFile>> {
            let mut leases = LeaseFile::read_all(root)?;
            leases.retain(|other| holder.describe_conflict(&other.holder).is_some());
            Ok(leases)
        };
        loop {
            // Wait without a lease or the entry lock, so that other shards can start meanwhile.
            let conflicts = list_conflicts()?;
            if let Some(live) =
                liveness::wait_for_heartbeats(&conflicts, warn, is_signaled)?.first()
            {
                bail!(LeaseError::Conflict {
                    root: root.clone(),
                    conflict: holder.describe_conflict(&live.holder).unwrap_or_default(),
                    holder: live.to_string(),
                });
            }
            conflicts.iter().try_for_each(LeaseFile::remove_file)?;

            let entry_lock = lock_entry_file(root).with_context(write_error_context)?;
            let lease = Self::create_lease_file(partition.clone(), holder.clone())
                .with_context(write_error_context)?;
            if list_conflicts()?.iter().all(|other| other.path == lease.path) {
                lease.prepare_directories().with_context(write_error_context)?;
                return Ok(lease);
            }
            // Without file locks both writers may withdraw, so each retries after a random delay.
            drop((lease, entry_lock));
            thread::sleep(RENEWAL_INTERVAL.mul_f64(fastrand::f64() / 4.0));
        }
    }

    /// Creates the lease file and starts its heartbeat thread.
    fn create_lease_file(partition: Partition, mut holder: LeaseHolder) -> Result<Self> {
        let directory = partition.root.join(STATE_DIRECTORY).join(LEASES_DIRECTORY);
        fs::create_dir_all(&directory)?;
        let path = directory.join(format!("{:016x}.lock", fastrand::u64(..)));
        let mut file = File::create_new(&path)?;
        let renewal_error = Arc::new(OnceLock::new());
        let mut lease =
            Self { partition, path, heartbeat_thread: None, renewal_error: renewal_error.clone() };
        holder.lock_lease_file(&file)?;
        let text = serde_json::to_vec(&holder)?;
        let mut renew_lease = move || {
            file.rewind()?;
            file.write_all(&text)?;
            file.sync_data()
        };
        renew_lease()?;
        let (stop_sender, stop_receiver) = mpsc::channel();
        let heartbeat_thread = thread::Builder::new().spawn(move || {
            let mut renewed_at = Instant::now();
            while stop_receiver.recv_timeout(RENEWAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                match renew_lease() {
                    Ok(()) => renewed_at = Instant::now(),
                    // The lease is still valid, so the next interval retries.
                    Err(_) if renewed_at.elapsed() < LEASE_TIMEOUT => {}
                    Err(error) => _ = renewal_error.get_or_init(|| error),
                }
            }
        })?;
        lease.heartbeat_thread = Some((stop_sender, heartbeat_thread));
        nimsweep_dataset::sync_directory(&directory)?;
        Ok(lease)
    }

    fn prepare_directories(&self) -> Result<()> {
        let partition = &self.partition;
        for directory in [
            partition.state_directory(),
            partition.checkpoint_directory(),
            partition.root.join(values::DIRECTORY),
        ] {
            fs::create_dir_all(directory)?;
        }
        if partition.shard.is_some() {
            return layout::remove_temp_files(&partition.state_directory());
        }
        layout::remove_temp_files(&partition.root)?;
        Partition::list_partitions(&partition.root)?
            .iter()
            .try_for_each(|partition| layout::remove_temp_files(&partition.state_directory()))
    }

    /// Fails if the lease file was removed or cannot be renewed. Must be called before every save.
    pub fn ensure_valid(&self) -> Result<()> {
        // Open the file, because NFS answers an existence test from its attribute cache.
        if liveness::open_if_present(&self.path)?.is_none() {
            bail!(LeaseError::Lost(self.partition.root.clone()));
        }
        match self.renewal_error.get() {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string()))
                .with_context(|| format!("cannot renew the lease {}", self.path.display())),
            None => Ok(()),
        }
    }
}

impl Drop for WriteLease {
    fn drop(&mut self) {
        if let Some((stop_sender, heartbeat_thread)) = self.heartbeat_thread.take() {
            drop(stop_sender);
            let _ = heartbeat_thread.join();
        }
        // If removal fails, the next run finds the lease expired and removes it.
        let _ = fs::remove_file(&self.path);
    }
}

/// Opens and locks the file that serializes lease creation, so that of two concurrent writers only
/// one withdraws.
fn lock_entry_file(root: &Path) -> io::Result<File> {
    let state_directory = root.join(STATE_DIRECTORY);
    fs::create_dir_all(&state_directory)?;
    let file = File::create(state_directory.join(ENTRY_LOCK_FILE))?;
    // Mutual exclusion does not depend on this lock, which some file systems do not support.
    while file.lock().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {}
    Ok(file)
}

/// Returns the shards of `root` whose lease has not expired, without waiting for a heartbeat.
/// `None` denotes an unsharded run.
pub fn list_running_shards(root: &Path) -> Result<Vec<Option<Shard>>> {
    let mut shards = Vec::new();
    for lease in LeaseFile::read_all(root)? {
        shards.extend(lease.is_unexpired()?.then_some(lease.holder.shard));
    }
    Ok(shards)
}

/// Returns the shards of `root` whose process is alive. Unlike [`list_running_shards`], it waits
/// until each lease is renewed or expires, so it excludes a shard that was just killed.
pub fn wait_for_running_shards(root: &Path, warn: WarningCallback) -> Result<Vec<Option<Shard>>> {
    let leases = LeaseFile::read_all(root)?;
    let live = liveness::wait_for_heartbeats(&leases, warn, &|| false)?;
    Ok(live.iter().map(|lease| lease.holder.shard).collect())
}
