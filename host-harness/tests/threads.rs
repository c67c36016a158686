//! This is a program of its own, since only a process's first use of the component can race.

use std::sync::Barrier;
use std::thread;

use review_budget::Policy;

#[test]
fn threads_can_make_their_first_policy_at_once() {
    const THREADS: usize = 16;
    let start = Barrier::new(THREADS);
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                start.wait();
                assert_eq!(Policy::new().unwrap().branch_plan("work").unwrap(), "branch-work");
            });
        }
    });
}
