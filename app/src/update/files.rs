//! Opening, saving and exporting, as the window sees them.

use super::tasks;
use crate::app::App;
use crate::command::{Command, Done, Loading, Task};
use crate::jobs::Lane;
use crate::keys;
use crate::state::{Dialog, Purpose, Recent, State};
use chipfit_model::internal::*;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const RECENT_FILES: usize = 10;
const UNSAVED_FOLDER: &str = "unsaved";
/// Where Linux has no dialog to show, it answers as if cancelled, but sooner than a person could.
const TOO_QUICK: Duration = Duration::from_millis(400);

impl Purpose {
    pub fn task(self, mut paths: Vec<PathBuf>) -> Option<Task> {
        Some(match self {
            Purpose::Open | Purpose::OpenFolder if paths.is_empty() => return None,
            Purpose::Open | Purpose::OpenFolder => Task::Open(paths),
            Purpose::Baseline => Task::Baseline(paths.pop()?),
            Purpose::Write(format, chart) => {
                let path = paths.pop()?;
                Task::Write(
                    if Format::of(&path) == Ok(format) { path } else { path.with_added_extension(format.ending()) },
                    format,
                    chart,
                )
            }
        })
    }
}

impl App {
    pub(super) fn queue(&mut self, task: Task) {
        let needs_files = matches!(task, Task::Write(..) | Task::CopyMarkdown | Task::CopyChart(_) | Task::Baseline(_));
        let is_queued = |other: &Task| matches!((other, &task), (Task::Reload(a), Task::Reload(b)) if a == b);
        if needs_files && self.state.project.is_empty() {
            self.tell("Nothing is open yet. Open a model or a log first.", true);
        } else if !self.tasks.iter().any(is_queued) {
            self.tasks.push_back(task);
        }
    }

    pub(super) fn start_task(&mut self) {
        let is_open = |path: &PathBuf| self.state.project.files().any(|file| file.path.as_ref() == Some(path));
        self.tasks.retain(|task| if let Task::Reload(path) = task { is_open(path) } else { true });
        if let Some(task) = self.tasks.pop_front_if(|_| self.jobs.is_free(Lane::Files)) {
            let project = self.state.project.clone();
            self.jobs.start(Lane::Files, move |_| {
                tasks::run(task, project).unwrap_or_else(|cause| Done::Failed(cause.to_string())).into()
            });
        }
    }

    pub(super) fn choose(&mut self, purpose: Purpose) {
        let stem = Path::new(self.state.project.title())
            .file_stem()
            .map_or("report".into(), |stem| stem.to_string_lossy().into_owned());
        let name = match purpose {
            Purpose::Write(format @ (Format::Svg | Format::Png), chart) => {
                format!("{stem}-{}.{}", chart.id(), format.ending())
            }
            Purpose::Write(format, _) => format!("{stem}.{}", format.ending()),
            _ => String::new(),
        };
        // macOS wants the dialog made on this thread; only the waiting goes to another.
        let (dialog, since) = (rfd::AsyncFileDialog::new(), Instant::now());
        let answer: std::pin::Pin<Box<dyn Future<Output = Option<Vec<rfd::FileHandle>>> + Send>> = match purpose {
            Purpose::Open => Box::pin(dialog.pick_files()),
            Purpose::OpenFolder => Box::pin(one(dialog.pick_folder())),
            Purpose::Baseline => Box::pin(one(dialog.add_filter("ONNX model", &["onnx"]).pick_file())),
            Purpose::Write(format, _) => {
                Box::pin(one(dialog.set_file_name(&name).add_filter(format.ending(), &[format.ending()]).save_file()))
            }
        };
        self.jobs.start(Lane::Dialog, move |_| match pollster::block_on(answer) {
            Some(files) => purpose
                .task(files.iter().map(|file| file.path().to_owned()).collect())
                .map_or(Done::Nothing.into(), Command::Do),
            None if since.elapsed() < TOO_QUICK => keys::dialog(Dialog::Path(purpose, name)),
            None => Done::Nothing.into(),
        });
    }

    pub(super) fn save_project(&mut self) {
        match self.state.saved_as.clone() {
            Some(path) => self.queue(Task::Write(path, Format::Project, Chart::Overview)),
            None => self.choose(Purpose::Write(Format::Project, Chart::Overview)),
        }
    }

    pub(super) fn written(&mut self, path: PathBuf, settings: Option<Settings>) {
        self.tell(format!("Wrote {}", path.display()), false);
        if settings.is_some() {
            self.add_recent(None, std::slice::from_ref(&path));
            (self.state.saved, self.state.saved_as) = (settings, Some(path));
        }
    }

    fn add_recent(&mut self, label: Option<String>, paths: &[PathBuf]) {
        let mut paths: Vec<PathBuf> = paths
            .iter()
            .filter(|path| path.as_os_str() != "-")
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
        paths.dedup();
        let names: Vec<_> = paths.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
        let (label, recent) = (label.unwrap_or(names.join(" + ")), &mut self.state.recent);
        if !paths.is_empty() {
            recent.retain(|known| !known.paths.iter().all(|path| paths.contains(path)));
            recent.truncate(RECENT_FILES - 1);
            recent.insert(0, Recent { label, paths });
        }
    }

    /// Writes unsaved work to the settings folder and lists it among the recent files. Trying a sample's slider
    /// is not work, but writing notes on it is.
    fn put_aside(&mut self) -> Result<()> {
        let (state, settings) = (&self.state, &self.state.project.settings);
        let is_play = state.project.is_sample()
            && settings.layer_notes.is_empty()
            && settings.run_notes.is_empty()
            && settings.remembered.is_empty();
        if !state.is_unsaved() || is_play {
            return Ok(());
        }
        let folder = self.home.as_ref().ok_or_else(|| error("there is no settings folder"))?.join(UNSAVED_FOLDER);
        let path = folder.join(format!("{}.chipfit", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis()));
        std::fs::create_dir_all(&folder)
            .map_err(|cause| error(format!("cannot create {}: {cause}", folder.display())))?;
        write_atomically(&path, &state.project.to_bytes()?)?;
        self.add_recent(Some(format!("Unsaved work on {}", state.project.title())), &[path]);
        self.state.saved = Some(self.state.project.settings.clone());
        Ok(())
    }

    /// False if closing would lose work. The user is told, and closing again goes ahead.
    pub(crate) fn may_close(&mut self) -> bool {
        let Err(cause) = self.put_aside() else { return true };
        self.state.saved = Some(self.state.project.settings.clone());
        self.tell(format!("Your unsaved work could not be kept: {cause} Save the project elsewhere, or do this again to discard it."), true);
        false
    }

    pub(super) fn loaded(&mut self, loading: Loading) {
        let Loading { mut project, is_fresh, is_reload, is_baseline, is_unsaved, paths, project_path, errors } =
            loading;
        if is_fresh && !self.may_close() {
            return;
        }
        if is_fresh {
            [Lane::Answer, Lane::Outlook, Lane::Strip, Lane::Map, Lane::Log]
                .into_iter()
                .for_each(|lane| self.jobs.cancel(lane));
            // Work that was put aside gets a place of the user's choosing when it is saved.
            let saved_as = project_path.filter(|path| self.home.as_ref().is_none_or(|home| !path.starts_with(home)));
            self.state = State {
                recent: std::mem::take(&mut self.state.recent),
                saved: Some(project.settings.clone()),
                saved_as,
                ..State::default()
            };
        } else {
            project.settings = std::mem::take(&mut self.state.project.settings);
            self.carry_over(&mut project, is_reload, is_baseline);
        }
        let state = &mut self.state;
        state.saved.take_if(|_| is_unsaved || (state.saved_as.is_some() && !is_fresh));
        state.view.log.source = if is_fresh || is_reload {
            state.view.log.source
        } else {
            SourceId(project.sources.len().saturating_sub(1))
        };
        state.project = project;
        state.answer.take_if(|_| state.project.is_empty());
        state.message.take_if(|_| !is_reload);
        let model = state.project.model_file.as_ref().and_then(|model| model.file.path.clone());
        let on_disk: Vec<PathBuf> = state.project.files().filter_map(|file| file.path.clone()).collect();
        self.watcher.watch(on_disk.iter().map(|path| (path.clone(), Some(path) == model.as_ref())).collect());
        if !paths.is_empty() {
            self.add_recent(None, if is_fresh || paths.iter().any(|path| path.is_dir()) { &paths } else { &on_disk });
        }
        self.requested.project_changed(true);
        if !errors.is_empty() {
            self.tell(errors.join("\n"), true);
        }
    }

    /// A new file is looked at as it is; a reload keeps the what-if.
    fn carry_over(&mut self, project: &mut Project, is_reload: bool, is_baseline: bool) {
        let shown = self.state.answer.as_ref().map(|answer| &answer.analysis);
        if let Some((file, shown)) = project.baseline_file.as_ref().zip(shown).filter(|_| is_baseline) {
            let size = shown.size.filter(|&size| file.model.takes(size));
            project.settings.baseline = Some(Question {
                size,
                device: shown.device.as_ref().map(|device| device.id.clone()),
                chips: Some(shown.chips),
                ..Question::default()
            });
        } else if !is_reload {
            let names_device = project.sources.len() > self.state.project.sources.len()
                && project.sources.last().is_some_and(|source| source.runs.iter().any(|run| run.device.is_some()));
            let kept = &project.settings.question;
            project.settings.question = Question {
                device: kept.device.clone().filter(|_| !names_device),
                target_fps: kept.target_fps,
                ..Question::default()
            };
            (self.state.through, self.state.held, self.state.undo, self.state.redo) = Default::default();
            self.state.view.log = Default::default();
        }
    }
}

async fn one(file: impl Future<Output = Option<rfd::FileHandle>>) -> Option<Vec<rfd::FileHandle>> {
    file.await.map(|file| vec![file])
}
