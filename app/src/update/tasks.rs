//! What each task does on its own thread. None of this touches the window's state.

use crate::command::{Done, Loading, Task};
use chipfit_model::internal::*;
use std::path::PathBuf;

/// Runs the task on a copy of the project. Opening a file while a sample is shown starts afresh.
pub fn run(task: Task, project: Project) -> Result<Done> {
    let current = |is_new_work: bool| match project.is_sample() && is_new_work {
        true => Loading { is_fresh: true, ..Loading::default() },
        false => Loading { project: project.clone(), is_fresh: project.is_empty(), ..Loading::default() },
    };
    let fresh = |project| Loading { project, is_fresh: true, ..Loading::default() };
    let report = |write: &dyn Fn(&Report) -> Result<Done>| {
        let study = Study::new(project.clone())?;
        write(&Report::new(&study, &study.project.settings.question)?)
    };
    let loading = match task {
        Task::Start(inputs) => {
            let mut errors = Vec::new();
            let note = |cause: Error| {
                errors.push(cause.to_string());
                Ok(())
            };
            let project = inputs.study(note)?.project;
            let is_project = |path: &&PathBuf| Format::of(path) == Ok(Format::Project);
            let (project_path, is_unsaved) = (
                inputs.files.iter().find(is_project).cloned(),
                inputs.files.iter().any(|path| path.as_os_str() == "-"),
            );
            Loading { errors, project_path, is_unsaved, paths: inputs.files, ..fresh(project) }
        }
        Task::Open(paths) => open(paths, current(true))?,
        Task::Reload(path) => {
            let mut loading = Loading { is_reload: true, ..current(false) };
            loading.project.add(Loaded::open(&path)?)?;
            loading
        }
        Task::Paste(text) => {
            let mut loading = Loading { is_unsaved: true, ..current(true) };
            let name = format!("pasted-{}.log", loading.project.sources.len() + 1);
            loading.project.add(Loaded::from_bytes(&name, text.as_bytes())?)?;
            loading
        }
        Task::Sample(sample) => fresh(sample.project()?),
        Task::Close => fresh(Project::default()),
        Task::Remove(source) => {
            let mut loading = current(false);
            loading.project.remove_source(source)?;
            loading
        }
        Task::Baseline(path) => {
            let (mut loading, mut second) = (Loading { is_baseline: true, ..current(false) }, Project::default());
            second.add(Loaded::open(&path)?)?;
            loading.project.baseline_file = Some(
                second
                    .model_file
                    .ok_or_else(|| error(format!("{} holds no ONNX model to compare with.", path.display())))?,
            );
            loading
        }
        Task::Write(path, Format::Project, _) => {
            write_atomically(&path, &project.to_bytes()?)?;
            return Ok(Done::Written { path, settings: Some(Box::new(project.settings)) });
        }
        Task::Write(path, format, chart) => {
            return report(&|report| {
                write_atomically(&path, &report.bytes(format, chart)?)
                    .map(|()| Done::Written { path: path.clone(), settings: None })
            });
        }
        Task::CopyMarkdown => return report(&|report| Ok(Done::CopiedText(report.markdown()))),
        Task::CopyChart(chart) => return report(&|report| Ok(Done::CopiedPicture(report.raster(chart)?))),
    };
    Ok(Done::Loaded(Box::new(loading)))
}

/// Good files are added even if others among them are bad. If all are bad, nothing changes.
fn open(paths: Vec<PathBuf>, mut loading: Loading) -> Result<Loading> {
    let mut opened: Vec<_> = paths.into_iter().map(|path| (Loaded::open(&path), path)).collect();
    let is_project = |loaded: &Result<Loaded>| {
        loaded.as_ref().is_ok_and(|loaded| loaded.items.iter().any(|item| matches!(item, Item::Project(_))))
    };
    opened.sort_by_key(|(loaded, _)| !is_project(loaded));
    for (loaded, path) in opened {
        let is_project = is_project(&loaded);
        let mut project = if is_project { Project::default() } else { loading.project.clone() };
        match loaded.and_then(|loaded| project.add(loaded)) {
            Ok(()) if is_project => {
                loading = Loading {
                    project,
                    is_fresh: true,
                    project_path: Some(path.clone()),
                    paths: vec![path],
                    errors: loading.errors,
                    ..Loading::default()
                }
            }
            Ok(()) => {
                loading.project = project;
                loading.paths.push(path);
            }
            Err(cause) => loading.errors.push(cause.to_string()),
        }
    }
    if loading.paths.is_empty() { Err(error(loading.errors.join("\n"))) } else { Ok(loading) }
}
