//! The command line's grammar.

use chipfit_model::internal::{Chart, Remembered, Size};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

const EXAMPLES: &str = "Examples:
  chipfit                                        open the window on the samples
  chipfit model.onnx hailo_sdk.core.log          open a model and its compile log
  chipfit check model.onnx --device metis --size 1280x736
  mx_nc -m model.onnx -vvv 2>&1 | chipfit check model.onnx -
  chipfit sweep model.onnx --devices
  chipfit report model.onnx build/ -o report.html

Exit codes: 0 compiled or within limits, 1 failed or over, 2 bad input, 3 at risk, unfinished or unknown.";

/// See where a vision model crosses the limits of an edge NPU (Hailo, MemryX, Axelera).
#[derive(Parser)]
#[command(name = "chipfit", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the verdict, the limits and what to try
    #[command(after_help = EXAMPLES)]
    Check {
        #[command(flatten)]
        inputs: Inputs,
        /// Print JSON for scripts
        #[arg(long)]
        json: bool,
    },
    /// Print every tensor's shape: name, tab, shape
    #[command(after_help = "Example:\n  chipfit tensors model.onnx --size 1280x736")]
    Tensors {
        model: PathBuf,
        /// The input size, width first [default: the model's]
        #[arg(long, value_name = "WxH")]
        size: Option<Size>,
    },
    /// Compare sizes, or devices, in a table
    #[command(
        after_help = "Examples:\n  chipfit sweep model.onnx --device mx3 --sizes 320x320,640x640\n  chipfit sweep model.onnx --devices --csv"
    )]
    Sweep {
        #[command(flatten)]
        inputs: Inputs,
        /// The sizes [default: a range at the aspect ratio of --size]
        #[arg(long, value_name = "WxH,...", value_delimiter = ',', conflicts_with = "devices")]
        sizes: Vec<Size>,
        /// One row for each device instead
        #[arg(long)]
        devices: bool,
        /// Print CSV
        #[arg(long, conflicts_with = "json")]
        csv: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write a report, a chart, the layer table or a project
    #[command(
        after_help = "Examples:\n  chipfit report model.onnx compile.log -o report.html\n  chipfit report model.onnx --device hailo8 --chart stages -o stages.png"
    )]
    Report {
        #[command(flatten)]
        inputs: Inputs,
        /// The file to write; its ending says what: .html .md .svg .png .csv .chipfit
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
        /// The chart for .svg and .png
        #[arg(long, default_value = "overview", value_parser = chart_parser())]
        chart: Chart,
        /// Leave folders, user and host names in
        #[arg(long)]
        keep_paths: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn chart_parser() -> impl TypedValueParser<Value = Chart> {
    PossibleValuesParser::new(Chart::ALL.map(Chart::id))
        .map(|id| Chart::ALL.into_iter().find(|chart| chart.id() == id).unwrap_or_default())
}

fn option(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_lowercase(), value.trim().to_lowercase()))
        .ok_or("write it as NAME=VALUE, as in level=max")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value: &f64| value.is_normal() && *value > 0.0).ok_or("it must be a number above 0")
}

#[derive(Args, Clone, Default)]
pub struct Inputs {
    /// A model, logs, companion files, a build folder, device profiles or a project, in any order; - reads standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Start from an embedded sample
    #[arg(long, value_parser = PossibleValuesParser::new(chipfit_model::internal::SAMPLES.iter().map(|sample| sample.id)))]
    pub sample: Option<String>,
    /// The device's id; a wrong one lists them all [default: the log's]
    #[arg(long)]
    pub device: Option<String>,
    /// The number of chips [default: the log's, else the device's usual]
    #[arg(long, value_name = "N")]
    pub chips: Option<u32>,
    /// The size asked about, width first [default: the log's, else the model's]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// The size that the log was compiled at [default: stated, inferred, or the model's]
    #[arg(long, value_name = "WxH")]
    pub log_size: Option<Size>,
    /// A device option to ask about, such as level=max; a wrong one lists them all
    #[arg(long, value_name = "NAME=VALUE", value_parser = option)]
    pub set: Vec<(String, String)>,
    /// Bits for each value: 8, 16 or 32
    #[arg(long, value_name = "BITS")]
    pub precision: Option<u8>,
    /// Start the model at this node
    #[arg(long, value_name = "NODE")]
    pub start_node: Vec<String>,
    /// End the model at this node [default: the log's, else before the decoding]
    #[arg(long, value_name = "NODE")]
    pub end_node: Vec<String>,
    /// A result that you remember, such as "1504x1088 compiled"
    #[arg(long, value_name = "TEXT")]
    pub result: Vec<Remembered>,
    /// Look at the Nth run only, counting from 1
    #[arg(long, value_name = "N")]
    pub run: Option<usize>,
    /// Also find the largest size that holds this speed
    #[arg(long, value_name = "FPS", value_parser = positive)]
    pub target_fps: Option<f64>,
}
