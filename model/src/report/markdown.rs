//! Markdown for a vendor's forum or a pull request.

use super::{Report, Table};
use crate::units::Unit;

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// One line of text that no renderer takes for markup, a link or a mention.
fn plain(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '!' | '$' | '@' => safe.extend(['\\', c]),
            _ => safe.push(if c.is_control() { ' ' } else { c }),
        }
    }
    safe
}

fn block(text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

pub fn write(report: &Report) -> String {
    let (analysis, verdict) = (&report.analysis, &report.analysis.verdict);
    let say = |text: &str| plain(&report.shared(text));
    let table = |table: Table| {
        let line =
            |row: &Vec<String>| format!("| {} |\n", row.iter().map(|cell| say(cell)).collect::<Vec<_>>().join(" | "));
        let rule = format!("|{}\n", "---|".repeat(table.header.len()));
        if table.rows.is_empty() {
            String::new()
        } else {
            line(&table.header) + &rule + &table.rows.iter().map(line).collect::<String>()
        }
    };
    let mut page = format!(
        "## {}\n\n**{}.** {}\n",
        plain(&report.subject()),
        verdict.status.words().to_uppercase(),
        say(&verdict.summary())
    );
    let mut section =
        |title: &str, body: String| page.extend((!body.is_empty()).then(|| format!("\n### {title}\n\n{body}")));
    let facts = [
        report.run().map(|run| {
            format!(
                "Compiler: {}, with {}",
                run.version.as_deref().unwrap_or("version not stated in the log"),
                run.options_text()
            )
        }),
        analysis.measured.as_ref().map(|measured| {
            format!("ONNX opset {}; {}", measured.network.model.graph.opset, analysis.totals().unwrap_or_default())
        }),
        analysis.picture.fps.map(|fps| format!("Speed: {}", fps.explain(Unit::Fps))),
    ];
    section("Setup", facts.iter().flatten().map(|fact| format!("- {}\n", say(fact))).collect());
    section(
        "The error",
        report
            .run()
            .and_then(|run| run.error.as_ref())
            .map_or(String::new(), |error| block(&report.shared(&error.text))),
    );
    let suspects = analysis
        .measured
        .iter()
        .flat_map(|measured| verdict.layers.iter().map(move |&id| (measured, id)))
        .map(|(measured, id)| {
            let (network, layer) = (&measured.network, measured.network.layer(id));
            let inputs: Vec<String> =
                network.inputs(id).iter().map(|edge| network.model.shape_text(edge.tensor, &measured.shapes)).collect();
            vec![
                layer.name.clone(),
                analysis.compiler_names[id.0].clone().map_or(String::new(), |name| name.0),
                layer.operators.clone(),
                inputs.join(", "),
                measured.shape_text(id),
            ]
        });
    section(
        "Suspect nodes",
        table(Table {
            header: ["Node", "Compiler's name", "Operators", "In", "Out"].map(String::from).into(),
            rows: suspects.collect(),
        }),
    );
    section("Limits", table(Table::resources(analysis)));
    section("What passed and failed", table(Table::runs(report.study)));
    let advice = report.advice.iter().map(|advice| {
        format!(
            "- **{}**{}. {}\n",
            say(&advice.title),
            advice.result().map_or(String::new(), |result| format!(" ({result})")),
            say(&advice.detail)
        )
    });
    section("What to try", advice.collect());
    section(
        "Notes",
        report
            .study
            .project
            .settings
            .layer_notes
            .iter()
            .map(|(layer, note)| format!("- On {}: {}\n", plain(layer), plain(note)))
            .collect(),
    );
    section(
        "Assumptions and unknowns",
        analysis.notices.iter().map(|notice| format!("- {}\n", say(&notice.text))).collect(),
    );
    page + &format!(
        "\n≈ marks an estimate by chipfit {}, not compiler output. Made with:\n\n{}",
        env!("CARGO_PKG_VERSION"),
        block(&report.command("md"))
    )
}
