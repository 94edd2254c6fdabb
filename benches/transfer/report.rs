//! The results, as Markdown tables.

use crate::timing::{MOST_POINTERS, Row};

pub fn print(rows: &[(&str, Row)]) {
    if rows.is_empty() {
        return;
    }
    println!("\nUpload, in ms:\n");
    table(
        rows,
        &[
            "MB",
            "marshal",
            "link",
            "per-pointer",
            "hand pool",
            "rkyv",
            "marshal / link",
            "best other / marshal",
        ],
        |row| {
            let partial = if row.pointers > MOST_POINTERS && row.per_pointer.is_some() { "*" } else { "" };
            let best = [row.per_pointer, row.hand_pool, row.rkyv_up].into_iter().flatten().reduce(f64::min);
            vec![
                figure(Some(row.bytes as f64 / 1e6)),
                figure(Some(row.upload)),
                figure(row.link_up),
                figure(row.per_pointer) + partial,
                figure(row.hand_pool),
                figure(row.rkyv_up),
                ratio(Some(row.upload), row.link_up),
                ratio(best, Some(row.upload)),
            ]
        },
    );
    println!("\n\\* Only the first {MOST_POINTERS} pointers.\n\nRead-back, in ms:\n");
    let columns = [
        "read_into",
        "link",
        "from_device",
        "parallel clone",
        "rkyv",
        "read_into / link",
        "from_device / clone",
    ];
    table(rows, &columns, |row| {
        vec![
            figure(Some(row.read_into)),
            figure(row.link_down),
            figure(row.from_device),
            figure(row.parallel_clone),
            figure(row.rkyv_down),
            ratio(Some(row.read_into), row.link_down),
            ratio(row.from_device, row.parallel_clone),
        ]
    });
}

fn table(rows: &[(&str, Row)], columns: &[&str], cells: impl Fn(&Row) -> Vec<String>) {
    let line = |name: &str, cells: Vec<String>| {
        let cells =
            cells.iter().zip(columns).map(|(cell, column)| format!(" {cell:>0$} |", column.len().max(6)));
        println!("| {name:13} |{}", cells.collect::<String>());
    };
    line("shape", columns.iter().map(|column| column.to_string()).collect());
    line(&"-".repeat(13), columns.iter().map(|column| "-".repeat(column.len().max(6) - 1) + ":").collect());
    for (name, row) in rows {
        line(name, cells(row));
    }
}

/// About three digits.
fn figure(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| {
        format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize)
    })
}

fn ratio(a: Option<f64>, b: Option<f64>) -> String {
    a.zip(b).map_or("-".to_owned(), |(a, b)| figure(Some(a / b)) + "x")
}
