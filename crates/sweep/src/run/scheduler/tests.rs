//! Tests of the scheduler on a virtual clock.

use super::*;

/// The time and slices that one class received in a simulated run.
#[derive(Clone, Copy, Default)]
struct TaskUsage {
    seconds: f64,
    slice_count: u32,
}

/// Simulates a single-threaded run on a virtual clock, with 2% overhead per slice. Class 0 also
/// takes `checkpoint_seconds` for each checkpoint load and each save.
fn simulate_run(
    limit: f64,
    equal_time_fraction: Option<f64>,
    priorities: &[f64],
    checkpoint_seconds: f64,
) -> Vec<TaskUsage> {
    let mut now = Instant::now();
    let after = |seconds| now + Duration::from_secs_f64(seconds);
    let (deadline, priority_start) =
        (after(limit), equal_time_fraction.map(|fraction| after(fraction * limit)));
    let budget = SchedulerBudget {
        deadline: Some(deadline),
        priority_start,
        memory: 0,
        idle_memory_limit: 0,
        thread_count: 1,
        worker_count: 1,
    };
    let scheduler =
        Scheduler::new(budget, (0..priorities.len()).map(|representative| (representative, None)));
    let mut usages = vec![TaskUsage::default(); priorities.len()];
    let (mut next, mut last) = (scheduler.take_next_task(now), None);
    while let Some((mut task, slice_duration)) = next {
        if scheduler.compute_remaining_time(&task, now).is_zero() {
            scheduler.retire_task(task);
            next = scheduler.take_next_task(now);
            continue;
        }
        let (representative, start_time) = (task.representative, now);
        task.checkpoint_io_time =
            Duration::from_secs_f64(if representative == 0 { checkpoint_seconds } else { 0.0 });
        if last.replace(representative) != Some(representative) {
            now += task.checkpoint_io_time;
        }
        let compute_time = scheduler
            .compute_slice_end(&task, start_time, slice_duration)
            .saturating_duration_since(now);
        if !compute_time.is_zero() {
            now += compute_time.mul_f64(1.02) + task.checkpoint_io_time;
        }
        let usage = &mut usages[representative];
        (usage.seconds, usage.slice_count) =
            (usage.seconds + (now - start_time).as_secs_f64(), usage.slice_count + 1);
        let stats = SchedulingStats {
            seconds: usage.seconds,
            rate: 1.0,
            priority: priorities[representative],
            ..SchedulingStats::default()
        };
        next = Some(scheduler.reschedule_task(task, start_time..now, stats));
    }
    usages
}

#[test]
fn divides_time_limit_evenly_in_few_slices() {
    for (classes, limit) in [(3, 10.0), (300, 2400.0), (5000, 7200.0), (80, 57600.0)] {
        let fair_share = limit / classes as f64;
        for TaskUsage { seconds, slice_count } in
            simulate_run(limit, None, &vec![1.0; classes], 0.0)
        {
            assert!((0.9..1.15).contains(&(seconds / fair_share)), "{classes} classes");
            assert!(f64::from(slice_count) <= 7.0 + fair_share / 45.0, "{classes} classes");
        }
    }
}

#[test]
fn allocates_by_priority_after_equal_phase() {
    let priorities = [vec![1000.0; 20], vec![250.0; 20], vec![1.0; 360]].concat();
    let usage = simulate_run(3600.0, Some(0.25), &priorities, 0.0);
    let mean = |classes: Range<usize>| {
        usage[classes.clone()].iter().map(|usage| usage.seconds).sum::<f64>() / classes.len() as f64
    };
    assert!(usage[40..].iter().all(|usage| (0.9..1.15).contains(&(usage.seconds / 2.25))));
    assert!((3.0..5.5).contains(&(mean(0..20) / mean(20..40))));
    assert!(usage[..20].iter().all(|usage| usage.seconds > 80.0 && usage.slice_count < 20));
}

#[test]
fn slow_checkpoint_does_not_starve_other_tasks() {
    let usage = simulate_run(3600.0, None, &[1.0; 400], 20.0);
    assert!(usage[0].slice_count <= 2 && usage[0].seconds <= 40.0);
    assert!(usage[1..].iter().all(|usage| (0.9..1.15).contains(&(usage.seconds / 9.0))));
}

#[test]
fn slow_checkpoint_completes_before_deadline() {
    for priorities in [&[1.0][..], &[1000.0, 1.0], &[1.0; 5]] {
        for limit in [600.0, 1860.0, 28_800.0] {
            let usage = simulate_run(limit, Some(0.25), priorities, 30.0);
            let total_seconds: f64 = usage.iter().map(|usage| usage.seconds).sum();
            assert!(
                (limit - 60.0..=limit + 1.0).contains(&total_seconds),
                "used {total_seconds} s of the {limit} s limit"
            );
            assert!(
                f64::from(usage[0].slice_count) <= 8.0 + limit / 400.0,
                "too many slices for a limit of {limit} s"
            );
        }
    }
}

fn create_scheduler(now: Instant, limit: Option<u64>, class_count: usize) -> Scheduler {
    let budget = SchedulerBudget {
        deadline: limit.map(|seconds| now + Duration::from_secs(seconds)),
        priority_start: None,
        memory: 0,
        idle_memory_limit: 0,
        thread_count: 2,
        worker_count: 2,
    };
    let stats = SchedulingStats { remaining_seconds: 10.0, ..SchedulingStats::default() };
    Scheduler::new(budget, (0..class_count).map(|representative| (representative, Some(stats))))
}

#[test]
fn deferred_class_and_final_save_shorten_deadline() {
    let now = Instant::now();
    let scheduler = create_scheduler(now, Some(110), 4);
    scheduler.set_final_save_duration(Duration::from_secs(10));
    scheduler.reserve_time_for(&scheduler.take_next_task(now).unwrap().0, now);
    assert_eq!(scheduler.get_deadline(), Some(now + Duration::from_secs(75)));
}

#[test]
fn time_left_is_bounded_by_longest_class_and_deadline() {
    let now = Instant::now();
    let estimate = |limit, running_seconds: &[f64]| {
        let time_left = create_scheduler(now, limit, 4).estimate_time_left(running_seconds, now);
        time_left.map(|time| time.as_secs())
    };
    assert_eq!([estimate(None, &[2.0]), estimate(None, &[99.0])], [Some(21), Some(99)]);
    assert_eq!([None, Some(7)].map(|limit| estimate(limit, &[f64::INFINITY])), [None, Some(7)]);
}
