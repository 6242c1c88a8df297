//! Temporary file traits. The caller supplies the files, because this crate opens none.

use std::io::{self, Read, Seek, Write};

/// Creates temporary files for values that exceed the memory limit.
///
/// It is implemented for functions that return a file, such as `tempfile::tempfile`.
pub trait TempFileFactory: Send + Sync {
    /// Creates an empty file, which should be deleted on drop.
    fn create_file(&self) -> io::Result<Box<dyn SpillFile>>;
}

/// A seekable temporary file, created by a [`TempFileFactory`].
pub trait SpillFile: Read + Write + Seek + Send {}

impl<T: Read + Write + Seek + Send> SpillFile for T {}

impl<F, T> TempFileFactory for F
where
    F: Fn() -> io::Result<T> + Send + Sync,
    T: SpillFile + 'static,
{
    fn create_file(&self) -> io::Result<Box<dyn SpillFile>> {
        Ok(Box::new(self()?))
    }
}
