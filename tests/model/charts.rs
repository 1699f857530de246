//! Charts show and name what the analysis found, and nothing else.

use crate::common::*;
use chipfit_model::present::chart::Chart;
use chipfit_model::present::chart::bounds::{Bounds, Span};
use chipfit_model::present::report::{Report, ReportFormat};
use chipfit_model::project::Project;
use chipfit_model::project::workspace::Workspace;

fn svg(project: Project, chart: Chart) -> String {
    let workspace = Workspace::new(project).unwrap();
    let report = Report::new(&workspace, &workspace.project.settings.question).unwrap();
    String::from_utf8(report.bytes(ReportFormat::Svg, chart).unwrap()).unwrap()
}

#[test]
fn a_curve_that_leaves_the_plot_is_cut_at_the_edge_and_not_bridged() {
    let bounds = Bounds { x: Span { low: 1.0, high: 9.0 }, y: Span { low: 0.0, high: 4.0 } };
    let line = [[0.0, 1.0], [2.0, 1.0], [3.0, 2.0], [5.0, 6.0], [7.0, 2.0]];

    let rising = vec![[1.0, 1.0], [2.0, 1.0], [3.0, 2.0], [4.0, 4.0]];
    let falling = vec![[6.0, 4.0], [7.0, 2.0]];
    assert_eq!(bounds.clip(&line), [rising, falling]);
    assert!(bounds.clip(&[[0.0, 5.0], [10.0, 5.0]]).is_empty());
}

#[test]
fn the_map_names_a_failed_run_only_if_there_is_one() {
    let good = svg(sample("speed"), Chart::Map);
    assert_says(&good, &["Beyond what is known to compile"]);
    assert!(!good.contains("failed"));

    assert_says(&svg(sample("hailo"), Chart::Map), &["Beyond a run that failed"]);
}

#[test]
fn an_option_that_every_run_has_is_not_called_the_default() {
    let grid = svg(project(&[HAILO_SAMPLE.as_bytes()]), Chart::Runs);
    assert_says(&grid, &[">level max<"]);
    assert!(!grid.contains("defaults"));
}
