//! The frame loop: take finished work, draw, apply commands, start what has become stale.

use crate::command::{Command, Task};
use crate::jobs::Jobs;
use crate::state::State;
use crate::update::Requested;
use crate::watch::Watcher;
use crate::{keys, theme, views};
use eframe::egui::{self, Context, ViewportCommand};
use std::collections::VecDeque;
use std::path::PathBuf;

const RECENT_KEY: &str = "recent";

pub struct App {
    pub state: State,
    pub(crate) context: Context,
    pub(crate) jobs: Jobs,
    pub(crate) tasks: VecDeque<Task>,
    pub(crate) watcher: Watcher,
    pub(crate) requested: Requested,
    /// Where unsaved work is put aside.
    pub(crate) home: Option<PathBuf>,
    title: String,
}

impl App {
    pub fn new(creation: &eframe::CreationContext, home: Option<PathBuf>) -> App {
        let context = creation.egui_ctx.clone();
        theme::install(&context);
        let recent = creation.storage.and_then(|storage| eframe::get_value(storage, RECENT_KEY)).unwrap_or_default();
        let jobs = Jobs::new(&context);
        let (state, watcher) = (State { recent, ..State::default() }, Watcher::new(jobs.mailbox.clone()));
        App {
            state,
            context,
            jobs,
            tasks: VecDeque::new(),
            watcher,
            requested: Requested::default(),
            home,
            title: String::new(),
        }
    }

    pub fn send(&mut self, command: Command) {
        self.apply(command);
        self.refresh();
        self.context.request_repaint();
    }

    /// No job is running or waiting.
    pub fn is_settled(&self) -> bool {
        self.jobs.is_idle() && self.tasks.is_empty()
    }

    fn retitle(&mut self) {
        let title = match self.state.project.title() {
            "" => "chipfit".into(),
            name => format!("chipfit - {name}"),
        };
        if title != self.title {
            self.context.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    fn logic(&mut self, context: &Context, _: &mut eframe::Frame) {
        while let Some(command) = self.jobs.finished() {
            self.apply(command);
        }
        if context.input(|input| input.viewport().close_requested()) && !self.may_close() {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
        }
        self.refresh();
        self.state.progress = self.jobs.progress();
        self.retitle();
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        let mut commands = keys::commands(ui.ctx(), &self.state);
        commands.extend(views::window(ui, &self.state));
        commands.into_iter().for_each(|command| self.send(command));
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, RECENT_KEY, &self.state.recent);
    }
}
