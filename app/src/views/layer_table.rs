//! The table of layers: virtualised, sortable, searchable, and foldable by module.

use super::{Scope, inspector};
use crate::table_rows::{self, Column, TableRow};
use crate::widgets::{inked, remark, strong};
use chipfit_model::internal::chart::Ink;
use chipfit_model::internal::{Figure, LayerId, Measured, Metric, counted};
use eframe::egui::{Align, Button, Label, Layout, RichText, Role, Sense, TextEdit, Ui, WidgetInfo};
use egui_extras::TableBuilder;

const ROW_HEIGHT: f32 = 19.0;
const NAME_WIDTH: f32 = 190.0;

/// The columns that fit, the more telling ones first to be kept.
fn columns(scope: &Scope, mut room: f32) -> Vec<(Column, &'static str, f32)> {
    let (metric, has_names) = (scope.state.view.metric, scope.analysis.compiler_names.iter().any(Option::is_some));
    let figure = |metric: Metric| (Column::Figure(metric), metric.label(), 78.0);
    let mut wanted = vec![(Column::Order, "#", 30.0), (Column::Name, "Layer", NAME_WIDTH), figure(metric)];
    wanted.extend(scope.answer.baseline.as_ref().map(|_| (Column::Change, "Change", 82.0)));
    wanted.extend(has_names.then_some((Column::CompilerName, "Compiler's name", 140.0)));
    wanted.extend([(Column::Shape, "Shape", 116.0), (Column::Operators, "Operators", 132.0)]);
    wanted.extend(
        [Metric::Held, Metric::Whole, Metric::Fps, Metric::Macs, Metric::Weights, Metric::Live]
            .into_iter()
            .filter(|&other| other != metric)
            .map(figure),
    );
    wanted.retain(|column| {
        room -= column.2 + 8.0;
        room > 0.0 || matches!(column.0, Column::Order | Column::Name)
    });
    let order = [Column::Order, Column::Name, Column::CompilerName, Column::Operators, Column::Shape]
        .into_iter()
        .chain(Metric::ALL.map(Column::Figure))
        .chain([Column::Change]);
    order.filter_map(|column| wanted.iter().find(|kept| kept.0 == column).copied()).collect()
}

fn aligned(ui: &mut Ui, column: Column, add: impl FnOnce(&mut Ui)) {
    let is_number = matches!(column, Column::Figure(_) | Column::Change | Column::Order);
    ui.with_layout(
        if is_number { Layout::right_to_left(Align::Center) } else { Layout::left_to_right(Align::Center) },
        add,
    );
}

fn cell(ui: &Ui, scope: &Scope, measured: &Measured, id: LayerId, column: Column) -> RichText {
    let (analysis, layer, metric) = (scope.analysis, measured.network.layer(id), scope.state.view.metric);
    match column {
        Column::Order => RichText::new(id.0.to_string()).weak(),
        Column::Name if analysis.verdict.layers.contains(&id) => strong(
            ui,
            format!("{} {}", analysis.verdict.status.symbol(), layer.name),
            Ink::of_status(analysis.verdict.status),
        ),
        Column::Name if layer.consumers.is_empty() => format!("{} (end)", layer.name).into(),
        Column::Name => {
            inked(ui, &layer.name, if scope.state.view.hovered == Some(id) { Ink::Accent } else { Ink::Text })
        }
        Column::CompilerName => analysis.compiler_names[id.0].as_ref().map_or("", |name| &name.0).into(),
        Column::Operators => RichText::new(&layer.operators).weak(),
        Column::Shape => measured.shape_text(id).into(),
        Column::Figure(metric) => {
            analysis.metric(id, metric).map_or(RichText::new("–").weak(), |figure| figure.show(metric.unit()).into())
        }
        Column::Change => match table_rows::change(scope.answer, id, metric) {
            None => RichText::new("–").weak(),
            Some(0.0) => RichText::new("same").weak(),
            Some(change) => format!(
                "{}{}{}",
                analysis.metric(id, metric).map_or("", |figure| figure.origin.mark()),
                if change > 0.0 { "+" } else { "−" },
                metric.unit().show(change.abs())
            )
            .into(),
        },
    }
}

/// Weights and work add up over a module; of the other figures, the worst stands for it.
fn module_cell(scope: &Scope, layers: &[LayerId], column: Column) -> String {
    let Column::Figure(metric) = column else {
        return if column == Column::Shape { counted(layers.len(), "layer") } else { String::new() };
    };
    let figures = layers.iter().filter_map(|&id| scope.analysis.metric(id, metric));
    let by_value = |a: &Figure, b: &Figure| a.value.total_cmp(&b.value);
    let figure = match metric {
        Metric::Weights | Metric::Macs => Some(Figure::computed(figures.map(|figure| figure.value).sum())),
        Metric::Fps => figures.min_by(by_value),
        _ => figures.max_by(by_value),
    };
    figure.map_or(String::new(), |figure| figure.show(metric.unit()))
}

fn toolbar(ui: &mut Ui, scope: &mut Scope) {
    let view = &scope.state.view;
    let (mut search, mut by_module) = (view.table.search.clone(), view.table.by_module);
    let field =
        ui.add(TextEdit::singleline(&mut search).hint_text("Search names, operators and shapes").desired_width(250.0));
    field.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, "Search layers"));
    if view.wants_search_focus {
        field.request_focus();
    }
    if field.changed() | ui.checkbox(&mut by_module, "Fold by module").changed() {
        scope.look(move |view| (view.table.search, view.table.by_module) = (search, by_module));
    }
    remark(ui, "Right-click a row to start or end the model there. Scroll on the chart to zoom.");
}

pub fn show(ui: &mut Ui, scope: &mut Scope) {
    let (state, Some(measured)) = (scope.state, &scope.analysis.measured) else {
        ui.centered_and_justified(|ui| ui.weak("Add the ONNX model to list its layers."));
        return;
    };
    ui.horizontal(|ui| toolbar(ui, scope));
    let (view, rows, columns) = (&state.view, &state.table_rows, columns(scope, ui.available_width()));
    let name_width = ui.available_width()
        - columns.iter().filter(|column| column.0 != Column::Name).map(|column| column.2 + 8.0).sum::<f32>()
        - 10.0;
    (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (0.0, ROW_HEIGHT);
    ui.style_mut().override_font_id = Some(eframe::egui::FontId::proportional(12.0));
    // A row that was just clicked stays under the pointer.
    let align = (!ui.rect_contains_pointer(ui.available_rect_before_wrap())).then_some(Align::Center);
    let mut table =
        TableBuilder::new(ui).striped(true).sense(Sense::click()).auto_shrink(false).min_scrolled_height(0.0);
    for &(column, _, width) in &columns {
        table = table.column(
            egui_extras::Column::exact(if column == Column::Name { name_width.max(40.0) } else { width }).clip(true),
        );
    }
    if let Some(row) = view
        .selected
        .filter(|_| view.wants_scroll)
        .and_then(|id| rows.iter().position(|row| *row == TableRow::Layer(id)))
    {
        table = table.scroll_to_row(row, align).animate_scrolling(false);
    }
    let table = table.header(ROW_HEIGHT + 2.0, |mut header| {
        for &(column, label, _) in &columns {
            header.col(|ui| {
                aligned(ui, column, |ui| {
                    let arrow = if view.table.sort != column || (column == Column::Order && !view.table.is_descending) {
                        ""
                    } else if view.table.is_descending {
                        " ↓"
                    } else {
                        " ↑"
                    };
                    if ui
                        .add(Button::new(inked(ui, format!("{label}{arrow}"), Ink::Muted)).frame(false))
                        .on_hover_text("Sort by this column.")
                        .clicked()
                    {
                        let is_descending = if view.table.sort == column {
                            !view.table.is_descending
                        } else {
                            matches!(column, Column::Figure(_) | Column::Shape)
                        };
                        scope.look(move |view| (view.table.sort, view.table.is_descending) = (column, is_descending));
                    }
                });
            });
        }
    });
    table.body(|body| {
        body.rows(ROW_HEIGHT, rows.len(), |mut row| {
            let item = &rows[row.index()];
            row.set_selected(matches!(item, TableRow::Layer(id) if scope.selection.contains(id)));
            for &(column, ..) in &columns {
                row.col(|ui| {
                    let text = match item {
                        TableRow::Layer(id) => cell(ui, scope, measured, *id, column),
                        TableRow::Module { name, is_open, .. } if column == Column::Name => {
                            strong(ui, format!("{} {name}", if *is_open { "▼" } else { "▶" }), Ink::Text)
                        }
                        TableRow::Module { layers, .. } => module_cell(scope, layers, column).into(),
                    };
                    aligned(ui, column, |ui| _ = ui.add(Label::new(text).truncate()));
                });
            }
            let response = row.response();
            match item {
                TableRow::Layer(id) => {
                    scope.link_layer(&response, *id);
                    response.context_menu(|ui| inspector::cut_buttons(ui, scope, *id));
                }
                TableRow::Module { name, is_open, .. } if response.clicked() => {
                    let (name, is_open) = (name.clone(), *is_open);
                    scope.look(move |view| {
                        _ = if is_open { view.table.unfolded.remove(&name) } else { view.table.unfolded.insert(name) }
                    });
                }
                TableRow::Module { .. } => {}
            }
        });
    });
}
