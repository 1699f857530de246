//! Fonts, spacing and the colours of egui's own widgets. Colours are the roles of `Ink`; clippy bans raw ones.

use chipfit_model::internal::chart::{BOLD_FONT, Ink, REGULAR_FONT};
use eframe::egui::{self, Color32, Context, FontData, FontFamily, FontId, Stroke, TextStyle, Theme, Ui, vec2};

/// The one spacing step; everything is a multiple or a half of it.
pub const GAP: f32 = 8.0;
pub const RADIUS: u8 = 7;
pub const SMALL: f32 = 11.5;
pub const BODY: f32 = 13.0;

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("bold".into()))
}

#[expect(clippy::disallowed_methods, reason = "this is where roles become colours")]
fn colour_in(ink: Ink, is_dark: bool) -> Color32 {
    let [red, green, blue] = ink.rgb(is_dark);
    Color32::from_rgb(red, green, blue)
}

pub fn colour(ui: &Ui, ink: Ink) -> Color32 {
    colour_in(ink, ui.visuals().dark_mode)
}

pub fn install(context: &Context) {
    let mut fonts = egui::FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Proportional].clone();
    for (name, bytes, family) in
        [("regular", REGULAR_FONT, FontFamily::Proportional), ("bold", BOLD_FONT, bold(BODY).family)]
    {
        fonts.font_data.insert(name.into(), FontData::from_static(bytes).into());
        fonts.families.insert(family, std::iter::once(name.to_owned()).chain(fallbacks.clone()).collect());
    }
    fonts.families.entry(FontFamily::Monospace).or_default().push("regular".into());
    context.set_fonts(fonts);
    for theme in [Theme::Light, Theme::Dark] {
        context.style_mut_of(theme, |style| restyle(style, theme == Theme::Dark));
    }
}

fn restyle(style: &mut egui::Style, is_dark: bool) {
    let ink = |ink| colour_in(ink, is_dark);
    style.text_styles = [
        (TextStyle::Small, FontId::proportional(SMALL)),
        (TextStyle::Body, FontId::proportional(BODY)),
        (TextStyle::Button, FontId::proportional(BODY)),
        (TextStyle::Heading, bold(17.0)),
        (TextStyle::Monospace, FontId::monospace(SMALL)),
    ]
    .into();
    style.spacing.item_spacing = vec2(GAP, GAP / 2.0);
    style.spacing.button_padding = vec2(GAP, 3.0);
    style.spacing.interact_size.y = 22.0;
    style.spacing.tooltip_width = 360.0;
    style.interaction.selectable_labels = false;
    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill) = (ink(Ink::Card), ink(Ink::Card));
    visuals.extreme_bg_color = ink(Ink::Page);
    visuals.faint_bg_color = ink(Ink::Page).gamma_multiply(0.6);
    (visuals.hyperlink_color, visuals.weak_text_color) = (ink(Ink::Accent), Some(ink(Ink::Muted)));
    (visuals.selection.bg_fill, visuals.selection.stroke.color) =
        (ink(Ink::Card).lerp_to_gamma(ink(Ink::Accent), 0.22), ink(Ink::Text));
    visuals.window_stroke = Stroke::new(1.0, ink(Ink::Grid));
    visuals.slider_trailing_fill = true;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke.color = ink(Ink::Grid);
    for (state, lift) in [
        (&mut widgets.noninteractive, 0.0),
        (&mut widgets.inactive, 0.0),
        (&mut widgets.open, 0.15),
        (&mut widgets.hovered, 0.15),
        (&mut widgets.active, 0.3),
    ] {
        state.weak_bg_fill = ink(Ink::Control).lerp_to_gamma(ink(Ink::Accent), lift);
        (state.bg_fill, state.fg_stroke.color, state.corner_radius) = (state.weak_bg_fill, ink(Ink::Text), 5.into());
    }
}
