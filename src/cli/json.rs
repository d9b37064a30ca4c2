//! The documents that `--json` prints.

use crate::timing::Timing;
use crate::{Error, Finding, LaunchReport, Status};
use serde_json::{Value, json};

use crate::cli::{output, timing};

const VERSION: u32 = 1;

pub fn print(document: Value, status: Status, error: Option<&Error>) -> Result<(), Error> {
    output::print(text(document, status, error))
}

/// `document` with its version, the verdict, and the `error` that cut the command short.
pub fn text(mut document: Value, status: Status, error: Option<&Error>) -> String {
    document["version"] = VERSION.into();
    document["status"] = status.name().into();
    if let Some(error) = error {
        document["error"] = finding(&error.clone().into());
    }
    format!("{document:#}\n")
}

pub fn launch(report: &LaunchReport) -> Value {
    json!({
        "index": report.index,
        "name": report.name,
        "status": report.status().name(),
        "instructions": report.instructions,
        "cycles": report.timing.as_ref().map(Timing::cycles),
        "timing": report.timing.as_ref().map(timing::json::timing),
        "compared": report.compared,
        "left_out": report.left_out,
        "tuple_copies": { "proved": report.copies[0], "all": report.copies[1] },
        "findings": report.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

pub fn finding(finding: &Finding) -> Value {
    let diagnostic = &finding.diagnostic;
    let place = diagnostic.place.as_ref().map(|place| {
        json!({ "file": place.path().to_string_lossy(), "line": place.line(), "column": place.column() })
    });
    let mismatch = finding.mismatch.as_ref().map(|it| {
        json!({
            "buffer": it.buffer,
            "index": it.index,
            "expected": it.expected,
            "actual": it.actual,
            "count": it.count,
        })
    });
    json!({
        "kind": finding.kind,
        "message": diagnostic.message,
        "pc": finding.pc,
        "earlier_pc": finding.earlier_pc,
        "wave": finding.wave,
        "lane": finding.lane,
        "register": finding.register,
        "place": place,
        "notes": diagnostic.notes,
        "help": diagnostic.help,
        "mismatch": mismatch,
    })
}
