//! Programs that grow in one way each. The size is about the number of statements.

/// The name of a shape, and its program of a size.
type Shape = (&'static str, fn(usize) -> String);

pub const SHAPES: &[Shape] = &[
    ("one long block", |size| with_variables(50, &repeat(size, |n| step(n, 50)))),
    ("branches", |size| {
        with_variables(
            30,
            &repeat(size, |n| format!("if (v{} & {}) {} else {}", n % 30, 1 << (n % 9), step(n, 30), step(n + 7, 30))),
        )
    }),
    ("loops in a row", |size| {
        with_variables(30, &repeat(size, |n| format!("for (int i = 0; i < (v{} & 7); i++) {}", n % 29, step(n, 30))))
    }),
    ("loop nests, 50 deep", |size| with_variables(8, &repeat(size / 50, |n| nest(n, 50)))),
    ("else-if chain", |size| {
        with_variables(12, &(repeat(size, |n| format!("if (v0 == {}) {} else ", 3 * n, step(n, 12))) + ";"))
    }),
    ("wide switch", |size| {
        with_variables(
            12,
            &format!(
                "while (input) switch (v0) {{ {} }}",
                repeat(size, |n| format!("case {n}: {} break;", step(n, 12)))
            ),
        )
    }),
    ("exits and constants in one loop", |size| {
        let body = repeat(size, |n| format!("{} if (v{} == {}) break;", step(n, 8), n % 8, 70_001 * n));
        with_variables(8, &format!("while (input) {{ {body} }}"))
    }),
    ("tangled jumps", |size| {
        let state = |n| format!("l{n}: {} if (++v0 < 5000 && v1 & 1) goto l{};", step(n, 8), (n * 7919 + 3) % size);
        with_variables(8, &repeat(size, state))
    }),
    ("live values", |size| with_variables(size, &format!("while (input) {{ {} }}", repeat(size, |n| step(n, size))))),
    ("calls in one function", |size| {
        with_variables(20, &repeat(size, |n| format!("v{} += other(v{});", n % 20, n * 7 % 20)))
    }),
    ("call chain", |size| calls(size, |n| format!("f{}(x + {n}) ^ f{0}(input)", n + 1))),
    ("recursive group", |size| {
        calls(size, |n| format!("x & 1 ? f{}(x - 1) + {n} : f{}(x / 2) * 3", n + 1, n * 7 % size))
    }),
    ("globals", |size| {
        repeat(size, |n| format!("unsigned g{n} = {n};\n"))
            + &with_variables(2, &repeat(size, |n| format!("g{n} += g{} + input; v0 ^= g{n};", n * 7 % size)))
    }),
    ("macros", |size| {
        repeat(size, |n| format!("#define M{n}(x) ((x) * {n} + 1)\n"))
            + &with_variables(2, &repeat(size, |n| format!("v0 ^= M{n}(v1); v1 += v0;")))
    }),
    ("initialiser", |size| {
        format!("int data[] = {{ {} }};\n", repeat(30 * size, |n| format!("{},", n * n % 1009)))
            + &with_variables(1, "v0 = data[v0];")
    }),
    ("string initialiser", |size| {
        format!("char text[] = {};\n", repeat(size, |n| format!("\"{n:0200}\""))) + &with_variables(1, "v0 = text[v0];")
    }),
    ("struct members", |size| {
        format!("struct {{ {} }} s;\n", repeat(size, |n| format!("unsigned m{n};")))
            + &with_variables(1, &repeat(size, |n| format!("s.m{n} += s.m{} + input; v0 ^= s.m{n};", n * 7 % size)))
    }),
    ("many functions", |size| many_functions(size / STATEMENTS_A_FUNCTION)),
];

const STATEMENTS_A_FUNCTION: usize = 50;
const PRELUDE: &str = "volatile unsigned input;\nunsigned table[256];\nunsigned (*volatile other)(unsigned);\n";

fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| part(n) + "\n").collect()
}

/// A statement on some of that many variables.
fn step(n: usize, variables: usize) -> String {
    let [a, b, c] = [n * 7, n * 13 + 1, n * n + 2].map(|index| format!("v{}", index % variables));
    match n % 3 {
        0 => format!("{a} += {b} ^ {c} >> {};", n % 7 + 1),
        1 => format!("{a} = {a} * {} + table[{b} & 255];", n % 50 + 3),
        _ => format!("table[{a} & 255] -= {c};"),
    }
}

fn nest(n: usize, depth: usize) -> String {
    repeat(depth, |level| {
        format!("for (int i{level} = 0; i{level} < (v{} & 3); i{level}++) {{ {}", level % 8, step(n + level, 8))
    }) + &"}".repeat(depth)
}

fn with_variables(count: usize, body: &str) -> String {
    PRELUDE.to_owned() + &function("main", count, body)
}

/// A function with that many variables, which are all live from its start to its end.
fn function(name: &str, count: usize, body: &str) -> String {
    let (start, end) =
        (repeat(count, |n| format!("unsigned v{n} = input;")), repeat(count, |n| format!("input = v{n};")));
    format!("int {name}(void) {{\n{start}{body}\n{end}return 0;\n}}\n")
}

/// An ordinary large program, which ends soon and with status 0.
pub fn many_functions(count: usize) -> String {
    let define = |index| {
        let statement = |n| match n % 5 {
            0 => format!("if (v{} & 4) {}", n % 12, step(index + n, 12)),
            1 => format!("for (int i = 0; i < (v{} & 7); i++) {}", n % 12, step(index + n, 12)),
            _ => step(index + n, 12),
        };
        function(&format!("f{index}"), 12, &repeat(STATEMENTS_A_FUNCTION, statement))
    };
    let calls = repeat(2 * count, |n| format!("f{}();", n % count));
    format!("{PRELUDE}{}int main(void) {{\n{calls}}}\n", repeat(count, define))
}

fn calls(count: usize, result: impl Fn(usize) -> String) -> String {
    let declarations = repeat(count, |n| format!("unsigned f{n}(unsigned x);"));
    let definitions =
        repeat(count, |n| format!("unsigned f{n}(unsigned x) {{ if (x < input) return x; return {}; }}", result(n)));
    format!(
        "{PRELUDE}{declarations}unsigned f{count}(unsigned x) {{ return x; }}\n{definitions}int main(void) {{ return f0(input); }}\n"
    )
}
