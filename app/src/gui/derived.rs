//! The one mechanism behind every result that is worked out from the state.

use super::command::Done;
use super::jobs::{Jobs, Lane};
use chipfit_model::analysis::progress::Progress;

/// Remembers the key that a result was last worked out for. The result is stale under any other key.
pub struct Derived<K> {
    lane: Lane,
    key: Option<K>,
}

impl<K: Clone + PartialEq + Send + 'static> Derived<K> {
    /// A result that has not been worked out yet.
    pub fn in_lane(lane: Lane) -> Self {
        Derived { lane, key: None }
    }

    /// The key of the last job.
    pub fn key(&self) -> Option<&K> {
        self.key.as_ref()
    }

    /// Whether `refresh` would start a job. A sweep gives way to a newer one. Other jobs cannot be stopped, so the
    /// next waits its turn, and a drag shows as many steps as there is time for.
    pub fn is_due(&self, jobs: &Jobs, key: &K) -> bool {
        self.key.as_ref() != Some(key) && (self.lane.is_sweep() || jobs.is_free(self.lane))
    }

    /// Starts `work` off the window's thread, if the result is stale.
    pub fn refresh(&mut self, jobs: &mut Jobs, key: K, work: impl FnOnce(K, &Progress) -> Done + Send + 'static) {
        if self.is_due(jobs, &key) {
            self.key = Some(key.clone());
            jobs.start(self.lane, move |progress| work(key, progress).into());
        }
    }

    /// Drops the job under way, whose result would no longer apply.
    pub fn forget(&mut self, jobs: &mut Jobs) {
        jobs.cancel(&[self.lane]);
        self.key = None;
    }
}
