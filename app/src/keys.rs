//! Every action that has a shortcut, listed once for the keyboard, the menus and the help.

use crate::command::{Command, Task};
use crate::state::{Dialog, Purpose, State, Tab};
use chipfit_model::internal::{Chart, Format};
use eframe::egui::{Context, Event, Key, KeyboardShortcut, Modifiers};

pub struct Action {
    pub label: &'static str,
    pub shortcut: KeyboardShortcut,
    pub command: fn(&State) -> Command,
}

const fn action(label: &'static str, modifiers: Modifiers, key: Key, command: fn(&State) -> Command) -> Action {
    Action { label, shortcut: KeyboardShortcut::new(modifiers, key), command }
}

pub fn dialog(dialog: Dialog) -> Command {
    Command::look(|view| view.dialog = Some(dialog))
}

pub fn show(tab: Tab) -> Command {
    Command::look(move |view| (view.tab, view.wants_scroll) = (tab, true))
}

/// Ctrl, or Cmd on macOS.
const CMD: Modifiers = Modifiers::COMMAND;
const CMD_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

pub static FILE: [Action; 8] = [
    action("Open files…", CMD, Key::O, |_| Command::Choose(Purpose::Open)),
    action("Open a build folder…", CMD_SHIFT, Key::O, |_| Command::Choose(Purpose::OpenFolder)),
    action("Type a path…", CMD, Key::L, |_| dialog(Dialog::Path(Purpose::Open, String::new()))),
    action("Paste log…", CMD, Key::P, |_| dialog(Dialog::Paste(String::new()))),
    action("Save project", CMD, Key::S, |_| Command::Save),
    action("Save project as…", CMD_SHIFT, Key::S, |_| {
        Command::Choose(Purpose::Write(Format::Project, Chart::Overview))
    }),
    action("Close", CMD, Key::W, |_| Command::Do(Task::Close)),
    action("Quit", CMD, Key::Q, |_| Command::Quit),
];

pub static EDIT: [Action; 7] = [
    action("Undo", CMD, Key::Z, |_| Command::Undo),
    action("Redo", CMD_SHIFT, Key::Z, |_| Command::Redo),
    action("Back to the logged size", CMD, Key::R, |_| Command::BackToLog),
    action("Smaller input", Modifiers::NONE, Key::Comma, |_| Command::Step(-1)),
    action("Larger input", Modifiers::NONE, Key::Period, |_| Command::Step(1)),
    action("Pin as baseline", CMD, Key::B, |state| Command::Pin(Some(state.question().clone()))),
    action("Enter a result…", CMD, Key::N, |_| dialog(Dialog::Result(String::new()))),
];

pub static VIEW: [Action; 11] = [
    action("Overview", CMD, Key::Num1, |_| show(Tab::Overview)),
    action("Layers", CMD, Key::Num2, |_| show(Tab::Layers)),
    action("Partitions", CMD, Key::Num3, |_| show(Tab::Partitions)),
    action("Chips", CMD, Key::Num4, |_| show(Tab::Chips)),
    action("Resolution", CMD, Key::Num5, |_| show(Tab::Resolution)),
    action("Log", CMD, Key::Num6, |_| show(Tab::Log)),
    action("Search", CMD, Key::F, |_| {
        Command::look(|view| {
            (view.tab, view.wants_search_focus) = (if view.tab == Tab::Log { Tab::Log } else { Tab::Layers }, true)
        })
    }),
    action("Next layer", Modifiers::NONE, Key::J, |_| Command::SelectNext(1)),
    action("Previous layer", Modifiers::NONE, Key::K, |_| Command::SelectNext(-1)),
    action("Next finding", Modifiers::NONE, Key::F8, |_| Command::NextFinding(1)),
    action("Previous finding", Modifiers::SHIFT, Key::F8, |_| Command::NextFinding(-1)),
];

pub static EXPORT: [Action; 2] = [
    action("HTML report…", CMD, Key::E, |_| Command::Choose(Purpose::Write(Format::Html, Chart::Overview))),
    action("Copy as Markdown", CMD_SHIFT, Key::M, |_| Command::Do(Task::CopyMarkdown)),
];

pub static HELP: [Action; 1] = [action("Shortcuts and terms", Modifiers::NONE, Key::F1, |_| dialog(Dialog::Shortcuts))];

static ALIASES: [Action; 1] = [action("Redo", CMD, Key::Y, |_| Command::Redo)];

pub fn all() -> impl Iterator<Item = &'static Action> {
    FILE.iter().chain(&EDIT).chain(&VIEW).chain(&EXPORT).chain(&HELP)
}

/// Shortcuts, dropped files, and text pasted onto the window.
pub fn commands(context: &Context, state: &State) -> Vec<Command> {
    let (is_typing, has_focus) = (context.text_edit_focused(), context.memory(|memory| memory.focused().is_some()));
    context.input_mut(|input| {
        let dropped: Vec<_> = input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect();
        let mut commands: Vec<Command> =
            (!dropped.is_empty()).then(|| Command::Do(Task::Open(dropped))).into_iter().collect();
        if state.view.dialog.is_some() {
            return commands;
        }
        let belongs_to_text = |key: KeyboardShortcut| {
            matches!(key.logical_key, Key::Z | Key::Y | Key::J | Key::K | Key::Comma | Key::Period)
        };
        // A shortcut also matches with Shift held, so those that need it go first.
        for needs_shift in [true, false] {
            let usable = all().chain(&ALIASES).filter(|action| {
                action.shortcut.modifiers.shift == needs_shift && !(is_typing && belongs_to_text(action.shortcut))
            });
            commands.extend(
                usable.filter(|action| input.consume_shortcut(&action.shortcut)).map(|action| (action.command)(state)),
            );
        }
        let pasted = input
            .events
            .iter()
            .filter_map(|event| if let Event::Paste(text) = event { Some(text.clone()) } else { None });
        commands.extend(pasted.filter(|_| !is_typing).map(|text| Command::Do(Task::Paste(text))));
        commands.extend((!has_focus && input.key_pressed(Key::Escape)).then_some(Command::Select(None)));
        commands
    })
}
