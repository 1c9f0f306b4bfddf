//! SSA is printed as it was read, and bad text is refused at its place.

use super::*;

#[test]
fn every_form_prints_as_it_was_written() {
    let text = include_str!("every_form.ir");
    let mut module = parse_module(text).unwrap();
    assert_eq!(print_module(&module), text);
    module.functions.values_mut().flatten().for_each(|func| func.compact());
    assert_eq!(print_module(&module), text);
}

/// The error must point at the last place where `at` stands.
#[track_caller]
fn refused(text: &str, at: &str, message: &str) {
    let error = parse_module(text).unwrap_err();
    assert_eq!((error.message.as_str(), Some(error.span.start)), (message, text.rfind(at)));
}

#[test]
fn mistakes_are_located() {
    refused("fn @f() { b0: jump b9 }", "b9", "this name is not defined");
    refused("fn @f() { b0: %x = frob 1 }", "frob", "there is no instruction `frob`");
    refused("fn @f() { b0: %x = add i32 1, 4294967296 }", "4294", "this number does not fit an i32");
    refused("data @d size 1 align 1 { 0: \"ab\" }", "@d", "the contents overlap, are misaligned or do not fit");
    refused("format 99", "99", "this file is in the format of a later nova");
}

#[test]
fn the_verifier_refuses_what_breaks_a_rule() {
    let add = "fn @f() { b0: %x = add i32 1, 2L return }";
    refused(add, "%x", "the operands are (i32, i64), but should be (i32, i32)");
    let late = "fn @f() { b0: %x = clz i32 %y %y = clz i32 1 return }";
    refused(late, "%x", "a value is used where its definition does not dominate");
    let edge = "fn @f() { b0: jump b1(1) b1: return }";
    refused(edge, "b0", "the block arguments are (i32), but should be ()");
}
