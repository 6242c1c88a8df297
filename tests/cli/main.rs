//! Integration tests that run the `nimsweep` binary. They share one crate to reduce link time.

mod common;

mod configs;
mod conjectures;
mod corruption;
mod dataset;
mod find;
mod formats;
mod leases;
mod limits;
mod misere;
mod play;
mod report;
mod resume;
mod run;
mod selection;
mod settings;
mod shards;
mod shipped_surveys;
mod show;
mod show_sources;
mod slurm;
mod soundness;
mod survey;
mod usage;
mod verify;
