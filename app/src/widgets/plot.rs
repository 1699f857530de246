//! An x-y plot that can be zoomed and panned.

use super::canvas;
use crate::theme::colour;
use chipfit_model::internal::chart::{Ink, Plot, Style, ticks};
use eframe::egui::{FontId, Role, Ui, WidgetInfo, vec2};
use egui_plot::{GridMark, Line, LineStyle, Points, VLine};

/// Grid lines at the same round values as on the other charts.
fn marks((low, high): (f64, f64), count: f32) -> Vec<GridMark> {
    let Some(&step_size) = ticks(high - low, count.max(2.5)).get(1) else { return vec![] };
    let values = (0..200).map(|index| ((low / step_size).ceil() + f64::from(index)) * step_size);
    values.take_while(|&value| value <= high).map(|value| GridMark { value, step_size }).collect()
}

/// Fills what is left of `ui`. `cursor` is an x to mark; the x that was clicked is returned.
pub fn plot(ui: &mut Ui, label: &str, plot: &Plot, cursor: Option<f64>) -> Option<f64> {
    let legend = plot.legend(ui.available_width());
    canvas(ui, vec2(legend.area.width, legend.area.height), &format!("Key to {label}"), |_, _| legend);
    let ((bottom, right), accent) = (plot.extent(), colour(ui, Ink::Accent));
    let (size, font, muted) = (ui.available_size(), FontId::proportional(11.0), colour(ui, Ink::Muted));
    let colours: Vec<_> = plot.series.iter().map(|series| colour(ui, series.ink)).collect();
    // Other data gets a plot of its own, so that it does not inherit a zoom.
    let shown = egui_plot::Plot::new((label, right.to_bits(), plot.top.to_bits()))
        .show_background(false)
        .allow_scroll(false)
        .grid_color(colour(ui, Ink::Grid))
        .grid_spacing(8.0..=20.0)
        .x_grid_spacer(|input| marks(input.bounds, size.x / 90.0))
        .y_grid_spacer(|input| marks(input.bounds, size.y / 40.0))
        .default_x_bounds(0.0, right)
        .default_y_bounds(bottom, plot.top)
        .custom_x_axes(vec![
            egui_plot::AxisHints::new_x()
                .label(eframe::egui::RichText::new(plot.x_label).small().weak())
                .label_spacing(10.0..=11.0)
                .tick_label_font(font.clone())
                .tick_label_color(muted),
        ])
        .custom_y_axes(vec![
            egui_plot::AxisHints::new_y()
                .formatter(|mark, _| plot.y_label(mark.value))
                .label_spacing(10.0..=11.0)
                .tick_label_font(font)
                .tick_label_color(muted)
                .min_thickness(48.0),
        ])
        .show(ui, |plot_ui| {
            for (series, &colour) in plot.series.iter().zip(&colours) {
                let line = |points: &[[f64; 2]]| Line::new(&series.name, points.to_vec()).color(colour).width(1.75);
                match series.style {
                    Style::Dots => {
                        plot_ui.points(Points::new(&series.name, series.points.clone()).color(colour).radius(2.5))
                    }
                    // One segment at a time, as on the canvas.
                    Style::Solid => series.points.windows(2).for_each(|pair| plot_ui.line(line(pair))),
                    Style::Dashed => plot_ui.line(line(&series.points).style(LineStyle::dashed_dense())),
                }
            }
            cursor.into_iter().for_each(|x| plot_ui.vline(VLine::new("This size", x).color(accent).width(1.0)));
            plot_ui.pointer_coordinate().map(|point| point.x)
        });
    shown.response.widget_info(|| WidgetInfo::labeled(Role::Image, true, label));
    shown.inner.filter(|_| shown.response.clicked())
}
