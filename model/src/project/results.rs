//! Many remembered results at once: a line for each, or a table with a header.

use super::settings::Remembered;
use crate::base::error::{ErrorKind, Result, bail};

const MOST_RESULTS: usize = 1000;
/// What a spreadsheet, a Markdown table or a CSV file puts between cells, the least ambiguous first.
const DELIMITERS: [u8; 4] = [b'\t', b'|', b';', b','];

/// What a column of a table holds.
#[derive(Clone, PartialEq)]
enum Column {
    Size,
    Width,
    Height,
    /// Words as in a result on one line.
    Words,
    Speed,
    /// The values of the option of this name.
    Option(String),
    Ignored,
}

impl Column {
    fn named(header: &str) -> Column {
        let name = header.to_lowercase().replace([' ', '-'], "_");

        match name.as_str() {
            "size" | "input" | "input_size" | "resolution" => Column::Size,
            "width" => Column::Width,
            "height" => Column::Height,
            "result" | "outcome" | "status" | "options" => Column::Words,
            "fps" | "measured" | "measured_fps" => Column::Speed,
            "" | "#" | "date" | "duration" | "error" | "stage" | "note" | "notes" | "comment" => Column::Ignored,
            _ => Column::Option(name),
        }
    }
}

/// Reads all results, or says which line is wrong.
pub fn parse_results(text: &str) -> Result<Vec<Remembered>> {
    let is_rule = |line: &str| line.chars().all(|character| "|-: \t,;".contains(character));
    let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let lines: Vec<(usize, &str)> = numbered.filter(|(_, line)| !is_rule(line)).take(MOST_RESULTS + 2).collect();
    let Some(&(_, first)) = lines.first() else { return Ok(vec![]) };

    let delimiter = DELIMITERS.into_iter().find(|&byte| first.as_bytes().contains(&byte)).unwrap_or(b',');
    let columns: Vec<Column> = cells(first, delimiter)?.iter().map(|cell| Column::named(cell)).collect();
    let has_header = columns.contains(&Column::Size) || columns.contains(&Column::Width);
    let rows = &lines[usize::from(has_header)..];
    if rows.len() > MOST_RESULTS {
        bail!(TooLarge, "at most {MOST_RESULTS} results can be entered at once.");
    }

    let parse = |line: &str| {
        let cells = cells(line, delimiter)?;
        let words = if has_header { spelled_out(&columns, &cells) } else { cells.join(" ") };
        words.trim().parse::<Remembered>()
    };
    rows.iter().map(|&(number, line)| parse(line).map_err(|error| error.about(format!("Line {number}")))).collect()
}

fn cells(line: &str, delimiter: u8) -> Result<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
    let record = reader.records().next().transpose().map_err(ErrorKind::Request.wrap("the row cannot be read"))?;

    Ok(record.iter().flatten().map(|cell| cell.replace(char::is_whitespace, " ").trim().to_owned()).collect())
}

/// A row of a table as a result on one line.
fn spelled_out(columns: &[Column], cells: &[String]) -> String {
    let filled = || columns.iter().zip(cells).filter(|(_, cell)| !matches!(cell.as_str(), "" | "-" | "–"));
    let cell_in = |wanted: Column| filled().find(|(column, _)| **column == wanted).map(|(_, cell)| cell);

    let mut words = Vec::new();
    if let Some((width, height)) = cell_in(Column::Width).zip(cell_in(Column::Height)) {
        words.push(format!("{width}x{height}"));
    }

    for (column, cell) in filled() {
        match column {
            Column::Size | Column::Words => words.push(cell.clone()),
            Column::Option(name) => words.push(format!("{name}={}", cell.replace([' ', ',', ':'], "_"))),
            Column::Width | Column::Height | Column::Speed | Column::Ignored => {}
        }
    }

    if let Some(speed) = cell_in(Column::Speed) {
        let number = speed.to_lowercase().replace("fps", "");
        words.push(format!("{} fps", number.trim().replace(',', ".")));
    }
    words.join(" ").to_lowercase()
}
