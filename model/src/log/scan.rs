//! Small readers for what lines hold: numbers, times, lists, table cells.

use crate::units::Seconds;
use regex::Regex;

/// Compiles a pattern that is written in the source.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns in the source are valid")
}

pub fn after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    memchr::memmem::find(line.as_bytes(), label.as_bytes()).map(|at| line[at + label.len()..].trim_start())
}

pub fn first_word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || matches!(c, ',' | ')' | '"' | '\'')).next().unwrap_or("")
}

/// Reads `1,288.5`, `1.288,5`, `8e+07`, `480192.` and `12,3%`. Only `1,288` needs to be told which comma it has.
pub fn number(text: &str, has_decimal_commas: bool) -> Option<f64> {
    let text = text.trim_start();
    let is_part = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',');
    let digits = text[..text.find(|c| !is_part(c)).unwrap_or(text.len())].trim_end_matches([',', '.']);
    let rest = &text[digits.len()..];
    let comma_is_decimal = digits.rfind(',').is_some_and(|at| {
        let tail = &digits[at + 1..];
        let is_ambiguous =
            tail.len() == 3 && !digits.contains('.') && !digits.starts_with('0') && at <= 3 && !rest.starts_with('%');
        !tail.contains('.') && digits.matches(',').count() == 1 && (has_decimal_commas || !is_ambiguous)
    });
    let mut plain = if comma_is_decimal { digits.replace('.', "").replace(',', ".") } else { digits.replace(',', "") };
    if let Some(exponent) = rest.strip_prefix(['e', 'E']).filter(|exponent| exponent.starts_with(['+', '-'])) {
        let length = 1 + exponent[1..].bytes().take_while(u8::is_ascii_digit).count();
        plain = format!("{plain}e{}", &exponent[..length]);
    }
    plain.parse().ok().filter(|value: &f64| *value < 1e18)
}

/// Every run of digits in `text`.
pub fn integers(text: &str) -> Vec<i64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// The strings in single or double quotes.
pub fn quoted(text: &str) -> Vec<String> {
    text.split(['\'', '"']).skip(1).step_by(2).map(str::to_owned).collect()
}

/// The cells of a `| a | b |` row.
pub fn cells(row: &str) -> Vec<&str> {
    row.trim().trim_matches('|').split('|').map(str::trim).collect()
}

/// "1h 56m 1s" or "8s 694ms".
pub fn duration(text: &str) -> Option<Seconds> {
    let part = |word: &str| {
        let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit())?);
        let scale = [("h", 3600.0), ("m", 60.0), ("s", 1.0), ("ms", 0.001)]
            .iter()
            .find(|(name, _)| *name == unit.trim_end_matches(')'))?
            .1;
        Some(digits.parse::<f64>().ok()? * scale)
    };
    text.split_whitespace().map_while(part).reduce(|sum, part| sum + part).map(Seconds)
}

/// Seconds since an arbitrary start, from year, month, day, hour, minute and second. Only differences mean anything.
pub fn moment(parts: &[i64]) -> Option<Seconds> {
    let &[year @ 0..=9999, month @ 1..=12, day @ 1..=31, hour @ 0..=24, minute @ 0..=59, second @ 0..=60, ..] = parts
    else {
        return None;
    };
    // Counting from March puts the leap day last.
    let (year, month) = if month <= 2 { (year - 1, month + 9) } else { (year, month - 3) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    Some(Seconds((((days * 24 + hour) * 60 + minute) * 60 + second) as f64))
}

/// A line that starts with a Python exception: `pkg.SomeError: message`.
pub fn is_exception(line: &str) -> bool {
    let name = line.split_once(':').map_or("", |(name, _)| name);
    (name.ends_with("Error") || name.ends_with("Exception"))
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_in_every_spelling() {
        let cases = [
            ("1,288.5", 1288.5),
            ("1.288,5", 1288.5),
            ("8e+07", 8e7),
            ("480192.", 480192.0),
            ("12,3%", 12.3),
            ("26,040", 26040.0),
            ("47.33, 38", 47.33),
            ("1302,08 (", 1302.08),
        ];
        for (text, value) in cases {
            assert_eq!(number(text, false), Some(value), "{text}");
        }
        assert_eq!(number("115,883", true), Some(115.883));
        assert_eq!(number("none", false), None);
    }

    #[test]
    fn times_subtract_across_midnight_and_months() {
        let (before, later) = (moment(&[2028, 2, 29, 23, 59, 50]).unwrap(), moment(&[2028, 3, 1, 0, 0, 10]).unwrap());
        assert_eq!(later.0 - before.0, 20.0);
        assert_eq!(duration("1h 56m 1s)"), Some(Seconds(6961.0)));
    }
}
