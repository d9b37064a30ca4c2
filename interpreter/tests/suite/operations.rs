//! Each operation's value and marks, from the tables in `cases/`.

use crate::support::{cases, read};

#[track_caller]
fn check(table: &'static str) {
    let cases = cases::parse(table);
    let departures = cases
        .iter()
        .filter_map(|case| case.departure(&read(&case.text)));
    let departures: Vec<_> = departures.collect();
    assert!(
        !cases.is_empty() && departures.is_empty(),
        "{}",
        departures.join("\n")
    );
}

#[test]
fn integers() {
    check(cases::INTEGERS);
}

#[test]
fn floats() {
    check(cases::FLOATS);
}

#[test]
fn vectors_and_aggregates() {
    check(cases::VECTORS);
}

#[test]
fn hardware_intrinsics() {
    check(cases::AMDGCN);
}

#[test]
fn undef_poison_and_open_choices() {
    check(cases::MARKS);
}
