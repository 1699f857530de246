//! Work off the window's thread. Each lane runs one job at a time.

use crate::command::{Command, Done};
use chipfit_model::internal::Progress;
use eframe::egui::Context;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// Work that ends sooner than this is not worth a progress bar.
const NOTICEABLE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Files,
    Dialog,
    Answer,
    Outlook,
    Strip,
    Map,
    Log,
}

struct Running {
    lane: Lane,
    progress: Arc<Progress>,
    since: Instant,
}

/// Sends commands to the window from another thread, and wakes it.
#[derive(Clone)]
pub struct Mailbox {
    sender: Sender<(Option<Arc<Progress>>, Command)>,
    context: Context,
}

impl Mailbox {
    /// False once the window is gone.
    pub fn post(&self, command: Command) -> bool {
        self.post_from(None, command)
    }

    fn post_from(&self, job: Option<Arc<Progress>>, command: Command) -> bool {
        let is_delivered = self.sender.send((job, command)).is_ok();
        self.context.request_repaint();
        is_delivered
    }
}

pub struct Jobs {
    pub mailbox: Mailbox,
    receiver: Receiver<(Option<Arc<Progress>>, Command)>,
    running: Vec<Running>,
}

impl Jobs {
    pub fn new(context: &Context) -> Jobs {
        let (sender, receiver) = channel();
        Jobs { mailbox: Mailbox { sender, context: context.clone() }, receiver, running: vec![] }
    }

    pub fn is_free(&self, lane: Lane) -> bool {
        !self.running.iter().any(|job| job.lane == lane)
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Frees the lane at once. Whatever its job still gives is dropped.
    pub fn cancel(&mut self, lane: Lane) {
        self.running.iter().filter(|job| job.lane == lane).for_each(|job| job.progress.cancel());
        self.running.retain(|job| job.lane != lane);
    }

    /// The latest job wins: one that still runs in the lane is cancelled.
    pub fn start(&mut self, lane: Lane, work: impl FnOnce(&Progress) -> Command + Send + 'static) {
        self.cancel(lane);
        let (progress, mailbox) = (Arc::new(Progress::default()), self.mailbox.clone());
        self.running.push(Running { lane, progress: progress.clone(), since: Instant::now() });
        std::thread::spawn(move || {
            let fault = || {
                Done::Failed(
                    "chipfit hit a fault of its own. What is loaded is safe; please report this with the files.".into(),
                )
                .into()
            };
            let command = catch_unwind(AssertUnwindSafe(|| work(&progress))).unwrap_or_else(|_| fault());
            mailbox.post_from(Some(progress), command);
        });
    }

    pub fn finished(&mut self) -> Option<Command> {
        loop {
            let (job, command) = self.receiver.try_recv().ok()?;
            self.running.retain(|running| job.as_ref().is_none_or(|job| !Arc::ptr_eq(job, &running.progress)));
            if job.is_none_or(|job| !job.is_cancelled()) {
                return Some(command);
            }
        }
    }

    /// The work that the user may be waiting for.
    pub fn progress(&self) -> Option<(&'static str, Option<f32>)> {
        self.running.iter().filter(|job| job.lane != Lane::Dialog).find_map(|job| {
            self.mailbox.context.request_repaint_after(NOTICEABLE / 2);
            let is_sweep = matches!(job.lane, Lane::Strip | Lane::Map);
            let label = if is_sweep {
                "Sweeping sizes"
            } else if job.lane == Lane::Files {
                "Working on files"
            } else {
                "Analysing"
            };
            (job.since.elapsed() > NOTICEABLE).then(|| (label, is_sweep.then(|| job.progress.fraction())))
        })
    }
}
