//! Dynamic scheduling of items with widely varying costs over a given number of threads.

use std::sync::Mutex;

/// Calls `process_item` with each of `items` and its index, on the calling thread and the pool.
///
/// The last items are assumed to be the most expensive. They are scheduled first, one at a time,
/// and the others in growing batches, which balances the load across threads.
pub fn for_each_in_parallel<T: Send>(
    thread_count: usize,
    items: &mut [T],
    process_item: impl Fn(usize, &mut T) + Sync,
) {
    if thread_count == 1 {
        return items.iter_mut().enumerate().for_each(|(index, item)| process_item(index, item));
    }
    let (item_count, remaining) = (items.len(), Mutex::new(items));
    let next_batch = || {
        let mut remaining =
            remaining.lock().expect("the mutex cannot be poisoned: claiming a batch never panics");
        let len = remaining.len();
        let start = len.checked_sub(1 + (item_count - len).min(len) / (4 * thread_count))?;
        Some((start, remaining.split_off_mut(start..)?))
    };
    let process_batches = || {
        while let Some((start, batch)) = next_batch() {
            (start..).zip(batch).for_each(|(index, item)| process_item(index, item));
        }
    };
    rayon::in_place_scope(|scope| {
        (1..thread_count).for_each(|_| scope.spawn(|_| process_batches()));
        process_batches();
    });
}
