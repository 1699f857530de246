//! What takes another process to measure: onnx-tool, the whole command, and peak memory.

use crate::common::{root, yolo};
use crate::{Results, detector, seconds};
use chipfit_model::analysis::analyse;
use chipfit_model::base::size::Size;
use chipfit_model::project::settings::Question;
use chipfit_model::samples::yolo::Yolo;
use std::io::{Seek, SeekFrom, Write};
use std::process::{Command, ExitCode};

const CHILD: &str = "CHIPFIT_BENCH_CHILD";
const GIGABYTE: u64 = 1_000_000_000;

fn output(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

pub fn against_onnx_tool(results: &mut Results) {
    let mut sized = analyse(&detector(), &Question::default()).unwrap().sized.unwrap();
    let sizes: Vec<Size> = (10..42).map(|step| Size::new(32 * step, 640)).collect();
    let ours = seconds(200, || assert!(sizes.iter().all(|&size| sized.resize(size)))) / sizes.len() as f64;
    println!("one more size of YOLO11n: {:.1} us", ours * 1e6);

    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("with-weights.onnx");
    let rival = |task: &str| {
        let mut python = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
        let export = root().join("../shared/models/yolo11n-dynamic.onnx");
        output(python.arg(root().join("tests/bench/with_onnx_tool.py")).arg(task).arg(export).arg(&model))
    };

    let Some(theirs) = rival("sizes").and_then(|text| text.trim().parse::<f64>().ok()) else {
        return println!("(not compared: that needs ../shared/models, and onnx-tool for the Python that PYTHON names)");
    };

    println!("the same with onnx-tool: {:.1} ms", theirs * 1e3);
    results.at_least("One more size, against onnx-tool", theirs / ours, "times", 100.0);

    let tensors =
        || output(Command::new(env!("CARGO_BIN_EXE_chipfit")).arg("tensors").arg(&model).args(["--size", "1280x736"]));
    let ours = seconds(41, || tensors().unwrap());
    let theirs = seconds(9, || rival("tensors").unwrap());
    println!("chipfit tensors as a process: {:.1} ms; onnx-tool: {:.0} ms", ours * 1e3, theirs * 1e3);
    results.at_least("The whole process, against onnx-tool", theirs / ours, "times", 50.0);
}

/// As a child, this program is the command line, and ends by printing its own peak memory.
pub fn as_child() -> Option<ExitCode> {
    let exit = std::env::var_os(CHILD).map(|_| chipfit::main())?;
    println!("{}", std::fs::read_to_string("/proc/self/status").unwrap_or_default());
    Some(exit)
}

/// A protobuf key and a length, padded to five bytes so that the sizes around it are known beforehand.
fn field(key: u8, length: u64) -> Vec<u8> {
    let digits = (0..5).map(|digit| (length >> (7 * digit)) as u8 & 0x7f | if digit < 4 { 0x80 } else { 0 });
    std::iter::once(key).chain(digits).collect()
}

pub fn memory(results: &mut Results) {
    // A second graph field merges with the first, and adds an initializer named "w" with a gigabyte of raw data.
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let head = [
        yolo(Yolo::V11l, "640"),
        field(0x3a, GIGABYTE + 15),
        field(0x2a, GIGABYTE + 9),
        b"\x42\x01w".into(),
        field(0x4a, GIGABYTE),
    ];
    file.write_all(&head.concat()).unwrap();
    file.seek(SeekFrom::Current(GIGABYTE as i64 - 1)).and_then(|_| file.write_all(&[0])).unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let status = output(child.env(CHILD, "1").arg("check").arg(file.path()).args(["--device", "metis"])).unwrap();
    match status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<f64>().ok()) {
        Some(kibibytes) => {
            results.at_most("Peak memory of chipfit check on a 1 GB model", kibibytes / 1024.0, "MiB", 64.0);
        }
        None => println!("(peak memory is measured on Linux only)"),
    }
}
