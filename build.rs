//! Links the `nova` command so that it starts sooner: loading it is a third of a small compilation.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("-linux-gnu") {
        // At a fixed address the loader has no pointers to patch.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder inside, one shared library fewer is loaded.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}
