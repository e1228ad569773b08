//! All-to-all ping-pong on AnySystem, with five Python nodes. Usage: on_anysystem DELIVERIES
//!
//! The in-memory trace is kept. Console output goes through the `log` crate, so with no logger
//! installed it is neither formatted nor printed.

use anysystem::python::PyProcessFactory;
use anysystem::{Message, System};
use pyo3::prelude::*;

const NODES: [&str; 5] = ["n0", "n1", "n2", "n3", "n4"];

/// The clock that the other peers use. It covers the whole process, Rust included.
fn process_time() -> PyResult<f64> {
    Python::attach(|py| py.import("time")?.call_method0("process_time")?.extract())
}

fn simulate(factory: &PyProcessFactory, target: u64) -> u64 {
    let mut system = System::new(0);
    system.network().set_delays(0.001, 0.020);
    for own in NODES {
        let peers: Vec<_> = NODES.into_iter().filter(|&peer| peer != own).collect();
        system.add_node(own);
        system.add_process(own, Box::new(factory.build((peers,), 0)), own);
    }
    for own in NODES {
        system.send_local_message(own, Message::new("START", "{}"));
    }
    // There are no timers, so each step is one delivery.
    system.steps(target);
    let received = NODES.map(|own| system.received_message_count(own));
    received.iter().sum()
}

fn main() -> PyResult<()> {
    let target = std::env::args().nth(1).and_then(|arg| arg.parse().ok());
    let target = target.expect("usage: on_anysystem DELIVERIES");
    let factory = PyProcessFactory::new(concat!(env!("CARGO_MANIFEST_DIR"), "/node.py"), "Node");
    let start = process_time()?;
    // Holding the GIL throughout saves AnySystem from taking it for every message.
    let deliveries = Python::attach(|_| simulate(&factory, target));
    let cpu_s = process_time()? - start;
    println!(r#"{{"deliveries": {deliveries}, "cpu_s": {cpu_s}}}"#);
    Ok(())
}
