//! Links the `nova` command statically on Linux, since loading shared libraries is a fifth of a small compilation.
//!
//! `-C target-feature=+crt-static` would do that, but Cargo cannot give it to one binary alone. So the shared libraries
//! that Rust asks for are shadowed by linker scripts that name the static ones.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const SHARED_LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if !env::var("TARGET")?.ends_with("-linux-gnu") || !has_static_c_library()? {
        return Ok(());
    }
    let folder = env::var("OUT_DIR")?;
    for name in SHARED_LIBRARIES {
        let archive = if name == "gcc_s" { "gcc_eh" } else { name };
        let script = format!("GROUP(-l:lib{archive}.a -l:libgcc_eh.a -l:libgcc.a)");
        fs::write(format!("{folder}/lib{name}.so"), script)?;
    }
    for argument in [&format!("-L{folder}"), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Some distributions keep it in a package of its own.
fn has_static_c_library() -> Result<bool, Box<dyn Error>> {
    let found = cc::Build::new().try_get_compiler()?.to_command().arg("-print-file-name=libc.a").output()?;
    Ok(Path::new(str::from_utf8(&found.stdout)?.trim()).is_absolute())
}
