//! A plan, written for others.

use super::document::style_sheet;
use super::svg::{PNG_SCALE, Raster};
use super::table::Table;
use super::{ReportFormat, svg};
use crate::analysis::plan::Plan;
use crate::base::error::{Result, bail};
use crate::base::template::{inert_markdown, printable, render};
use crate::present::chart::plot::Plot;
use crate::present::wording::speed::{PLAN_NOTE, plan_summary};
use serde::Serialize;

const HTML: &str = include_str!("../../../../assets/templates/plan.html");
const MARKDOWN: &str = include_str!("../../../../assets/templates/plan.md");
const WIDTH: f32 = 960.0;

#[derive(Serialize)]
struct Content {
    summary: String,
    note: &'static str,
    table: Table,
    chart: String,
    style: String,
    version: &'static str,
}

/// The plan for a terminal.
pub fn text(plan: &Plan) -> String {
    printable(&format!("{}\n\n{}\n{PLAN_NOTE}\n", plan_summary(plan), Table::plan(plan).text()))
}

/// The plan as a file.
pub fn bytes(plan: &Plan, format: ReportFormat) -> Result<Vec<u8>> {
    let curves = Plot::of_plan(plan).scene(WIDTH, 340.0);
    let content = Content {
        summary: plan_summary(plan),
        note: PLAN_NOTE,
        table: Table::plan(plan),
        chart: svg::inline(&curves, "Speed against size"),
        style: style_sheet(),
        version: env!("CARGO_PKG_VERSION"),
    };

    Ok(match format {
        ReportFormat::Html => render(HTML, &content, svg::escape).into_bytes(),
        ReportFormat::Markdown => render(MARKDOWN, &content, inert_markdown).into_bytes(),
        ReportFormat::Csv => super::csv::plan(plan).into_bytes(),
        ReportFormat::Svg => svg::document(&[curves]).into_bytes(),
        ReportFormat::Png => Raster::of(&svg::document(&[curves]), PNG_SCALE)?.png()?,
        ReportFormat::Project => {
            bail!(Request, "a plan is written as .html, .md, .csv, .svg or .png. The window saves one in a project.")
        }
    })
}
