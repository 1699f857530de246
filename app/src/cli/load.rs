//! From arguments to a project.

use super::args::Inputs;
use chipfit_model::internal::{Cut, Item, Loaded, Precision, Project, Result, SAMPLES, Study, error};

impl Inputs {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.sample.is_none()
    }

    /// With `on_bad_file` returning `Ok`, the other files still load.
    pub fn study(&self, mut on_bad_file: impl FnMut(chipfit_model::Error) -> Result<()>) -> Result<Study> {
        let sample = SAMPLES.iter().find(|sample| Some(sample.id) == self.sample.as_deref());
        let mut project = sample.map_or(Ok(Project::default()), |sample| sample.project())?;
        let mut loaded = Vec::new();
        for path in &self.files {
            match if path.as_os_str() == "-" {
                Loaded::from_stream("standard input", std::io::stdin().lock())
            } else {
                Loaded::open(path)
            } {
                Ok(files) => loaded.push(files),
                Err(cause) => on_bad_file(cause)?,
            }
        }
        let has = |files: &Loaded, test: fn(&Item) -> bool| files.items.iter().any(test);
        let is_named_model =
            |files: &&Loaded| !files.is_collection && has(files, |item| matches!(item, Item::Model(_)));
        if let [first, second, ..] = loaded.iter().filter(is_named_model).collect::<Vec<_>>()[..] {
            on_bad_file(error(format!(
                "{} and {} are both models. Give one at a time; the window can compare two.",
                first.name, second.name
            )))?;
        }
        // Whatever the order given: a project first, and a model that was named last, over any found in a folder.
        loaded.sort_by_key(|files| (!has(files, |item| matches!(item, Item::Project(_))), is_named_model(&files)));
        for files in loaded {
            project.add(files).or_else(&mut on_bad_file)?;
        }
        self.ask(&mut project)?;
        let mut study = Study::new(project)?;
        if let Some(number) = self.run {
            let key = number
                .checked_sub(1)
                .and_then(|index| study.listed_runs().nth(index))
                .map(|(_, studied)| studied.key.clone());
            let missing = || {
                error(format!(
                    "there is no run {number}: the files hold {}, counted from 1.",
                    study.listed_runs().count()
                ))
            };
            study.project.settings.question.run = Some(key.ok_or_else(missing)?);
        }
        Ok(study)
    }

    fn ask(&self, project: &mut Project) -> Result<()> {
        let device = self
            .device
            .as_deref()
            .map(|id| project.catalog.device(&id.into()).map(|device| device.id.clone()))
            .transpose()?;
        let settings = &mut project.settings;
        settings.name_device(device, self.chips);
        settings.described.size = self.log_size.or(settings.described.size);
        settings.remembered.extend(self.result.iter().cloned());
        let question = &mut settings.question;
        question.size = self.size.or(question.size);
        question.target_fps = self.target_fps.or(question.target_fps);
        question.options.extend(self.set.iter().cloned());
        question.precision =
            self.precision.map(|bits| Precision { bits, ..Precision::default() }).or(question.precision.take());
        if !self.start_node.is_empty() || !self.end_node.is_empty() {
            question.cut = Some(Cut { start: self.start_node.clone(), end: self.end_node.clone() });
        }
        Ok(())
    }
}
