//! The Chips tab: the floor plan, and what the selected part holds.

use super::{Scope, charts};
use crate::widgets::{card, choice, entry, inked, note, split};
use chipfit_model::internal::Chart;
use chipfit_model::internal::chart::Ink;
use eframe::egui::{ComboBox, Label, Role, ScrollArea, Ui, WidgetInfo};

fn contents(ui: &mut Ui, scope: &mut Scope) {
    let (picture, chosen) = (&scope.analysis.picture, scope.state.view.block);
    let name = |(row, index): (usize, usize)| {
        picture
            .floor
            .rows
            .get(row)
            .and_then(|(stage, blocks)| Some(format!("{stage} {}", blocks.get(index)?.label).trim().to_owned()))
    };
    let shown = ComboBox::from_id_salt("block")
        .width(ui.available_width())
        .selected_text(chosen.and_then(name).unwrap_or("Choose a part".into()))
        .show_ui(ui, |ui| {
            for part in picture
                .floor
                .rows
                .iter()
                .enumerate()
                .flat_map(|(row, (_, blocks))| (0..blocks.len()).map(move |index| (row, index)))
            {
                if ui.selectable_label(chosen == Some(part), name(part).unwrap_or_default()).clicked() {
                    scope.look(move |view| (view.block, view.stage, view.selected) = (Some(part), None, None));
                }
            }
        });
    shown.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, "Part of the device"));
    let Some((row, block)) = chosen.and_then(|(row, index)| Some((row, picture.floor.rows.get(row)?.1.get(index)?)))
    else {
        note(ui, "Click a cluster, chip or core to see the layers that it holds.");
        return;
    };
    let Some(network) = scope.answer.network() else {
        note(ui, "Add the ONNX model to see its layers.");
        return;
    };
    let in_stage = || network.ids().filter(|id| picture.layers[id.0].stage == Some(row)).collect();
    if block.layers.is_none() && !block.is_total {
        note(
            ui,
            "The log does not say which layers are on this part; only a model script does. These are the whole context's:",
        );
    }
    let layers: Vec<_> = block.layers.clone().unwrap_or_else(in_stage);
    ui.spacing_mut().item_spacing.y = 0.0;
    ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show_rows(ui, 22.0, layers.len(), |ui, rows| {
        for &id in &layers[rows] {
            let name = &network.layer(id).name;
            let response = entry(ui, name, scope.state.view.selected == Some(id), |ui| {
                _ = ui.add(Label::new(inked(ui, name, Ink::Text).small()).truncate())
            });
            scope.link_layer(&response, id);
        }
    });
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let floor = &scope.analysis.picture.floor;
    let [plan, side] = split(ui.available_rect_before_wrap(), [2.3, 1.0], true);
    card(ui, plan, Chart::Chips.title(), "", |ui| {
        let gauges = floor.rows.first().and_then(|row| row.1.first()).map_or(&[][..], |block| &block.gauges);
        let focus = scope.state.view.gauge.filter(|&index| index < gauges.len());
        if !gauges.is_empty() {
            note(ui, &floor.note);
            let choices = std::iter::once((None, "All resources", ""))
                .chain(gauges.iter().enumerate().map(|(index, gauge)| (Some(index), gauge.label, gauge.meaning)));
            ui.horizontal(|ui| {
                choice(ui, focus, choices).into_iter().for_each(|gauge| scope.look(move |view| view.gauge = gauge))
            });
        }
        charts::floor(ui, scope, focus);
    });
    let [limits, part] = split(side, [1.0, 1.0], false);
    card(ui, limits, Chart::Limits.title(), "", |ui| charts::limits(ui, scope));
    card(ui, part, "Layers on one part", "", |ui| contents(ui, scope));
}
