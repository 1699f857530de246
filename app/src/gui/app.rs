//! The frame loop: take finished work, draw, apply commands, start what has become stale.

use super::command::Command;
use super::state::State;
use super::update::Session;
use super::{keys, theme, views};
use crate::gui::command::Task;
use eframe::egui::{Context, Ui, ViewportCommand};
use std::path::PathBuf;
use std::sync::mpsc::Receiver;

const RECENT_KEY: &str = "recent";

/// chipfit as eframe runs it.
pub struct App {
    session: Session,
    title: String,
}

impl App {
    /// An empty window. `home` is the folder where unsaved work is put aside.
    pub fn new(creation: &eframe::CreationContext, home: Option<PathBuf>) -> App {
        theme::install(&creation.egui_ctx);

        let mut session = Session::new(&creation.egui_ctx, home);
        if let Some(storage) = creation.storage {
            session.state.recent = eframe::get_value(storage, RECENT_KEY).unwrap_or_default();
        }

        session.recover_exit_save();
        App { session, title: String::new() }
    }

    /// Everything that the window shows.
    pub fn state(&self) -> &State {
        &self.session.state
    }

    /// Applies a command.
    pub fn send(&mut self, command: Command) {
        self.session.send(command);
    }

    /// Opens whatever files arrive, from now on.
    pub fn open_on_request(&self, requests: Receiver<Vec<PathBuf>>) {
        let mailbox = self.session.mailbox();
        std::thread::spawn(move || {
            for paths in requests.into_iter().filter(|paths| !paths.is_empty()) {
                mailbox.post(Command::Queue(Task::Open(paths)));
            }
        });
    }

    /// Whether no job is running or waiting.
    pub fn is_settled(&self) -> bool {
        self.session.is_settled()
    }

    fn retitle(&mut self, context: &Context) {
        let title = match self.state().project.title() {
            "" => "chipfit".into(),
            name => format!("chipfit - {name}"),
        };

        if title != self.title {
            context.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    fn logic(&mut self, context: &Context, _: &mut eframe::Frame) {
        self.session.take_finished_work();
        if context.input(|input| input.viewport().close_requested()) {
            self.session.close_requested();
        }
        self.retitle(context);
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let mut commands = keys::commands(ui.ctx(), self.state());
        commands.extend(views::window(ui, self.state()));

        for command in commands {
            self.send(command);
        }
    }

    fn on_exit(&mut self) {
        self.session.save_on_exit();
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, RECENT_KEY, &self.state().recent);
    }
}
