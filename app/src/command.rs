//! What can happen. Views, keys, menus, arguments, jobs and tests all send these.

use crate::cli::Inputs;
use crate::log_rows::LogRows;
use crate::state::{Answer, Outlook, Purpose, View};
use chipfit_model::internal::*;
use std::path::PathBuf;
use std::sync::Arc;

/// Work on files, done in order and off the window's thread.
pub enum Task {
    Start(Box<Inputs>),
    Open(Vec<PathBuf>),
    /// The file changed on disk.
    Reload(PathBuf),
    Paste(String),
    Sample(&'static Sample),
    Remove(SourceId),
    Baseline(PathBuf),
    Write(PathBuf, Format, Chart),
    CopyMarkdown,
    CopyChart(Chart),
    Close,
}

pub enum Command {
    Do(Task),
    /// Ask for a path with the system's dialog.
    Choose(Purpose),
    Save,
    Quit,
    Cancel,
    Dismiss,
    Ask(Question),
    /// To the nearest legal size. A side that is `None` follows the aspect lock.
    Resize {
        width: Option<f64>,
        height: Option<f64>,
    },
    /// Along the slider, which keeps its aspect ratio.
    Slide(Size),
    Step(isize),
    /// Changes between `true` and `false` are one step for undo.
    Dragging(bool),
    BackToLog,
    Undo,
    Redo,
    Pin(Option<Question>),
    Edit(Box<dyn FnOnce(&mut Settings) + Send>),
    Look(Box<dyn FnOnce(&mut View) + Send>),
    Select(Option<LayerId>),
    SelectNext(isize),
    ShowLine(Place),
    NextFinding(isize),
    Done(Box<Done>),
}

/// What a job gives back.
pub enum Done {
    Loaded(Box<Loading>),
    Written {
        path: PathBuf,
        settings: Option<Box<Settings>>,
    },
    CopiedText(String),
    CopiedPicture(Raster),
    /// With the count of the project's changes that it was worked out for.
    Answered(u64, Result<Arc<Answer>>),
    Outlook(Outlook),
    Strip(Strip),
    Map(SizeMap),
    LogRows(LogRows),
    Failed(String),
    Nothing,
}

#[derive(Default)]
pub struct Loading {
    pub project: Project,
    /// It replaces what was open, settings and all.
    pub is_fresh: bool,
    pub is_reload: bool,
    pub is_baseline: bool,
    /// It holds something that is in no file.
    pub is_unsaved: bool,
    pub paths: Vec<PathBuf>,
    pub project_path: Option<PathBuf>,
    pub errors: Vec<String>,
}

impl Command {
    pub fn look(change: impl FnOnce(&mut View) + Send + 'static) -> Command {
        Command::Look(Box::new(change))
    }

    pub fn edit(change: impl FnOnce(&mut Settings) + Send + 'static) -> Command {
        Command::Edit(Box::new(change))
    }
}

impl From<Done> for Command {
    fn from(done: Done) -> Command {
        Command::Done(Box::new(done))
    }
}
