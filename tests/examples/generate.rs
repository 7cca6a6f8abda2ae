//! Prints a generated program and how each of its runs ends: `cargo run -p depan-tests --example generate -- memory 7`.

use std::error::Error;

use depan_interp::Interpreter;
use depan_tests::{Profile, generate};

fn main() -> Result<(), Box<dyn Error>> {
    let usage = "usage: generate arithmetic|memory|constant-affine|verdicts|plans SEED";
    let mut args = std::env::args().skip(1);
    let profile = match args.next().as_deref() {
        Some("arithmetic") => Profile::Arithmetic,
        Some("memory") => Profile::Memory,
        Some("constant-affine") => Profile::ConstantAffine,
        Some("verdicts") => Profile::Verdicts,
        Some("plans") => Profile::Plans,
        _ => return Err(usage.into()),
    };
    let program = generate(profile, args.next().ok_or(usage)?.parse()?);
    println!("{}", program.text);
    let module = depan_ir::parse(&program.text)?;
    let function = &module.functions[0];
    let flow = depan_ir::ControlFlow::new(function);
    let interpreter = Interpreter::new(&module, function, &flow);
    for input in &program.inputs {
        println!("; {:?}: {:?}", input.arguments, interpreter.run(input, &mut ()));
    }
    Ok(())
}
