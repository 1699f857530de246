//! Everything about the selected layer.

use super::{Scope, charts};
use crate::command::Command;
use crate::widgets::{entry, heading, note, strong};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Bytes, Cut, Growth, LayerId, Measured, Network};
use eframe::egui::{Align, Label, Layout, RichText, Role, ScrollArea, TextEdit, Ui, WidgetInfo};

const MOST_LISTED: usize = 8;

/// Whether `later` reads, however indirectly, what `earlier` writes.
fn feeds(network: &Network, earlier: LayerId, later: LayerId) -> bool {
    let mut reached = vec![false; network.layers.len()];
    reached[earlier.0] = true;
    for edge in &network.edges {
        reached[edge.to.0] |= reached[edge.from.0];
    }
    reached[later.0]
}

pub fn cut_buttons(ui: &mut Ui, scope: &mut Scope, id: LayerId) {
    let Some(network) = scope.answer.network() else { return };
    let (Some(first), Some(last)) = (network.node_names(id).next(), network.node_names(id).last()) else { return };
    // End nodes on other branches stay; those before or after this layer give way to it.
    let is_apart =
        |name: &&String| network.find(name).is_some_and(|end| !feeds(network, id, end) && !feeds(network, end, id));
    if ui.button("End here").on_hover_text("Make this an end node, and leave what follows to the host.").clicked() {
        let end = network.cut.end.iter().filter(is_apart).cloned().chain([last.to_owned()]).collect();
        scope.ask(|question| question.cut = Some(Cut { end, ..network.cut.clone() }));
    }
    if ui.button("Start here").on_hover_text("Leave what comes before to the host.").clicked() {
        scope.ask(|question| question.cut = Some(Cut { start: vec![first.to_owned()], ..network.cut.clone() }));
    }
    if scope.state.question().cut.is_some() && ui.button("Reset the cut").clicked() {
        scope.ask(|question| question.cut = None);
    }
}

fn neighbour(ui: &mut Ui, scope: &mut Scope, network: &Network, id: LayerId, remark: String) {
    let name = &network.layer(id).name;
    let response = entry(ui, &format!("Go to {name}"), false, |ui| {
        ui.add(Label::new(crate::widgets::inked(ui, name, Ink::Accent).small()).truncate());
        if !remark.is_empty() {
            note(ui, remark);
        }
    });
    scope.link_layer(&response, id);
}

fn connections(ui: &mut Ui, scope: &mut Scope, measured: &Measured, id: LayerId, live: &[(LayerId, f64)]) {
    let (network, layer) = (&*measured.network, measured.network.layer(id));
    let inputs = network.inputs(id).iter().zip(&measured.edges[layer.edges.clone()]).map(|(edge, size)| {
        let rows = size.map_or(String::new(), |size| match size.rows - size.window_rows {
            0.0 => format!(", ≈{} rows buffered", size.rows),
            lag => format!(", ≈{} rows buffered, {lag} of them skip lag", size.rows),
        });
        (edge.from, format!("{}{rows}", network.model.shape_text(edge.tensor, &measured.shapes)))
    });
    let lists: [(&str, Vec<_>); 3] = [
        ("Reads", inputs.collect()),
        ("Read by", layer.consumers.iter().map(|&next| (next, String::new())).collect()),
        ("Live at this step", live.iter().map(|&(id, bytes)| (id, Bytes(bytes as u64).to_string())).collect()),
    ];
    for (title, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        heading(ui, title);
        let more = list.len().saturating_sub(MOST_LISTED);
        for (index, (other, remark)) in list.into_iter().take(MOST_LISTED).enumerate() {
            ui.push_id((title, index), |ui| neighbour(ui, scope, network, other, remark));
        }
        if more > 0 {
            note(ui, format!("and {more} more"));
        }
    }
}

fn what_if(ui: &mut Ui, scope: &mut Scope, measured: &Measured, id: LayerId) {
    let name = &measured.network.layer(id).name;
    heading(ui, "What if");
    ui.horizontal_wrapped(|ui| cut_buttons(ui, scope, id));
    let (mut precision, mut is_wide) = (measured.precision.clone(), measured.precision.wide_layers.contains(name));
    if ui.checkbox(&mut is_wide, "Run this layer at 16 bits").changed() {
        _ = if is_wide { precision.wide_layers.insert(name.clone()) } else { precision.wide_layers.remove(name) };
        scope.ask(|question| question.precision = Some(precision).filter(|precision| *precision != Default::default()));
    }
    heading(ui, "Your note");
    let mut text = scope.state.project.settings.layer_notes.get(name).cloned().unwrap_or_default();
    let field = ui.add(
        TextEdit::multiline(&mut text)
            .desired_rows(2)
            .desired_width(f32::INFINITY)
            .hint_text("Kept in the project and the reports"),
    );
    field.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, "Note on this layer"));
    if field.changed() {
        let name = name.clone();
        scope.send(Command::edit(move |settings| {
            _ = if text.is_empty() {
                settings.layer_notes.remove(&name)
            } else {
                settings.layer_notes.insert(name, text)
            }
        }));
    }
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let (Some(inspection), Some(measured)) = (&scope.state.inspection, &scope.analysis.measured) else { return };
    let (id, layer) = (inspection.layer, measured.network.layer(inspection.layer));
    ui.add_space(4.0);
    ui.horizontal(|ui| {
        ui.weak(format!("Layer {} of {}", id.0, measured.layers.len()));
        if ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.button("Close").clicked()).inner {
            scope.send(Command::Select(None));
        }
    });
    ScrollArea::vertical().id_salt(id).auto_shrink(false).show(ui, |ui| {
        ui.add(Label::new(strong(ui, &layer.name, Ink::Text)).wrap().selectable(true));
        if let Some((name, basis)) = &scope.analysis.compiler_names[id.0] {
            ui.add(Label::new(format!("The compiler calls it {name}")).wrap().selectable(true));
            note(ui, format!("That name is {}.", basis.words()));
        }
        let stage = scope.analysis.picture.layers[id.0]
            .stage
            .and_then(|stage| scope.analysis.picture.schedule.stages.get(stage));
        let growth = measured.growth(id).map_or(String::new(), |growth| {
            if growth == Growth::Fixed {
                ", the same at every size".into()
            } else {
                format!(", grows {}", growth.words())
            }
        });
        ui.add(
            Label::new(format!(
                "{}{}",
                layer.operators,
                stage.map_or(String::new(), |stage| format!(" · {}", stage.name))
            ))
            .wrap(),
        );
        ui.add(Label::new(format!("{}{growth}", measured.shape_text(id))).wrap().selectable(true));
        ui.add_space(4.0);
        charts::figures(ui, scope, id);
        for (title, arithmetic) in &inspection.arithmetic {
            heading(ui, title);
            ui.add(Label::new(RichText::new(arithmetic).small()).wrap().selectable(true));
        }
        for (index, (place, line)) in inspection.lines.iter().enumerate() {
            if index == 0 {
                heading(ui, "In the log");
            }
            let text = format!("{}: {line}", place.line);
            if ui
                .push_id(("line", index), |ui| {
                    entry(ui, &text, false, |ui| _ = ui.add(Label::new(RichText::new(&text).small()).truncate()))
                })
                .inner
                .clicked()
            {
                scope.send(Command::ShowLine(*place));
            }
        }
        connections(ui, scope, measured, id, &inspection.live);
        what_if(ui, scope, measured, id);
        ui.add_space(8.0);
    });
}
