//! `nova explain`.

use serde_json::Value;

use crate::Folder;

/// The first function in a page's data.
fn function(folder: &Folder, arguments: &str) -> Value {
    let page = folder.prints(&format!("explain {arguments} --html -"));
    let json = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str::<Value>(json).unwrap()["functions"][0].take()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[test]
fn the_terminal_shows_ranges_pressure_and_reasons() {
    let text = Folder::new().prints("explain products.mir --regs 4 --regalloc ssa");
    for words in ["for 4 registers", "╭ %words", "6! ", "┊", "+ spill %words", "next use is furthest away"] {
        assert!(text.contains(words), "no `{words}` in\n{text}");
    }
}

#[test]
fn each_operand_is_at_home_in_its_register_and_each_spill_has_a_reason() {
    let folder = Folder::new();
    for allocator in nova::ALLOCATORS.iter().map(|allocator| allocator.name()) {
        let function = function(&folder, &format!("main.c --function mix --regs 4 --regalloc {allocator}"));
        assert!(!items(&function["decisions"]).is_empty(), "{allocator}");
        for (index, row) in items(&function["rows"]).iter().enumerate() {
            assert!(
                row["kind"] != "spill" || !row["reason"].as_str().unwrap().contains("no reason"),
                "{allocator}: {row}"
            );
            for operand in
                items(&row["operands"]).iter().filter(|it| row["kind"] == "program" && !it["register"].is_null())
            {
                let at = Some(2 * index as u64 + u64::from(operand["is_def"] == true));
                let homes = items(&function["values"][operand["value"].as_u64().unwrap() as usize]["homes"]);
                let holds = |home: &Value| (home["start"].as_u64()..home["end"].as_u64()).contains(&at);
                assert!(
                    homes.iter().any(|it| holds(it) && it["register"] == operand["register"]),
                    "{allocator}: {row}"
                );
            }
        }
    }
}

#[test]
fn block_counts_survive_layout_and_delay_slots() {
    let folder = Folder::new();
    let runs = |flags: &str| -> Vec<u64> {
        let function = function(&folder, &format!("main.c --function mix -O1 {flags}"));
        items(&function["blocks"]).iter().map(|block| block["runs"].as_u64().unwrap()).collect()
    };
    let plain = runs("");
    assert_eq!((plain[0], plain.iter().max()), (1, Some(&100)));
    assert_eq!(runs("--delay-slots"), plain);
    assert_eq!(runs("--regalloc spill-all --delay-slots"), plain);
}

#[test]
fn a_function_that_was_inlined_is_found_or_accounted_for() {
    let folder = Folder::new();
    folder.says("explain main.c --function mix", 0, "this is at -O1");
    folder.says("explain main.c --function mix -O2", 1, "-O1 keeps them");
    folder.says("explain main.c", 0, "inlining has merged `mix`");
    folder.says("explain main.c --function mux", 1, "`mix`");
    folder.says("explain main.c --step-limit 50", 0, "the counts end where");
}
