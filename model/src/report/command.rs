//! The command line that makes a report again.

use super::Report;
use crate::input::FileInfo;

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=,:@+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Report<'_> {
    pub(super) fn file_name(&self, file: &FileInfo) -> String {
        let by_name = file.within.as_ref().unwrap_or(&file.name).clone();
        file.path.as_ref().filter(|_| self.keeps_paths).map_or(by_name, |path| path.display().to_string())
    }

    pub(super) fn command(&self, ending: &str) -> String {
        let (project, question) = (&self.study.project, &self.analysis.question);
        let settings = &project.settings;
        let described = &settings.described;
        // What only the window can set is kept only by a project.
        let needs_project =
            !(settings.corrections.is_empty() && settings.layer_notes.is_empty() && settings.run_notes.is_empty())
                || settings.baseline.is_some()
                || question.precision.as_ref().is_some_and(|precision| !precision.wide_layers.is_empty())
                || (described.device.is_some() && question.device.is_some() && described.device != question.device);
        let mut words: Vec<String> = if needs_project {
            vec!["PROJECT.chipfit".into()]
        } else {
            project
                .files()
                .map(|file| file.sample.map_or_else(|| self.file_name(file), |id| format!("--sample={id}")))
                .collect()
        };
        words.dedup();
        let mut flag = |name: &str, value: Option<String>| {
            words.extend(value.filter(|_| !needs_project).into_iter().flat_map(|value| [format!("--{name}"), value]))
        };
        flag("device", question.device.as_ref().or(described.device.as_ref()).map(ToString::to_string));
        flag("chips", question.chips.or(described.chips).map(|chips| chips.to_string()));
        flag("size", question.size.map(String::from));
        flag("log-size", described.size.map(String::from));
        flag("precision", question.precision.as_ref().map(|precision| precision.bits.to_string()));
        flag("target-fps", question.target_fps.map(|fps| fps.to_string()));
        flag(
            "run",
            self.study
                .listed_runs()
                .position(|(_, studied)| Some(&studied.key) == question.run.as_ref())
                .map(|index| (index + 1).to_string()),
        );
        question.options.iter().for_each(|(name, value)| flag("set", Some(format!("{name}={value}"))));
        question.cut.iter().flat_map(|cut| &cut.start).for_each(|node| flag("start-node", Some(node.clone())));
        question.cut.iter().flat_map(|cut| &cut.end).for_each(|node| flag("end-node", Some(node.clone())));
        settings.remembered.iter().for_each(|result| flag("result", Some(result.to_string())));
        words.extend(self.keeps_paths.then(|| "--keep-paths".into()));
        format!(
            "chipfit report {} -o report.{ending}",
            words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
        )
    }
}
