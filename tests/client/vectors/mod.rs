//! Makes and checks `schemas/vectors.json`. To write it anew:
//! `cargo test --test client -- --ignored write_the_vectors`.

mod describe;
mod engine;
mod forged;
mod steps;

use nearcast::client::{Rule, View};
use nearcast::{Face, Kind, Mode, Reason};
use serde_json::{Value, json};

use crate::schema::frame::{Frame, size_prefixed_root_as_frame};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/schemas/vectors.json");

/// Frames for one new view. All keep the rules, but for the last if it is `refused`.
struct Case {
    name: String,
    frames: Vec<Vec<u8>>,
    refused: Option<Rule>,
}

/// What the client makes of `frame`, as the file has it.
fn outcome(view: &mut View, frame: &[u8]) -> Value {
    let hex = describe::hex(frame);
    match view.apply(frame).map(drop) {
        Ok(()) => {
            json!({"hex": hex, "update": describe::update(view), "view": describe::view(view)})
        }
        Err(violation) => json!({"hex": hex, "refused": violation.rule().name()}),
    }
}

fn generate() -> String {
    let cases = [engine::recorded(), forged::edges(), forged::refusals()]
        .into_iter()
        .flatten()
        .map(|case| {
            let mut view = View::new();
            let lines = case.frames.iter().enumerate().map(|(index, frame)| {
                let outcome = outcome(&mut view, frame);
                let expected = case.refused.filter(|_| index + 1 == case.frames.len());
                assert_eq!(outcome["refused"].as_str(), expected.map(Rule::name), "{}", case.name);
                format!("  {outcome}")
            });
            let frames = lines.collect::<Vec<_>>().join(",\n");
            format!("{{\"name\":{},\"frames\":[\n{frames}\n]}}", json!(case.name))
        });
    format!("{{\"version\":1,\"cases\":[\n{}\n]}}\n", cases.collect::<Vec<_>>().join(",\n"))
}

fn cases(text: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(text).unwrap()["cases"].as_array().unwrap().clone()
}

fn committed() -> Vec<Value> {
    cases(&std::fs::read_to_string(FILE).unwrap())
}

fn frames(case: &Value) -> impl Iterator<Item = (Vec<u8>, &Value)> {
    let frames = case["frames"].as_array().unwrap().iter();
    frames.map(|frame| (describe::unhex(frame["hex"].as_str().unwrap()), frame))
}

#[test]
#[ignore = "rewrites schemas/vectors.json"]
fn write_the_vectors() {
    std::fs::write(FILE, generate()).unwrap();
}

#[test]
fn the_client_passes_the_committed_vectors() {
    for case in committed() {
        let mut view = View::new();
        for (bytes, expected) in frames(&case) {
            assert_eq!(&outcome(&mut view, &bytes), expected, "{}", case["name"]);
        }
    }
}

/// Not byte for byte: the engine is free to choose handles and the order within a list.
#[test]
fn the_committed_vectors_have_every_case_that_the_generator_makes() {
    let names =
        |cases: Vec<Value>| cases.iter().map(|case| case["name"].clone()).collect::<Vec<_>>();
    assert_eq!(names(committed()), names(cases(&generate())));
}

#[test]
fn no_damage_to_a_frame_makes_the_view_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refusals = 0;
    for case in committed() {
        let mut view = View::new();
        for (bytes, _) in frames(&case) {
            for _ in 0..200 {
                let mut damaged = bytes.clone();
                for _ in 0..rng.usize(1..4) {
                    damaged[rng.usize(..bytes.len())] =
                        [0, 0x7f, 0x80, 0xff, rng.u8(..)][rng.usize(..5)];
                }
                refusals += usize::from(view.clone().apply(&damaged).is_err());
            }
            let _ = view.apply(&bytes);
        }
    }
    assert!(refusals > 1000, "only {refusals} were refused");
}

#[test]
fn the_vectors_use_every_field_of_a_frame_and_every_name() {
    let mut used = std::collections::BTreeSet::new();
    for case in committed() {
        for (bytes, _) in frames(&case).filter(|(_, frame)| frame["refused"].is_null()) {
            let vtable = size_prefixed_root_as_frame(&bytes).unwrap()._tab.vtable();
            used.extend(
                (4..vtable.num_bytes() as u16).step_by(2).filter(|at| vtable.get(*at) != 0),
            );
        }
    }
    let fields = (Frame::VT_TICK..=Frame::VT_PROJECTILES).step_by(2);
    assert_eq!(fields.filter(|field| !used.contains(field)).collect::<Vec<_>>(), [0; 0]);

    let text = std::fs::read_to_string(FILE).unwrap();
    let names = |key: &str, name_of: fn(u8) -> Option<&'static str>| {
        for name in (0..).map_while(name_of) {
            assert!(text.contains(&format!("\"{key}\":\"{name}\"")), "no vector has {key} {name}");
        }
    };
    names("kind", |code| Kind::from_code(code).map(Kind::name));
    names("mode", |code| Mode::from_code(code).map(Mode::name));
    names("face", |code| Face::from_code(code).map(Face::name));
    names("reason", |code| Reason::from_code(code).map(Reason::name));
    names("refused", |code| Rule::from_code(code).map(Rule::name));
}
