//! Drives the real app through egui_kittest.

use chipfit::{App, Command, Task};
use chipfit_model::internal::SAMPLES;
use eframe::egui::Theme;
use egui_kittest::Harness;
use std::path::PathBuf;

pub type Window = Harness<'static, App>;

pub fn window(size: [f32; 2], scale: f32, theme: Theme, home: Option<PathBuf>) -> Window {
    let builder = Harness::builder()
        .with_size(size)
        .with_pixels_per_point(scale)
        .with_theme(theme)
        .with_step_dt(0.05)
        .with_render_cursor(false);
    let mut window = builder.build_eframe(|creation| App::new(creation, home));
    settle(&mut window);
    window
}

/// Draws frames until no job is left and the layout has come to rest.
pub fn settle(window: &mut Window) {
    let mut quiet_frames = 0;
    for _ in 0..200_000 {
        window.step();
        quiet_frames = if window.state().is_settled() { quiet_frames + 1 } else { 0 };
        match quiet_frames {
            0 => std::thread::sleep(std::time::Duration::from_millis(2)),
            5 => return,
            _ => {}
        }
    }
    panic!("the window never came to rest");
}

pub fn send(window: &mut Window, command: Command) {
    window.state_mut().send(command);
    settle(window);
}

pub fn open_sample(window: &mut Window, id: &str) {
    send(window, Command::Do(Task::Sample(SAMPLES.iter().find(|sample| sample.id == id).unwrap())));
}
