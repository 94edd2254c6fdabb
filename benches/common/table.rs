//! Markdown tables.

pub fn table(columns: &[&str], lines: &[Vec<String>]) {
    heading(columns, 1);
    lines.iter().for_each(|cells| line(cells));
}

/// The first `labels` columns are aligned to the left.
pub fn heading(columns: &[&str], labels: usize) {
    println!("\n| {} |", columns.join(" | "));
    println!("|{}{}", "---|".repeat(labels), "--:|".repeat(columns.len() - labels));
}

pub fn line(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

/// About three digits.
pub fn figure(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| {
        format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize)
    })
}
