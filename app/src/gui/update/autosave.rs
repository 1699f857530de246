//! Puts unsaved work aside before it would be lost, and lists it among the recent files.

use super::Session;
use crate::gui::command::{AfterAutosave, Done};
use crate::gui::jobs::Lane;
use chipfit_model::base::atomic_file::write_atomically;
use chipfit_model::base::error::{ErrorKind, Result};
use chipfit_model::project::Project;
use chipfit_model::project::settings::Settings;
use eframe::egui::ViewportCommand;
use std::path::PathBuf;
use std::time::SystemTime;

const UNSAVED_FOLDER: &str = "unsaved";

impl Session {
    /// Keeps the window open until unsaved work is safe.
    pub fn close_requested(&mut self) {
        if self.has_work_to_keep() {
            self.context.send_viewport_cmd(ViewportCommand::CancelClose);
            self.autosave(AfterAutosave::Quit);
        }
    }

    /// Trying a sample's slider is not work, but writing notes on it is.
    pub(super) fn has_work_to_keep(&self) -> bool {
        let project = &self.state.project;
        let settings = &project.settings;
        let has_notes =
            !settings.layer_notes.is_empty() || !settings.run_notes.is_empty() || !settings.remembered.is_empty();
        self.state.is_unsaved() && (has_notes || !project.is_sample())
    }

    pub(super) fn autosave(&mut self, then: AfterAutosave) {
        let project = self.state.project.clone();
        let home = self.home.clone();
        self.jobs.start(Lane::Autosave, move |_| {
            let path = put_aside(&project, home);
            Done::Autosaved { path, settings: project.settings, then }.into()
        });
    }

    /// If the work could not be kept, the user is told, and doing the same again goes ahead.
    pub(super) fn autosaved(&mut self, path: Result<PathBuf>, settings: Settings, then: AfterAutosave) {
        self.state.saved = Some(settings);
        let path = match path {
            Ok(path) => path,
            Err(cause) => {
                let way_out = "Save the project elsewhere, or do this again to discard it.";
                return self.complain(format!("Your unsaved work could not be kept: {cause} {way_out}"));
            }
        };

        self.add_recent(Some(format!("Unsaved work on {}", self.state.project.title())), &[path]);
        match then {
            AfterAutosave::Quit => self.context.send_viewport_cmd(ViewportCommand::Close),
            AfterAutosave::Replace(loading) => self.loaded(loading),
        }
    }
}

fn put_aside(project: &Project, home: Option<PathBuf>) -> Result<PathBuf> {
    let home = home.ok_or_else(|| ErrorKind::System.error("there is no settings folder"))?;
    let folder = home.join(UNSAVED_FOLDER);
    std::fs::create_dir_all(&folder).map_err(ErrorKind::System.wrap(format!("cannot create {}", folder.display())))?;

    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let path = folder.join(format!("{}.chipfit", now.as_millis()));
    write_atomically(&path, &project.to_bytes()?)?;
    Ok(path)
}
