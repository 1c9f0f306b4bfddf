//! Random signatures, called in both directions between nova's code and GCC's.
//!
//! One source is compiled by each. Its callees check every argument, and its callers call the other compiler's callees
//! and check the result. Every call into nova's code goes through `checked.s`. No C library is linked, since Debian has
//! no big-endian one here; the exit status is the number of the first signature that fails.

use std::fs;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;

use super::{Choice, Verdict, outcome, pick};
use crate::process::{GCC, command, succeed};

const SIGNATURES: usize = 80;
const SCALARS: &[&str] = &[
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "long long",
    "float",
    "double",
    "float",
    "double",
];
/// What is left of those after the default promotions.
const PROMOTED: &[&str] = &["int", "long long", "double"];

const PRELUDE: &str = "#include <stdarg.h>
#define JOIN(a, b) a##b
#define NAME(a, b) JOIN(a, b)
#define CHECK(n, holds) do { if (!(holds) && !failed) failed = n; noise(); } while (0)
extern int failed;
void noise(void);
";

/// A type, with a value of it and the members of that.
struct Sample {
    ty: String,
    initializer: String,
    members: Vec<(String, String)>,
}

impl Sample {
    fn equals(&self, name: &str) -> String {
        self.members.iter().map(|(path, value)| format!("{name}{path} == {value}")).collect::<Vec<_>>().join(" && ")
    }
}

fn scalar(rng: &mut Rng, ty: &str) -> String {
    let fraction = if matches!(ty, "float" | "double") { " / 7.0" } else { "" };
    format!("({ty})({}LL{fraction})", rng.i64(-(1 << 50)..1 << 50))
}

fn sample(rng: &mut Rng, scalars: &[&str], types: &mut Vec<String>) -> Sample {
    if rng.usize(..4) > 0 {
        let ty = pick(rng, scalars);
        let value = scalar(rng, ty);
        return Sample { ty: ty.to_owned(), initializer: value.clone(), members: vec![(String::new(), value)] };
    }
    let (mut fields, mut members) = (String::new(), Vec::new());
    let choices = if rng.bool() { SCALARS } else { &SCALARS[..3] };
    for at in 0..rng.usize(1..7) {
        let (ty, bits) = (pick(rng, choices), rng.u32(1..20));
        let is_bit_field = ty == "int" && rng.bool();
        fields += &if is_bit_field { format!("unsigned m{at} : {bits}; ") } else { format!("{ty} m{at}; ") };
        members
            .push((format!(".m{at}"), if is_bit_field { rng.u32(..1 << bits).to_string() } else { scalar(rng, ty) }));
    }
    let ty = format!("struct s{}", types.len());
    types.push(format!("{ty} {{ {fields}}};\n"));
    let values: Vec<&str> = members.iter().map(|(_, value)| value.as_str()).collect();
    Sample { initializer: format!("({ty}){{ {} }}", values.join(", ")), ty, members }
}

fn signature(rng: &mut Rng, number: usize, types: &mut Vec<String>) -> String {
    let result = sample(rng, SCALARS, types);
    let is_variadic = rng.usize(..4) == 0;
    let named = rng.usize(1..if is_variadic { 4 } else { 10 });
    let count = named + if is_variadic { rng.usize(..6) } else { 0 };
    let args: Vec<Sample> = (0..count)
        .map(|at| sample(rng, if is_variadic && at + 1 >= named { PROMOTED } else { SCALARS }, types))
        .collect();

    let params: Vec<String> = args[..named].iter().enumerate().map(|(at, arg)| format!("{} a{at}", arg.ty)).collect();
    let params = params.join(", ") + if is_variadic { ", ..." } else { "" };
    let mut body = String::new();
    if is_variadic {
        body += &format!("va_list list; va_start(list, a{});\n", named - 1);
        body.extend(
            args.iter()
                .enumerate()
                .skip(named)
                .map(|(at, Sample { ty, .. })| format!("{ty} a{at} = va_arg(list, {ty});\n")),
        );
    }
    body.extend(
        args.iter().enumerate().map(|(at, arg)| format!("CHECK({number}, {});\n", arg.equals(&format!("a{at}")))),
    );
    let values: Vec<&str> = args.iter().map(|arg| arg.initializer.as_str()).collect();
    let (ty, callee) = (&result.ty, if rng.bool() { format!("NAME(OTHER, {number})") } else { "pointer".to_owned() });
    format!(
        "{ty} NAME(OTHER, {number})({params});\n{ty} NAME(OWN, {number})({params}) {{\n{body}return {};\n}}
void NAME(CALLER, {number})(void) {{\n{ty} (*volatile pointer)({params}) = NAME(OTHER, {number});
{ty} result = {callee}({});\nCHECK({number}, {});\n}}\n",
        result.initializer,
        values.join(", "),
        result.equals("result")
    )
}

pub(super) fn test(nova: &Path, source: &Path, choice: &Choice, rng: &mut Rng) -> Result<Verdict> {
    let mut types = Vec::new();
    let functions: String = (1..=SIGNATURES).map(|number| signature(rng, number, &mut types)).collect();
    fs::write(source, format!("{PRELUDE}{}{functions}", types.concat()))?;
    let folder = source.parent().expect("the source is in a folder");
    let calls: String = (1..=SIGNATURES).map(|number| format!("\ttest {number}\n")).collect();
    fs::write(folder.join("checked.s"), include_str!("checked.s").replace("\t# The tests go here.\n", &calls))?;

    let build =
        format!("build program.c --library {} -DOWN=nova -DOTHER=gcc -DCALLER=nova_calls -o nova.s", choice.flags);
    let built = command(120, &nova.canonicalize()?, &build).current_dir(folder).output()?;
    if !built.status.success() {
        return Ok(Verdict::Differs(format!("nova {build}\n  {}", outcome(&built))));
    }
    let (endian, qemu) = if choice.target == "mips-linux-gnu" { ("-EB", "qemu-mips") } else { ("-EL", "qemu-mipsel") };
    let link = "-O1 -w -static -nostdlib -ffreestanding -fno-pic -DOWN=gcc -DOTHER=checked -DCALLER=gcc_calls";
    succeed(command(120, GCC, &format!("{endian} {link} program.c checked.s nova.s -o program")).current_dir(folder))?;
    let run = command(20, qemu, "program").current_dir(folder).output()?;
    Ok(if run.status.success() {
        Verdict::Agrees
    } else {
        Verdict::Differs(format!("nova {build}\n  {}", outcome(&run)))
    })
}
