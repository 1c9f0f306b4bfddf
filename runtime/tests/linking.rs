//! A program links what it uses, and no more.

use nova_frontend::{Input, Library, Options};
use nova_ir::{Endian, Linkage, Module, verify};
use nova_runtime::Headers;

fn link(target: &str, source: &str) -> Module {
    let source = format!("#include <stdio.h>\n#include <stdlib.h>\n{source}");
    let input = Input::Memory { name: "test.nova".into(), bytes: source.into() };
    let (include_dirs, definitions) = (Vec::new(), Vec::new());
    let options = Options {
        target: target.into(),
        endian: Endian::Little,
        include_dirs,
        definitions,
        is_library: false,
        confines_includes: false,
    };
    let mut module = nova_frontend::compile(&[input], &options, &Headers).module.expect("the source should compile");
    nova_runtime::link_program(&mut module).expect("the program should link");
    assert_eq!(verify::module(&module), Ok(()));
    module
}

/// On either kind of target, a `main` with this body links each of `wanted` and none of `unwanted`.
#[track_caller]
fn check(body: &str, wanted: &[&str], unwanted: &[&str]) {
    for target in ["spim", "mipsel-linux-gnu"] {
        let module =
            link(target, &format!("int n; double x; char s[9]; void f(void) {{}} int main(void) {{ {body} }}"));
        let is_linked = |name: &&&str| module.find_in_library(name).is_some_and(|symbol| module.is_defined(symbol));
        let linked: Vec<&str> = wanted.iter().chain(unwanted).filter(is_linked).copied().collect();
        assert_eq!(linked, wanted, "on {target}");
    }
}

#[test]
fn a_constant_format_links_only_its_conversions() {
    check(r#"printf("hello\n"); puts("world");"#, &["_Exit"], &["put_text", "puts", "exit", "argument_vector"]);
    check(r#"printf("%d\n", n);"#, &[], &["vprintf", "open_field", "natural_digits"]);
    check(r#"return printf("%d%%\n", n);"#, &["print_int", "print_char"], &["vprintf", "open_field"]);
    check(r#"printf("%5.2f", x);"#, &["format_fixed"], &["read_number", "format_integer", "format_scientific"]);
    check(r#"fprintf(stderr, "%*s", n, s);"#, &["format_string"], &["vprintf", "format_fixed"]);
    check(r#"snprintf(s, 9, "%llx", 1LL);"#, &["format_long"], &["vprintf"]);
}

#[test]
fn an_unusual_format_is_left_to_the_general_function() {
    for call in
        [r#"printf(s, n);"#, r#"printf("%d");"#, r#"printf("%d", x);"#, r#"printf("%n", &n);"#, r#"printf("%");"#]
    {
        check(call, &["vprintf"], &[]);
    }
}

#[test]
fn scanf_links_the_parser_of_floats_only_when_it_may_need_it() {
    check(r#"scanf("%d %8s", &n, s);"#, &["parse_integer"], &["parse_float"]);
    check(r#"sscanf(s, "%d", &n);"#, &[], &["parse_float", "read_input"]);
    check(r#"scanf("%*d %5lf", &x);"#, &["parse_float"], &[]);
    check(r#"scanf(s, &n);"#, &["parse_float"], &[]);
}

#[test]
fn exit_handlers_cost_nothing_without_atexit() {
    check("exit(1);", &["exit"], &["run_handlers"]);
    check("atexit(f);", &["exit", "run_handlers"], &[]);
}

#[test]
fn the_programs_own_definition_stands_beside_the_librarys() {
    let module =
        link("spim", "int strlen(int n) { return n; } int main(void) { return fputs(\"x\", stdout) + strlen(1); }");
    let (own, library) = (module.find("strlen").unwrap(), module.find_in_library("strlen").unwrap());
    assert!(module.is_defined(own) && module.is_defined(library));
    assert_eq!(module.linkage(own), Linkage::Public);
}

#[test]
fn only_what_a_header_declares_is_exported() {
    assert_eq!(
        ["printf", "sqrtf", "stdin"].map(|name| Headers.header_declaring(name)),
        ["stdio.h", "math.h", "stdio.h"].map(Some)
    );
    assert!(!Headers.defines("print_int") && !Headers.defines("advance"));
}
