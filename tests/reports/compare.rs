//! `nova compare`.

use serde_json::Value;

use crate::Folder;

const CAUSES: [&str; 6] = ["spills", "reloads", "moves", "saves", "restores", "remats"];

fn rows(folder: &Folder, arguments: &str) -> Vec<Value> {
    serde_json::from_str(&folder.prints(&format!("compare {arguments} --format json"))).unwrap()
}

#[test]
fn every_run_gets_the_input_and_counts_what_run_counts() {
    let folder = Folder::new();
    let rows = rows(&folder, "main.c --regs 4,all");
    assert_eq!(rows.len(), 2 * nova::ALLOCATORS.len());
    for row in rows {
        let choice = format!("--regalloc {} --regs {}", row["allocator"], row["registers"]).replace('"', "");
        let (_, statistics) = folder.nova(&format!("run main.c --stats {choice}"), 0);
        for column in CAUSES.into_iter().chain(["executed", "overhead", "code_bytes"]) {
            let figure = statistics.lines().find_map(|line| line.strip_prefix(column)?.split_whitespace().next());
            assert_eq!(Some(&*row[column].to_string()), figure, "{column} of {choice}");
        }
    }
}

#[test]
fn the_functions_add_up_to_the_program() {
    let (folder, arguments) = (Folder::new(), "main.c -O1 --regs 4 --regalloc linear-scan");
    let (whole, parts) = (rows(&folder, arguments), rows(&folder, &format!("{arguments} --by function")));
    assert!(parts.iter().any(|row| row["function"] == "mix" && row["reloads"] != 0));
    for column in ["executed", "overhead", "code_bytes", "frame_bytes"] {
        assert_eq!(whole[0][column], parts.iter().map(|row| row[column].as_u64().unwrap()).sum::<u64>());
    }
}

#[test]
fn the_table_ranks_and_ends_with_the_mean() {
    let table = Folder::new().prints("compare main.c fibonacci.mir --regalloc spill-all,linear-scan");
    assert!(table.contains("fibonacci.mir (not run: static counts)"), "{table}");
    let means: Vec<Vec<&str>> = table.lines().rev().take(4).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(means[3][..2], ["geometric", "mean"]);
    assert_eq!(means[1][..3], ["1", "linear-scan", "1.000"]);
    assert_eq!(means[0][..2], ["2", "spill-all"]);
}

#[test]
fn a_file_name_is_no_formula_in_csv() {
    let folder = Folder::new();
    folder.write("=1+1,;@A1.c", "int main(void) { return 3; }");
    let csv = folder.prints("compare =1+1,;@A1.c --regalloc ssa --format csv");
    let header = format!(
        "program,allocator,registers,executed,{},overhead,code_bytes,frame_bytes,alloc_micros",
        CAUSES.join(",")
    );
    assert!(csv.starts_with(&format!("{header}\n\"'=1+1,;'@A1.c\",ssa,all,")), "{csv}");
}

#[test]
fn failures_are_explained() {
    let folder = Folder::new();
    folder.write("endless.c", "int main(void) { for (volatile int i;;) i = 1; }");
    folder.says("compare endless.c --step-limit 10000", 124, "--step-limit");
    folder.write("null.c", "int *volatile p; int main(void) { return *p; }");
    folder.says("compare null.c", 139, "null pointer");
    folder.write("wrong.mir", "fn @f() {\n    %a = addu %b\n}");
    folder.says("compare main.c wrong.mir", 1, "wrong.mir:2:");
    folder.says("compare main.c --regs 3,all", 2, "4 or more");
    folder.says("compare main.c --regalloc ssa --html main.c", 2, "would be overwritten");
}

#[test]
fn runs_that_differ_are_named() {
    let folder = Folder::new();
    // The frame is larger where everything is spilled.
    folder.write("frame.c", "#include <stdio.h>\nint main(void) { int x = getchar(); printf(\"%p\", (void *)&x); }");
    folder.says("compare frame.c --regalloc ssa,spill-all", 1, "other output under `spill-all`");
}
