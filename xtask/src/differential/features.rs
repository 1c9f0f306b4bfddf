//! Random programs with what csmith lacks.
//!
//! They have no undefined behaviour by construction: arithmetic is unsigned or narrow, indices are masked or bounded,
//! expressions have no side effects, a float becomes an integer only after it is clamped, and all calls draw on one
//! budget.

use fastrand::Rng;

use super::pick;

const PRELUDE: &str = r#"#include <stdarg.h>
#include <stdio.h>
#include <string.h>
typedef unsigned u32;
typedef unsigned long long u64;
struct rec { u32 a; short b; unsigned char c[3]; double d; float e; };
static u32 hash, words[64], grid[8][8];
static signed char bytes[64];
static short halves[64];
static double reals[64];
static struct rec recs[8];
static int fuel = 300;
volatile u32 seed = 12345;
u32 g0 = 1, g1 = 2;
double h0 = 0.5;
static double clamp(double x) { return x > -1e6 && x < 1e6 ? x : 0.25; }
static void mix(u32 x) { hash = (hash ^ x) * 16777619u + (hash >> 7); }
static void mixd(double x) { mix((u32)(long long)(clamp(x) * 1024)); }
static void mixr(struct rec r) { mix(r.a + r.b + r.c[0] + r.c[2]); mixd(r.d + r.e); }
static u64 split(long long x, long long by) { return (u64)(x % by) * 31 + x / by; }
static u32 sum(const char *kinds, ...) {
    va_list list;
    u32 total = 0;
    va_start(list, kinds);
    for (; *kinds; kinds++)
        if (*kinds == 'w') total = total * 3 + va_arg(list, u32);
        else if (*kinds == 'l') total += (u32)(va_arg(list, u64) >> 17);
        else if (*kinds == 'r') total += va_arg(list, struct rec).a;
        else total += (int)clamp(va_arg(list, double));
    va_end(list);
    return total;
}
"#;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Word,
    Long,
    Real,
    Record,
}

const KINDS: [Kind; 7] = [Kind::Word, Kind::Word, Kind::Word, Kind::Long, Kind::Real, Kind::Real, Kind::Record];

impl Kind {
    fn types(self) -> &'static [&'static str] {
        match self {
            Kind::Word => &["u32", "u32", "u32", "int", "short", "unsigned char", "signed char"],
            Kind::Long => &["u64", "long long"],
            Kind::Real => &["double", "double", "float"],
            Kind::Record => &["struct rec"],
        }
    }

    fn mixer(self) -> &'static str {
        match self {
            Kind::Word | Kind::Long => "mix",
            Kind::Real => "mixd",
            Kind::Record => "mixr",
        }
    }
}

#[derive(Clone)]
struct Signature {
    result: Kind,
    params: Vec<Kind>,
}

struct Writer<'a> {
    rng: &'a mut Rng,
    functions: Vec<Signature>,
    result: Kind,
    variables: Vec<(String, Kind)>,
    /// The counters of the loops around, each from 0 to below 32.
    counters: Vec<String>,
    labels: usize,
}

pub fn program(rng: &mut Rng) -> String {
    let signature = |rng: &mut Rng| Signature {
        result: pick(rng, &KINDS),
        params: (0..rng.usize(..8)).map(|_| pick(rng, &KINDS)).collect(),
    };
    let functions: Vec<Signature> = (0..rng.usize(2..8)).map(|_| signature(rng)).collect();
    let mut writer =
        Writer { rng, functions, result: Kind::Word, variables: Vec::new(), counters: Vec::new(), labels: 0 };
    let (mut declarations, mut definitions) = (String::new(), String::new());
    for index in 0..writer.functions.len() {
        let (result, params) = writer.heading(index);
        declarations += &format!("static {result} f{index}({params});\n{result} (*volatile p{index})({params});\n");
        definitions += &format!("static {result} f{index}({params}) {{\n{}}}\n", writer.body(index));
    }
    writer.variables.clear();
    let start =
        (0..writer.functions.len()).filter(|index| index % 3 == 0).map(|index| format!("p{index} = f{index};\n"));
    let start: String = start.collect();
    let calls: String =
        (0..writer.functions.len()).map(|index| format!("fuel = 60; {}\n", writer.call(index))).collect();
    format!(
        "{PRELUDE}{declarations}{definitions}int main(void) {{
for (int i = 0; i < 64; i++) {{ words[i] = seed * i * i + 7; bytes[i] = halves[i] = words[i] >> 3; reals[i] = bytes[i] / 3.0; }}
{start}{calls}for (int i = 0; i < 64; i++) {{ mix(words[i] + bytes[i] + halves[i] + grid[i / 8][i % 8]); mixd(reals[i]); mixr(recs[i & 7]); }}
printf(\"%u %u %u\\n\", hash, g0, g1);\nreturn 0;\n}}\n"
    )
}

impl Writer<'_> {
    fn heading(&mut self, index: usize) -> (&'static str, String) {
        let Signature { result, params } = self.functions[index].clone();
        self.variables = params.iter().enumerate().map(|(at, &kind)| (format!("a{at}"), kind)).collect();
        let params: Vec<String> =
            self.variables.iter().map(|(name, kind)| format!("{} {name}", pick(self.rng, kind.types()))).collect();
        (pick(self.rng, result.types()), if params.is_empty() { "void".to_owned() } else { params.join(", ") })
    }

    fn body(&mut self, index: usize) -> String {
        self.result = self.functions[index].result;
        let mut text = format!(
            "if (--fuel < 0) return {};\nu32 local[32] = {{ 1, 2 }}, *p = g0 & 1 ? local : words;\n",
            self.value(self.result, 1)
        );
        let most = pick(self.rng, &[3, 8, 36]);
        for at in 0..self.rng.usize(1..most) {
            let kind = pick(self.rng, &KINDS);
            text += &format!("{} v{at} = {};\n", pick(self.rng, kind.types()), self.value(kind, 1));
            self.variables.push((format!("v{at}"), kind));
        }
        text += &self.statements(3);
        let kept: Vec<_> = self.variables.iter().filter(|_| self.rng.bool()).collect();
        text.extend(kept.into_iter().map(|(name, kind)| format!("{}({name});\n", kind.mixer())));
        text + &format!("mix(local[g1 & 31]);\nreturn {};\n", self.value(self.result, 2))
    }

    fn statements(&mut self, depth: u32) -> String {
        (0..self.rng.usize(1..3 + depth as usize)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let kind = pick(self.rng, &KINDS);
        match self.rng.usize(..if depth == 0 { 10 } else { 19 }) {
            0..5 => format!("{} = {};", self.place(kind), self.value(kind, 3)),
            5 => format!("{0} = (u32){0} + {1};", self.place(Kind::Word), self.word(2)),
            6 => format!("p[{}] += {};", self.index(), self.word(2)),
            7 => {
                let callee = self.rng.usize(..self.functions.len());
                self.call(callee)
            }
            8 => self.variadic_call(),
            9 if !self.counters.is_empty() => {
                format!("if ({}) {};", self.condition(1), pick(self.rng, &["break", "continue"]))
            }
            9 => format!("if ({} && {}) return {};", self.condition(1), self.condition(1), self.value(self.result, 1)),
            10 => format!("if ({}) {{\n{}}}", self.condition(2), self.statements(depth - 1)),
            11 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}",
                self.condition(2),
                self.statements(depth - 1),
                self.statements(depth - 1)
            ),
            12..16 => self.counted_loop(depth),
            16 => self.switch(depth),
            17 => {
                let (size, value) = (self.word(1), self.word(1));
                format!(
                    "{{ int n = 1 + {size} % 9; u32 vla[n][2]; for (int k = 0; k < n; k++) vla[k][0] = vla[k][1] = k + {value};\n{}mix(vla[n / 2][1] + sizeof vla); }}",
                    self.statements(depth - 1)
                )
            }
            _ => self.irreducible_loop(depth),
        }
    }

    fn counted_loop(&mut self, depth: u32) -> String {
        let name = format!("i{}", self.counters.len());
        let most = [31, 15, 3][self.counters.len().min(2)];
        let bound = if self.rng.bool() {
            self.rng.u32(..=most).to_string()
        } else {
            format!("(int)({} & {most})", self.word(1))
        };
        let (step, first) = (pick(self.rng, &[1, 1, 1, 2, 3]), self.rng.u32(..3));
        let ty = pick(self.rng, &["int", "int", "int", "long long"]);
        let head = match self.rng.usize(..4) {
            0 => format!("{ty} {name} = {bound}; {name} >= {first}; {name} -= {step}"),
            1 => format!("u32 {name} = {bound}; {name}-- > 0;"),
            _ => format!("{ty} {name} = {first}; {name} {} {bound}; {name} += {step}", pick(self.rng, &["<", "<="])),
        };
        self.counters.push(name);
        let body = self.statements(depth - 1);
        self.counters.pop();
        format!("for ({head}) {{\n{body}}}")
    }

    fn switch(&mut self, depth: u32) -> String {
        let (stride, first) = (pick(self.rng, &[1, 1, 1, 3, 1000]), self.rng.i32(-3..5));
        let mut text = format!("switch (((int)({} % 12) + {first}) * {stride}) {{\n", self.word(1));
        for case in first..first + self.rng.i32(1..11) {
            let (body, end) = (self.statement((depth - 1).min(1)), pick(self.rng, &["", "break;", "break;"]));
            text += &if self.rng.usize(..6) == 0 {
                String::new()
            } else {
                format!("case {}: {body} {end}\n", case * stride)
            };
        }
        text + &format!("default: {}\n}}", self.statement(0))
    }

    fn irreducible_loop(&mut self, depth: u32) -> String {
        self.labels += 1;
        let (label, entry) = (self.labels, self.condition(1));
        let (first, second) = (self.statements(depth - 1), self.statements(0));
        format!(
            "{{ int left = 3; if ({entry}) goto mid{label};\ntop{label}: {first}mid{label}: {second}if (--left > 0) goto top{label}; }}"
        )
    }

    fn call(&mut self, callee: usize) -> String {
        let Signature { result, params } = self.functions[callee].clone();
        let args: Vec<String> = params.into_iter().map(|kind| self.value(kind, 1)).collect();
        let call = format!(
            "{}{callee}({})",
            if callee.is_multiple_of(3) && self.rng.bool() { 'p' } else { 'f' },
            args.join(", ")
        );
        match self.variable(result) {
            Some(_) if result == self.result && self.rng.usize(..4) == 0 => {
                format!("if ({}) return {call};", self.condition(1))
            }
            Some(name) if self.rng.bool() => format!("{name} = {call};"),
            _ => format!("{}({call});", result.mixer()),
        }
    }

    fn variadic_call(&mut self) -> String {
        let kinds: Vec<Kind> = (0..self.rng.usize(..7)).map(|_| pick(self.rng, &KINDS)).collect();
        let letters: String = kinds.iter().map(|&kind| ['w', 'l', 'd', 'r'][kind as usize]).collect();
        format!(
            "mix(sum(\"{letters}\"{}));",
            kinds.into_iter().map(|kind| format!(", {}", self.value(kind, 1))).collect::<String>()
        )
    }

    fn variable(&mut self, kind: Kind) -> Option<String> {
        let names: Vec<&String> =
            self.variables.iter().filter(|(_, other)| *other == kind).map(|(name, _)| name).collect();
        self.rng.choice(names).cloned()
    }

    /// Below 32.
    fn index(&mut self) -> String {
        match self.rng.choice(self.counters.clone()) {
            Some(counter) if self.rng.usize(..4) > 0 => {
                pick(self.rng, &["@", "@", "31 - @", "@ / 2"]).replace('@', &counter)
            }
            _ if self.rng.bool() => self.rng.usize(..4).to_string(),
            _ => format!("{} & 31", self.variable(Kind::Word).unwrap_or("g1".to_owned())),
        }
    }

    fn place(&mut self, kind: Kind) -> String {
        let forms: &[&str] = match kind {
            Kind::Word => &[
                "words[@]",
                "words[(@) + 1]",
                "words[2 * (@)]",
                "bytes[@]",
                "halves[@]",
                "grid[(@) & 7][3]",
                "recs[(@) & 7].b",
                "g0",
                "g1",
            ],
            Kind::Long => &["words[@]"],
            Kind::Real => &["reals[@]", "recs[(@) & 7].e", "recs[1].d", "h0"],
            Kind::Record => &["recs[(@) & 7]"],
        };
        let variable = self.variable(kind).filter(|_| self.rng.usize(..3) > 0);
        variable.unwrap_or_else(|| pick(self.rng, forms).replace('@', &self.index()))
    }

    fn value(&mut self, kind: Kind, depth: u32) -> String {
        match kind {
            Kind::Word => self.word(depth),
            Kind::Long => self.expression(kind, depth),
            Kind::Real => format!("clamp({})", self.expression(kind, depth)),
            Kind::Record => self.place(kind),
        }
    }

    fn word(&mut self, depth: u32) -> String {
        self.expression(Kind::Word, depth)
    }

    /// In a form, `#w`, `#l` and `#r` stand for operands of those kinds, `#c` for a condition and `#k` for a small number.
    fn expression(&mut self, kind: Kind, depth: u32) -> String {
        let (cast, leaves, forms): (&str, &[&str], &[&str]) = match kind {
            Kind::Word => ("(u32)", &["0", "1", "#k", "255", "65536", "-#k", "0x80000000", "2654435761u"], WORD_FORMS),
            Kind::Long => ("(u64)", &["#k", "-#k", "0x123456789abcull", "(1ull << 63)"], LONG_FORMS),
            _ => ("", &["0.0", "1.5", "-0.0", "#k.25f", "-0.001", "1e300"], REAL_FORMS),
        };
        let text = match self.rng.usize(..8) {
            0 => pick(self.rng, leaves).to_owned(),
            1 if kind == Kind::Word && !self.counters.is_empty() => self.index(),
            choice if depth == 0 || choice < 3 => self.place(kind),
            _ => pick(self.rng, forms).to_owned(),
        };
        format!("{cast}({})", self.fill(&text, depth.saturating_sub(1)))
    }

    fn condition(&mut self, depth: u32) -> String {
        let forms = if depth == 0 { &CONDITION_FORMS[3..] } else { CONDITION_FORMS };
        let form = pick(self.rng, forms).replace('?', pick(self.rng, &["<", "<=", ">", ">=", "==", "!="]));
        format!("({})", self.fill(&form, depth.saturating_sub(1)))
    }

    fn fill(&mut self, form: &str, depth: u32) -> String {
        let mut parts = form.split('#');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (hole, rest) in parts.map(|part| part.split_at(1)) {
            text += &match hole {
                "w" => self.word(depth),
                "l" => self.expression(Kind::Long, depth),
                "r" => self.expression(Kind::Real, depth),
                "c" => self.condition(depth),
                _ => self.rng.u32(1..32).to_string(),
            };
            text += rest;
        }
        text
    }
}

#[rustfmt::skip]
const WORD_FORMS: &[&str] = &[
    "#w + #w", "#w + #k", "#w - #w", "#w * #w", "#w * #k", "#w & #w", "#w | #w", "#w ^ #w", "~#w", "-#w", "#w << #k",
    "#w >> #k", "(int)#w >> (#w & 31)", "#w / (#w | 1)", "#w % #k", "(int)#w / #k", "(int)#w % (int)(1 + (#w & 255))",
    "#c ? #w : #w", "#c", "(short)#w", "(unsigned char)#w", "#l >> #k", "#l >> 32", "(int)clamp(#r)",
    "#w * #w + #w * #w - #w * #w", "(#w & ~0xff0u) | (#w << 4 & 0xff0)", "#w >> #k & 7",
];
#[rustfmt::skip]
const LONG_FORMS: &[&str] = &[
    "#l + #l", "#l - #l", "#l * #l", "#l ^ #l", "#l << (#w & 63)", "(long long)#l >> (#w & 63)", "#l / (#l | 1)", "#l % #k",
    "(long long)#l / #k", "(int)#w", "(u64)#w * #w", "(long long)(int)#w * (int)#w", "(long long)clamp(#r)", "#c ? #l : #l",
    "split(#l, #l >> #k | 1)",
];
#[rustfmt::skip]
const REAL_FORMS: &[&str] = &[
    "#r + #r", "#r - #r", "#r * #r", "#r / #r", "#r * #r + #r", "-#r", "(float)#r", "(double)#w", "(float)(int)#w",
    "(double)#l", "(float)(long long)#l", "#c ? #r : #r",
];
#[rustfmt::skip]
const CONDITION_FORMS: &[&str] = &[
    "#c && #c", "#c || #c", "!#c", "#w ? #w", "(int)#w ? (int)#w", "(int)#w ? 0", "#w % 32 ? #k", "#w & #k", "#l ? #l",
    "(long long)#l ? (long long)#l", "(long long)#l ? (int)#w", "(long long)#l % 8 ? 0", "#r ? #r",
];
