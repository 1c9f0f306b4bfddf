//! Allocated machine IR in, text out.

use nova_ir::graph::Cfg;
use nova_mips::mir::Module;
use nova_mips::text::{display_inst, parse_allocated};
use nova_mips::{PReg, Target};

use crate::{Options, assembly, clean_up, finish, link, lower_frame};

/// A function of these lines, in which `$gp` is the reserved register and `$f3` an unallocatable one.
fn parse(target: Target, body: &str) -> Module {
    let text = format!("target \"{target}\" little\nfn @f() {{\n{}\n}}", body.replace("; ", "\n"));
    parse_allocated(&text).unwrap()
}

#[track_caller]
fn cleans(body: &str, expected: &str) {
    let Module { shared, mut functions } = parse(Target::Spim, body);
    let cfg = Cfg::new(&functions[0]);
    clean_up(&mut functions[0], &cfg);
    let lines: Vec<String> =
        functions[0].insts.iter().skip(1).map(|inst| display_inst(&shared, &functions[0], inst).to_string()).collect();
    assert_eq!(lines.join("; "), expected);
}

fn emitted(module: Module, delay_slots: bool) -> String {
    let target = module.shared.target.parse().unwrap();
    emitted_with(module, Options { target, delay_slots, optimize: true, library: true })
}

/// The instructions of the finished function, without comments.
fn emitted_with(Module { shared, mut functions }: Module, options: Options) -> String {
    let mut func = functions.remove(0);
    func.normalize().unwrap();
    let cfg = Cfg::new(&func);
    let frame_bytes = lower_frame(&mut func, &cfg, options.optimize).unwrap();
    let text = assembly(&link(shared, vec![finish(func, frame_bytes, options)], options).unwrap());
    let code = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
    let statements = code.map(|line| line.split('#').next().unwrap().split_whitespace().collect::<Vec<_>>().join(" "));
    statements.collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn emits(target: Target, body: &str, expected: &str) {
    assert_eq!(emitted(parse(target, body), target.is_linux()), expected);
}

#[test]
fn a_second_copy_of_a_reserved_register_goes() {
    cleans(
        "$a0 = move $gp; syscall $a0; $a0 = move $gp; syscall $a0; ret",
        "$a0 = move $gp; syscall $a0; syscall $a0; ret",
    );
}

#[test]
fn an_unused_copy_of_a_reserved_register_goes() {
    cleans("$t0 = move $gp; ret", "ret");
}

#[test]
fn a_write_to_a_reserved_register_stays() {
    cleans("$gp = move $t0; $gp = move $t0; ret", "$gp = move $t0; $gp = move $t0; ret");
}

#[test]
fn a_write_to_a_reserved_register_does_not_move_before_a_call() {
    let module = parse(Target::Spim, "call @g; $gp = addiu $gp, 10; call @h clobbers [$ra]; trap");
    assert_eq!(
        emitted(module, true).split("; ").take(5).collect::<Vec<_>>().join("; "),
        "jal g; nop; jal h; addiu $gp, $gp, 10; teq $zero, $zero"
    );
}

#[test]
fn a_write_to_a_reserved_register_is_not_speculated() {
    let module = parse(Target::Spim, "beq $a0, $zero, done; $gp = addiu $gp, 10; done: ret");
    assert_eq!(emitted(module, true), "beqz $a0, f.L3; nop; addiu $gp, $gp, 10; jr $ra; nop");
}

#[test]
fn a_second_copy_of_an_unallocatable_register_goes() {
    cleans(
        "$f12 = mov.s $f3; syscall $f12; $f12 = mov.s $f3; syscall $f12; ret",
        "$f12 = mov.s $f3; syscall $f12; syscall $f12; ret",
    );
}

#[test]
fn unused_writes_to_an_unallocatable_register_go() {
    cleans("$f0 = mov.s $f3; $f3 = mov.s $f0; mtlo $t0; ret", "ret");
}

#[test]
fn an_unallocatable_register_can_be_replaced() {
    cleans("$f3 = mov.s $f4; swc1 $f3, 0($a0); ret", "swc1 $f4, 0($a0); ret");
}

#[test]
fn writing_a_pair_ends_what_was_known_of_its_half() {
    let body = "$f4 = mov.s $f3; $f2 = ldc1 0($a0); swc1 $f4, 0($a0); ret";
    cleans(body, body);
}

#[test]
fn the_constant_register_orders_nothing() {
    emits(
        Target::MipselLinux,
        "sw $zero, 0($a0); beq $a1, $zero, done; trap; done: ret",
        "bnez $a1, .L0_4; sw $zero, 0($a0); jr $ra; nop; teq $zero, $zero",
    );
}

#[test]
fn a_leaf_has_no_frame() {
    emits(Target::MipselLinux, "$v0 = addu $a0, $a1; ret $v0", "jr $ra; addu $v0, $a0, $a1");
}

#[test]
fn saves_and_the_frame_are_on_the_path_that_needs_them() {
    emits(
        Target::Spim,
        "beq $a0, $zero, done; $s0 = move $a0; call @g; sw $zero, 0($s0); done: ret",
        "beqz $a0, f.L10; addiu $sp, $sp, -8; sw $ra, 4($sp); sw $s0, 0($sp); move $s0, $a0; jal g; sw $zero, 0($s0); \
         lw $s0, 0($sp); lw $ra, 4($sp); addiu $sp, $sp, 8; jr $ra",
    );
}

#[test]
fn unoptimised_code_saves_on_entry() {
    let module = parse(Target::Spim, "beq $a0, $zero, done; $t0 = addiu $a0, 1; $s0 = addu $t0, $t0; done: ret");
    let options = Options { target: Target::Spim, delay_slots: true, optimize: false, library: true };
    assert_eq!(
        emitted_with(module, options),
        "addiu $sp, $sp, -8; beqz $a0, f.L5; sw $s0, 0($sp); addiu $t0, $a0, 1; addu $s0, $t0, $t0; lw $s0, 0($sp); \
         jr $ra; addiu $sp, $sp, 8"
    );
}

#[test]
fn a_store_follows_the_update_of_its_base_into_the_slot() {
    emits(
        Target::MipselLinux,
        "again: sw $zero, 0($a0); $a0 = addiu $a0, 4; bne $a0, $a1, again; ret",
        "addiu $a0, $a0, 4; bne $a0, $a1, .L0_0; sw $zero, -4($a0); jr $ra; nop",
    );
}

#[test]
fn a_load_that_may_fault_fills_only_a_likely_slot() {
    let body = "again: $a0 = lw 0($a0); bne $a0, $zero, again; ret";
    emits(Target::MipselLinux, body, "lw $a0, 0($a0); bnezl $a0, .L0_1; lw $a0, 0($a0); jr $ra; nop");
    assert_eq!(emitted(parse(Target::Spim, body), true), "lw $a0, 0($a0); bnez $a0, f.L0; nop; jr $ra; nop");
}

#[test]
fn a_far_offset_borrows_a_register_when_none_is_free() {
    let mut module = parse(Target::Spim, "slot big size 70000 align 4; sw $a0, slot big+69996($sp); ret");
    module.functions[0].preserved |=
        nova_mips::RegSet::span(PReg::V0, PReg::T9).minus(nova_mips::RegSet::of(&[PReg::A0, PReg::A1]));
    let func = &mut module.functions[0];
    for exit in func.exits().collect::<Vec<_>>() {
        func.terminator_mut(exit).operands.push(nova_mips::mir::Operand::read(PReg::A1));
    }
    let code = emitted(module, false);
    assert!(
        code.contains("sw $a1, 0($sp); lui $a1, 1; addu $a1, $a1, $sp; sw $a0, 4476($a1); lw $a1, 0($sp)"),
        "{code}"
    );
}

#[test]
fn spim_is_guarded_where_it_is_wrong() {
    emits(Target::Spim, "divu $a0, $a1; $v0 = mflo; ret $v0", "mtlo $zero; mthi $a0; divu $a0, $a1; mflo $v0; jr $ra");
    emits(Target::Spim, "c.lt.d $f12, $f14, safe 2; ret", "c.eq.d $f12, $f12; bc1f f.L3; c.lt.d $f12, $f14; jr $ra");
}
