//! `chipfit check` for a person.

use super::{Report, Table};
use crate::units::Unit;

/// Everything after the status word, which the caller may colour.
pub fn check(report: &Report) -> String {
    let (analysis, verdict) = (&report.analysis, &report.analysis.verdict);
    let mut text = format!("{}\n", verdict.headline);
    text.extend((!verdict.detail.is_empty()).then(|| format!("{}\n", verdict.detail)));
    text += &format!("\n{}\n", report.subject());
    text.extend(analysis.totals().map(|totals| format!("  {totals}\n")));
    text.extend(analysis.picture.fps.map(|fps| format!("  Whole model: {}\n", fps.explain(Unit::Fps))));
    text.extend(
        (!verdict.nodes.is_empty())
            .then(|| format!("  To blame: {}\n", verdict.nodes[..verdict.nodes.len().min(12)].join(", "))),
    );
    let mut section = |title: &str, body: String| text.extend((!body.is_empty()).then(|| format!("\n{title}\n{body}")));
    let table = |table: Table| if table.rows.is_empty() { String::new() } else { table.text() };
    section("Limits", table(Table::resources(analysis)));
    section("Stages", table(Table::stages(analysis)));
    let findings = report.findings().iter().map(|finding| {
        let (kind, place) = (if finding.is_fatal { "fatal" } else { "survived" }, finding.places[0]);
        let quote = if finding.is_fatal {
            finding.text.lines().take(12).map(|line| format!("      {line}\n")).collect()
        } else {
            String::new()
        };
        format!(
            "  {kind}: {} ({}, {})\n{quote}",
            finding.title(),
            report.study.project.source(place.source).file.name,
            finding.whereabouts()
        )
    });
    section("Findings", findings.collect());
    let advice = report.advice.iter().enumerate().map(|(index, advice)| {
        let (result, paste) = (
            advice.result().map(|result| format!(": {result}")),
            advice.paste.as_ref().map(|line| format!("       {line}\n")),
        );
        format!(
            "  {}. {}{}\n     {}\n{}",
            index + 1,
            advice.title,
            result.unwrap_or_default(),
            advice.detail,
            paste.unwrap_or_default()
        )
    });
    section("What to try", advice.collect());
    section(
        "Runs",
        if report.study.listed_runs().count() > 1 { Table::runs(report.study).text() } else { String::new() },
    );
    section("Notices", analysis.notices.iter().map(|notice| format!("  {}\n", notice.text)).collect());
    printable(&text)
}

/// Names come from files, and must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
