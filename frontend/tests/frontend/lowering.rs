//! The shape of the IR that later passes count on.

use nova_ir::Endian;

use crate::{Options, in_memory, options, printed};

fn lowered(source: &str, endian: Endian) -> String {
    printed(&[in_memory("a.c", source)], &Options { is_library: true, endian, ..options() })
}

#[test]
fn variables_become_block_parameters_only_where_they_change() {
    let source = "int sum(int *a, int n) {
        int total = 0;
        for (int i = 0; i < n; i++)
            if (a[i] > 0 && !(a[i] & 1 || n == 2 * 3))
                total += a[i];
        return total;
    }";
    insta::assert_snapshot!(lowered(source, Endian::Little));
}

#[test]
fn data_is_laid_out_in_either_byte_order() {
    let source =
        "struct { char c; int low : 4, : 2, high : 12; short s; void *p; } x = { 1, -2, 0xabc, 0x1234, &x.s };";
    insta::assert_snapshot!(lowered(source, Endian::Little) + &lowered(source, Endian::Big));
}

#[test]
fn only_what_is_reached_is_lowered() {
    let source = "static int used(void) { return 1; } static int unused(void) { return used(); }
        inline int spare(void) { return 2; } static int table[4]; int f(void) { return used(); }";
    let text = lowered(source, Endian::Little);
    assert!(text.contains("@used") && !["unused", "spare", "table"].iter().any(|name| text.contains(name)), "{text}");
}

#[test]
fn statics_of_one_name_stay_apart() {
    let first = in_memory(
        "a.c",
        "static int count = 1; static int puts(void) { return count; } int a(void) { return puts(); }",
    );
    let second = in_memory(
        "b.c",
        "#include <stdio.h>\nstatic int count = 2; int a(void); int main(void) { return a() + count + puts(\"\"); }",
    );
    insta::assert_snapshot!(printed(&[first, second], &options()));
}
