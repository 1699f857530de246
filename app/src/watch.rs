//! Notices when an open file changes on disk: a model exported again, or a log that is still being written.

use crate::command::{Command, Task};
use crate::jobs::Mailbox;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, SystemTime};

/// Polling works on network drives and in containers, where change notifications do not arrive.
const INTERVAL: Duration = Duration::from_millis(700);

type Stamp = Option<(SystemTime, u64)>;

struct Watched {
    /// A model is read only once it has stopped changing; a log is read as it grows.
    waits_for_quiet: bool,
    read: Stamp,
    seen: Stamp,
}

fn stamp(path: &Path) -> Stamp {
    let about = path.metadata().ok().filter(|about| about.is_file() && about.len() > 0)?;
    Some((about.modified().ok()?, about.len()))
}

pub struct Watcher(Sender<Vec<(PathBuf, bool)>>);

impl Watcher {
    pub fn new(mailbox: Mailbox) -> Watcher {
        let (sender, receiver) = channel::<Vec<(PathBuf, bool)>>();
        std::thread::spawn(move || {
            let mut files: BTreeMap<PathBuf, Watched> = BTreeMap::new();
            loop {
                match receiver.recv_timeout(if files.is_empty() { Duration::MAX } else { INTERVAL }) {
                    Ok(paths) => {
                        files.retain(|path, _| paths.iter().any(|wanted| wanted.0 == *path));
                        for (path, waits_for_quiet) in paths {
                            let now = stamp(&path);
                            files.entry(path).or_insert(Watched { waits_for_quiet, read: now, seen: now });
                        }
                    }
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => files.iter_mut().for_each(|(path, file)| {
                        let before = std::mem::replace(&mut file.seen, stamp(path));
                        if file.seen.is_some()
                            && file.seen != file.read
                            && (!file.waits_for_quiet || file.seen == before)
                        {
                            file.read = file.seen;
                            mailbox.post(Command::Do(Task::Reload(path.clone())));
                        }
                    }),
                }
            }
        });
        Watcher(sender)
    }

    /// Each path with whether it is a model.
    pub fn watch(&self, paths: Vec<(PathBuf, bool)>) {
        // The thread ends only when this sender is dropped.
        let _ = self.0.send(paths);
    }
}
