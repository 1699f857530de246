//! An x-y plot that can be zoomed and panned.

use super::canvas;
use crate::theme::colour;
use chipfit_model::internal::chart::{Ink, Plot, Style};
use eframe::egui::{Role, Ui, WidgetInfo, vec2};
use egui_plot::{Line, LineStyle, Points, VLine};

/// Fills what is left of `ui`. `cursor` is an x to mark; the x that was clicked is returned.
pub fn plot(ui: &mut Ui, label: &str, plot: &Plot, cursor: Option<f64>) -> Option<f64> {
    let legend = plot.legend(ui.available_width());
    canvas(ui, vec2(legend.area.width, legend.area.height), &format!("Key to {label}"), |_, _| legend);
    let ((bottom, right), accent) = (plot.extent(), colour(ui, Ink::Accent));
    let colours: Vec<_> = plot.series.iter().map(|series| colour(ui, series.ink)).collect();
    // Other data gets a plot of its own, so that it does not inherit a zoom.
    let shown = egui_plot::Plot::new((label, right.to_bits(), plot.top.to_bits()))
        .show_background(false)
        .allow_scroll(false)
        .grid_color(colour(ui, Ink::Grid))
        .grid_spacing(28.0..=140.0)
        .default_x_bounds(0.0, right)
        .default_y_bounds(bottom, plot.top)
        .custom_x_axes(vec![
            egui_plot::AxisHints::new_x()
                .label(eframe::egui::RichText::new(plot.x_label).small().weak())
                .label_spacing(40.0..=42.0),
        ])
        .custom_y_axes(vec![
            egui_plot::AxisHints::new_y()
                .formatter(|mark, _| plot.y_label(mark.value))
                .label_spacing(18.0..=20.0)
                .min_thickness(48.0),
        ])
        .show(ui, |plot_ui| {
            for (series, &colour) in plot.series.iter().zip(&colours) {
                let line = || Line::new(&series.name, series.points.clone()).color(colour).width(1.75);
                match series.style {
                    Style::Dots => {
                        plot_ui.points(Points::new(&series.name, series.points.clone()).color(colour).radius(2.5))
                    }
                    Style::Solid => plot_ui.line(line()),
                    Style::Dashed => plot_ui.line(line().style(LineStyle::dashed_dense())),
                }
            }
            cursor.into_iter().for_each(|x| plot_ui.vline(VLine::new("This size", x).color(accent).width(1.0)));
            plot_ui.pointer_coordinate().map(|point| point.x)
        });
    shown.response.widget_info(|| WidgetInfo::labeled(Role::Image, true, label));
    shown.inner.filter(|_| shown.response.clicked())
}
