//! Machine IR is printed as it was read, and bad text is refused at its place.

use super::*;

#[test]
fn every_form_prints_as_it_was_written() {
    let text = include_str!("every_form.mir");
    assert_eq!(print_module(&parse_module(text).unwrap()), text);
}

#[test]
fn an_exercise_becomes_ssa() {
    let text = "fn sum(%n: $a0) {
        %k = li 3
        %total = li 0
    again:
        %total = addu %total, %k
        %n = addiu %n, -1
        bgtz %n, again
        ret %total: $v0
    }";
    let module = parse_module(text).unwrap();
    let func = &module.functions[0];
    let names = |block: &crate::mir::BlockData| -> Vec<&str> {
        block.params.iter().map(|&param| &*module.shared.names[func.vregs[param].name.unwrap()]).collect()
    };
    assert_eq!(func.blocks.values().flat_map(names).collect::<Vec<_>>(), ["n", "total"]);
}

#[test]
fn a_table_does_not_outlive_its_blocks() {
    let text = "fn f() {\n table 0 [away]\n %t = la table 0\n ret\n jump_table %t, table 0\n away: ret\n}";
    let printed = print_module(&parse_module(text).unwrap());
    assert_eq!(print_module(&parse_module(&printed).unwrap()), printed);
}

#[test]
fn two_jumps_through_one_table_are_joined() {
    let text = "fn f(%n: $a0) {
        table 0 [end]
        %v = li 10
        bgtz %n, second
        jump_table %n, table 0
    second:
        %v = li 20
        jump_table %n, table 0
    end:
        ret %v: $v0
    }";
    assert_eq!(print_module(&parse_module(text).unwrap()).matches("jump_table").count(), 1);
}

#[test]
fn volatile_ends_a_list_of_operands() {
    let printed = print_module(&parse_module("fn f() {\n ret\n volatile }").unwrap());
    assert_eq!(print_module(&parse_module(&printed).unwrap()), printed);
}

/// The error must point at the last place where `at` stands.
#[track_caller]
fn refused(body: &str, at: &str, message: &str) {
    let text = format!("fn @f(%a: $a0) {{\n{}\n}}", body.replace("; ", "\n"));
    let error = parse_module(&text).unwrap_err();
    assert_eq!((error.message.as_str(), Some(error.span.start)), (message, text.rfind(at)));
}

#[test]
fn a_callee_that_picks_registers_must_be_free_to() {
    let message = |text: &str| parse_module(text).unwrap_err().message;
    let crowding = "fn @g(%p) {\n ret\n}\nfn @f(%a: $a0) {\n call @g, %a, %a: $v0\n ret\n}";
    assert!(message(crowding).contains("not those that the callee takes"));
    let params: String = (0..11).map(|n| format!("%p{n}, ")).collect();
    assert!(message(&format!("fn @g({params}) {{\n ret\n}}")).contains("more than ten parameters"));
}

#[test]
fn mistakes_are_located() {
    refused("frob %a; ret", "frob", "there is no instruction `frob`");
    refused("%b = addu %a; ret", "%a", "`addu` needs another operand");
    refused("j away", "away", "no block has this label");
    refused("%b = addu %a, %c; ret", "addu", "this reads a value that some path has not assigned");
    refused("%b = addiu %a, 40000; ret", "addiu", "the immediate does not fit this instruction on this target");
    refused("%b = add.d %a, %a; ret", "add.d", "an operand is an i32, but should be an f64");
    refused("%b = seb %a; ret", "seb", "SPIM and MARS do not have this instruction");
    refused("%b = addu %a, $t0; ret", "addu", "an allocatable register is named; write `%x: $a0` to ask for one");
    refused("ret %a", "ret", "this operand needs a register, as in `%x: $v0`");
    refused(
        "call @g, %a: $v0, %a: $v0; ret",
        "call",
        "two operands, or an operand and a clobber, want the same register",
    );
    refused("%b = li 1", "}", "expected `ret` or `j` to end the last block, found `}`");
}

#[test]
fn hi_and_lo_do_not_outlive_a_multiplication() {
    let message = "this reads HI, LO or the float flag, which nothing in the block has just written";
    refused("div %a, %a; %b = mul %a, %a; %c = mflo; ret", "mflo", message);
}
