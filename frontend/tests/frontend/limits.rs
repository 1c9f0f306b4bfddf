//! Long programs compile; input past a limit is refused by the limit's name.

use crate::{compile, in_memory, options};

fn in_main(body: &str) -> String {
    format!("int main(int x) {{ {body} }}")
}

fn numbered(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

#[test]
fn length_is_not_nesting() {
    let programs = [
        in_main(&numbered(10_000, |n| format!("if (x == {n}) x++; else ")).replace("9999) x++; else", "9999) x++;")),
        in_main(&format!("switch (x) {{ {} }}", numbered(20_000, |n| format!("case {n}: x += {n}; break;")))),
        in_main(&format!("switch (x) {{ {}; }}", numbered(20_000, |n| format!("case {n}: ")))),
        in_main(&format!("return {}x;", "x + ".repeat(99_000))),
        in_main(&format!("if ({}x) x++;", "x && ".repeat(99_000))),
        in_main(&format!("return {}0;", "x ? 1 : ".repeat(99_000))),
        in_main(&format!("{}0;", "x = ".repeat(99_000))),
        in_main(&format!("return {};", nest("(", "x", ")", 900))),
        format!("int table[] = {{ {} }}; int main() {{}}", numbered(100_000, |n| format!("{n},"))),
        "char zeros[100000000] = {0}; int last[25000000] = {[24999999] = 1}; int main() {}".to_owned(),
    ];
    for program in programs {
        let (module, diagnostics) = compile(&[in_memory("a.c", &program)], &options());
        assert!(module.is_some() && diagnostics.is_empty(), "{}: {diagnostics}", &program[..60]);
    }
}

#[test]
fn what_is_past_a_limit_is_refused_by_name() {
    const DEEP: usize = 20_000;
    let doubling = numbered(60, |n| format!("#define A{} A{n} A{n}\n", n + 1));
    let cases = [
        (in_main(&format!("return {};", nest("(", "x", ")", DEEP))), "nesting"),
        (in_main(&nest("{", "", "}", DEEP)), "nesting"),
        (in_main(&nest("if (x) ", ";", "", DEEP)), "nesting"),
        (format!("int x = {};", nest("{", "1", "}", DEEP)), "nesting"),
        (nest("struct {", "int x;", "} a;", DEEP), "nesting"),
        (format!("void f({});", nest("void (*)(", "void", ")", DEEP)), "nesting"),
        (format!("int {}p;", "*".repeat(DEEP)), "the complexity of a type"),
        (
            numbered(60, |n| format!("typedef void (*T{})(T{n}, T{n});", n + 1)).replace("T0", "int"),
            "the complexity of a type",
        ),
        (in_main(&format!("return {}x;", "x + ".repeat(100_001))), "the length of an expression"),
        (format!("#if {}1\n#endif", "!".repeat(100_001)), "the length of an expression"),
        (format!("#define A0\n{doubling}A60"), "macro expansion"),
        (format!("#define s(x) #x\n#define f(x) s(x)\n{}", nest("f(", "\"\"", ")", 60)), "macro expansion"),
        (format!("#define f(x) x\n{}", nest("f(", "1", ")", 300)), "nesting of macro arguments"),
        ("int a[1 << 20][1 << 20];".to_owned(), "object size"),
        (
            "struct s { char a[300000]; } s; int f(); int main(void) { return f(s); }".to_owned(),
            "the size of an argument",
        ),
        ("struct { char a[1 << 30], b[1 << 30], c[1 << 30], d[1 << 30]; } s;".to_owned(), "object size"),
        ("_Alignas(1 << 20) char c;".to_owned(), "alignment"),
    ];
    for (program, limit) in cases {
        let (module, diagnostics) = compile(&[in_memory("a.c", &program)], &options());
        assert!(
            module.is_none() && diagnostics.starts_with(&format!("error: past the limit on {limit}:")),
            "{limit}: {diagnostics}"
        );
    }
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let program = in_main(&numbered(1000, |n| format!("unknown{n};\n")));
    let diagnostics = compile(&[in_memory("a.c", program)], &options()).1;
    assert_eq!(diagnostics.matches("is not declared").count(), 50);
    assert!(diagnostics.ends_with("further errors are not shown: 950\n"));
}
