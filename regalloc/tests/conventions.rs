//! A tailored function chooses only among the registers that all its callers can use.

use nova_mips::{PReg, RegisterLimit};
use nova_regalloc::Conventions;

#[test]
fn no_argument_arrives_in_a_caller_s_frame_pointer() {
    let may_pick_fp = |reserved: &str| {
        let text = format!(
            "fn @callee(%x) tailored {{\n ret %x: $v0 }}
            fn @caller(%x: $a0) reserves [{reserved}] {{\n call @callee, %x\n ret }}"
        );
        let functions = nova_mips::text::parse_module(&text).unwrap().functions;
        let conventions = Conventions::new(&functions, RegisterLimit::ALL, true, true);
        conventions.registers(&functions[0]).allocatable().contains(PReg::FP)
    };
    assert!(may_pick_fp("$gp"));
    assert!(!may_pick_fp("$gp, $fp"));
}
