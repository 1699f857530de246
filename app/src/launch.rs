//! Opens the window, or says why it cannot.

use crate::cli::Inputs;
use crate::{App, Command, Task};
use chipfit_model::internal::{Raster, Result, error};
use eframe::egui::{IconData, ViewportBuilder};

const ID: &str = "chipfit";

pub fn open_window(inputs: Inputs) -> Result<()> {
    let mut viewport = ViewportBuilder::default()
        .with_title(ID)
        .with_app_id(ID)
        .with_inner_size([1440.0, 860.0])
        .with_min_inner_size([940.0, 520.0])
        .with_drag_and_drop(true);
    if let Ok(icon) = Raster::of(include_str!("../../assets/icon.svg"), None) {
        let [width, height] = icon.size().map(|side| side as u32);
        viewport = viewport.with_icon(IconData { rgba: icon.rgba().to_vec(), width, height });
    }
    let create = |context: &eframe::CreationContext| {
        let mut app = App::new(context, eframe::storage_dir(ID));
        if !inputs.is_empty() {
            app.send(Command::Do(Task::Start(Box::new(inputs))));
        }
        Ok(Box::new(app) as Box<dyn eframe::App>)
    };
    eframe::run_native(ID, eframe::NativeOptions { viewport, ..Default::default() }, Box::new(create)).map_err(|cause| {
        error(format!(
            "cannot open a window: that needs a display and a graphics driver (Vulkan, Metal, DirectX 12 or OpenGL; on \
             Debian, mesa-vulkan-drivers and libxkbcommon-x11-0). `chipfit check` and `chipfit report` need neither.\n  {cause}"
        ))
    })
}

/// A Windows program without a console of its own prints to the one that started it.
#[cfg(windows)]
pub fn attach_console() {
    use windows_sys::Win32::System::Console::{ATTACH_PARENT_PROCESS, AttachConsole};
    // SAFETY: the call takes no pointers, and fails harmlessly when there is no console. Redirected handles stay.
    unsafe { AttachConsole(ATTACH_PARENT_PROCESS) };
}

#[cfg(not(windows))]
pub fn attach_console() {}
