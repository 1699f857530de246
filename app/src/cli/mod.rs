//! The subcommands, none of which needs a display.

mod args;
mod load;

pub use args::Inputs;

use args::{Cli, Command};
use chipfit_model::internal::{
    Format, Progress, Report, Result, Size, Study, Table, error, json, open_model, text, write_atomically,
};
use clap::builder::styling::AnsiColor;
use clap::{CommandFactory, Parser};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

const BAD_INPUT: u8 = 2;
const SWEEP_ROWS: usize = 16;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        Some(command) => run(command),
        None => crate::launch::open_window(cli.inputs).map(|()| 0),
    };
    ExitCode::from(result.unwrap_or_else(|cause| {
        warn(&cause.to_string());
        BAD_INPUT
    }))
}

fn warn(message: &str) {
    // With standard error closed too, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "chipfit: {}", text::printable(message));
}

/// A reader that has stopped listening, such as `head`, is no error.
fn print(mut to: impl Write, bytes: &[u8]) -> Result<()> {
    match to.write_all(bytes).and_then(|()| to.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}

fn study(inputs: &Inputs) -> Result<Study> {
    let study = inputs.study(Err)?;
    if study.project.is_empty() {
        return Err(error("give a model or a compile log, as in `chipfit check model.onnx compile.log`."));
    }
    Ok(study)
}

fn run(command: Command) -> Result<u8> {
    let output = match command {
        Command::Check { inputs, json } => return check(&study(&inputs)?, json),
        Command::Tensors { model, size } => tensors(&model, size)?.into_bytes(),
        Command::Sweep { inputs, sizes, devices, csv, json } => {
            let study = study(&inputs)?;
            let (as_json, table) = if devices { sweep_devices(&study, csv)? } else { sweep_sizes(&study, sizes, csv)? };
            match (json, csv) {
                (true, _) => as_json,
                (_, true) => table.csv(),
                _ => text::printable(&table.text()),
            }
            .into_bytes()
        }
        Command::Report { inputs, output, chart, keep_paths } => {
            let (format, study) = (Format::of(&output)?, study(&inputs)?);
            let report = Report { keeps_paths: keep_paths, ..Report::new(&study, &study.project.settings.question)? };
            write_atomically(&output, &report.bytes(format, chart)?)?;
            vec![]
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "chipfit", &mut script);
            script
        }
    };
    print(std::io::stdout().lock(), &output).map(|()| 0)
}

fn check(study: &Study, as_json: bool) -> Result<u8> {
    let report = Report::new(study, &study.project.settings.question)?;
    let status = report.analysis.verdict.status;
    if as_json {
        print(std::io::stdout().lock(), json::check(&report).as_bytes())?;
    } else {
        let colour = if status.is_good() {
            AnsiColor::Green
        } else if status.is_bad() {
            AnsiColor::Red
        } else {
            AnsiColor::Yellow
        };
        let style = colour.on_default().bold();
        print(
            anstream::stdout().lock(),
            format!("{style}{}{style:#}  {}", status.words().to_uppercase(), text::check(&report)).as_bytes(),
        )?;
    }
    Ok(status.exit_code())
}

fn tensors(path: &Path, size: Option<Size>) -> Result<String> {
    let model = if path.as_os_str() == "-" {
        Inputs { files: vec![path.into()], ..Inputs::default() }
            .study(Err)?
            .project
            .model()
            .cloned()
            .ok_or_else(|| error("standard input holds no model."))?
    } else {
        open_model(path)?
    };
    let shapes = model.shapes(size)?;
    model.notices(size, |_| true).iter().for_each(|notice| warn(&notice.text));
    Ok(model
        .listed_tensors()
        .map(|id| {
            format!(
                "{}\t{}\n",
                model.graph.tensor(id).name.replace(char::is_control, " "),
                model.shape_text(id, &shapes)
            )
        })
        .collect())
}

fn sweep_devices(study: &Study, for_csv: bool) -> Result<(String, Table)> {
    let answers = study.on_every_device(&study.analyse(&study.project.settings.question)?);
    if answers.is_empty() {
        return Err(error("comparing devices needs a model. Add the ONNX file."));
    }
    Ok((json::devices(&answers), if for_csv { Table::devices_for_csv(&answers) } else { Table::devices(&answers) }))
}

fn sweep_sizes(study: &Study, mut sizes: Vec<Size>, for_csv: bool) -> Result<(String, Table)> {
    let question = &study.project.settings.question;
    let analysis = study.analyse(question)?;
    let (Some(measured), Some(size), Some(_)) =
        (&analysis.measured, analysis.measured.as_ref().and_then(|measured| measured.size), &analysis.device)
    else {
        return Err(error(
            "a sweep over sizes needs a model with an image input, and a device (--device) or a log that names one.",
        ));
    };
    sizes.iter().try_for_each(|&size| measured.network.model.shapes(Some(size)).map(drop))?;
    if sizes.is_empty() {
        let strip = study.strip(question, size, &Progress::default())?;
        sizes.extend(
            strip
                .ladder
                .iter()
                .step_by(strip.ladder.len().div_ceil(SWEEP_ROWS).max(1))
                .copied()
                .chain([size])
                .chain(analysis.largest_size)
                .chain(strip.crossing.map(|crossing| crossing.0)),
        );
        sizes.sort();
        sizes.dedup();
    }
    let rows = study.rows(question, &sizes, &Progress::default())?;
    Ok((json::sizes(&rows), if for_csv { Table::sizes_for_csv(&rows) } else { Table::sizes(&rows) }))
}
