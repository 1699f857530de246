//! The Resolution tab: the map of sizes, curves against the size, and all devices side by side.

use super::{Scope, charts, devices};
use crate::command::Command;
use crate::widgets::{card, choice, plot, split};
use chipfit_model::internal::Chart;
use chipfit_model::internal::chart::{self, MapColour, Plot, Scene};
use eframe::egui::Ui;

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let (state, all) = (scope.state, ui.available_rect_before_wrap());
    let is_mappable = scope.analysis.measured.as_ref().is_some_and(|measured| measured.size.is_some())
        && scope.analysis.device.is_some();
    let shows_devices = state.view.shows_devices && scope.analysis.measured.is_some();
    let [left, right] = if shows_devices || !is_mappable { [all; 2] } else { split(all, [1.4, 1.0], true) };
    card(ui, left, "", "", |ui| {
        let choices = [
            (
                Some(MapColour::Headroom),
                "Map by headroom",
                "How full the nearest limit is at each size. Click a size to go there.",
            ),
            (Some(MapColour::Fps), "Map by FPS", "The estimated speed at each size."),
            (None, "All devices", "This size on every device."),
        ];
        let chosen =
            ui.horizontal(|ui| choice(ui, Some(state.view.map_colour).filter(|_| !shows_devices), choices)).inner;
        chosen.into_iter().for_each(|colour| {
            scope.look(move |view| {
                (view.shows_devices, view.map_colour) = (colour.is_none(), colour.unwrap_or(view.map_colour))
            })
        });
        if shows_devices {
            return devices::table(ui, scope);
        }
        charts::show(ui, scope, ui.available_size(), Chart::Map, |scope, width, height| match &state.map {
            None if is_mappable => Scene::empty(width, height, "Working it out…"),
            map => chart::map(
                map.as_ref().unwrap_or(&Default::default()),
                scope.analysis,
                state.view.map_colour,
                width,
                height,
            ),
        });
    });
    if left == right {
        return;
    }
    for (rect, (which, curves)) in split(right, [1.0, 1.15], false)
        .into_iter()
        .zip([(Chart::Speed, Plot::speed(&state.strip)), (Chart::Resources, Plot::resources(&state.strip))])
    {
        card(ui, rect, which.title(), "", |ui| {
            let clicked = plot(ui, which.title(), &curves, scope.analysis.size.map(|size| size.width.into()));
            let nearest = clicked.and_then(|width| {
                state.strip.ladder.iter().min_by_key(|size| (f64::from(size.width) - width).abs() as u32)
            });
            nearest.into_iter().for_each(|&size| scope.send(Command::Slide(size)));
        });
    }
}
