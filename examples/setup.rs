//! Prints what marshal finds on this machine, for a bug report.

fn main() {
    println!("{}", marshal_runtime::describe_setup());
}
