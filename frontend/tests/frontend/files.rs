//! Files as people save them, and the files that a program includes.

use std::fs;

use nova_frontend::Input;

use crate::{Options, compile, in_memory, options, printed};

const CLEAN: &str = "#include <stdio.h>\n#define GREETING \\\n    \"Grüße, 世界\"\n// привет\nint main(void) {\n    puts(GREETING);\n    return __LINE__;\n}\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

#[test]
fn confined_includes_stay_in_their_folders() {
    let folder = tempfile::tempdir().unwrap();
    let (inner, outside) = (folder.path().join("inner"), folder.path().join("outside.h"));
    fs::create_dir(&inner).unwrap();
    fs::write(&outside, "int main(void) {}").unwrap();
    for name in ["../outside.h", outside.to_str().unwrap()] {
        for confines_includes in [false, true] {
            let options = Options { include_dirs: vec![inner.clone()], confines_includes, ..options() };
            let (module, _) = compile(&[in_memory("a.c", format!("#include <{name}>"))], &options);
            assert_eq!(module.is_none(), confines_includes);
        }
    }
}

#[test]
fn a_header_declares_what_a_later_file_or_a_paste_first_spells() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("late.h"), "#ifndef NULL\n#error\n#endif\n#define SAY puts\n").unwrap();
    let options = Options { include_dirs: vec![folder.path().to_owned()], ..options() };
    for definition in ["#include <late.h>", "#define SAY pu##ts"] {
        let source = format!("#include <stdio.h>\n{definition}\nint main(void) {{ SAY(\"\"); }}");
        assert!(printed(&[in_memory("a.c", source)], &options).contains("puts"));
    }
}

#[test]
fn a_name_that_only_a_header_spells_is_still_suggested() {
    let source = "#include <stdio.h>\nint main(void) { prinf(\"\"); }";
    assert!(compile(&[in_memory("a.c", source)], &options()).1.contains("did you mean `printf`?"));
}

#[test]
fn every_way_of_saving_gives_the_same_program() {
    let expected = printed(&[in_memory("a.c", CLEAN)], &options());
    let (before, after) = CLEAN.split_once("привет").unwrap();
    let variants: [(&str, Vec<u8>); 9] = [
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("CR", CLEAN.replace('\n', "\r").into()),
        ("byte-order mark", format!("\u{feff}{CLEAN}").into()),
        ("UTF-16LE", utf16(&CLEAN.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(CLEAN, u16::to_be_bytes)),
        ("no final newline", CLEAN.trim_end().into()),
        ("tabs and form feeds", CLEAN.replace("    ", "\t\x0c").into()),
        ("blanks after a backslash", CLEAN.replace("\\\n", "\\ \t\n").into()),
        ("another encoding in a comment", [before.as_bytes(), b"\xef\xf0\xe8\xe2\xe5\xf2", after.as_bytes()].concat()),
    ];
    for (name, bytes) in variants {
        assert_eq!(printed(&[in_memory("a.c", bytes)], &options()), expected, "{name}");
    }
}

#[test]
fn bytes_that_cannot_be_read_are_named() {
    let cases: [(&[u8], &str); 4] = [
        (b"char *s = \"caf\xe9\";", "this literal holds bytes that are not valid UTF-8"),
        (b"int caf\xe9;", "these bytes are not valid UTF-8"),
        (b"i\0n\0t\0", "if the file is UTF-16, save it with a byte-order mark"),
        (b"int \x01;", "the control character U+0001"),
    ];
    for (source, message) in cases {
        let (module, diagnostics) = compile(&[in_memory("a.c", source)], &options());
        assert!(module.is_none() && diagnostics.contains(message), "{diagnostics}");
    }
}

#[test]
fn a_header_is_found_beside_its_user_then_in_the_given_folders() {
    let root = tempfile::tempdir().unwrap();
    let files = [
        (
            "my café/main.c",
            "#include \"a.h\"\n#include \"../my café/a.h\"\n#include <b.h>\n_Static_assert(A + B + C == 7, \"\");\nint main(void) { return once; }",
        ),
        ("my café/a.h", "#pragma once\n#define A 1\nint once = 1;"),
        ("my café/b.h", "#error only for quotes"),
        ("include/a.h", "#error hidden by the one beside the source"),
        ("include/b.h", "#define B 2"),
    ];
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let options =
        Options { include_dirs: vec![root.path().join("include")], definitions: vec!["C=4".to_owned()], ..options() };
    assert!(printed(&[Input::Path(root.path().join("my café/main.c"))], &options).contains("@once"));
}

#[test]
fn a_header_that_includes_itself_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("loop.c");
    fs::write(&path, "#include \"loop.c\"\n#include \"loop.c\"\n").unwrap();
    assert!(compile(&[Input::Path(path)], &options()).1.contains("past the limit on include depth"));
}

#[test]
fn a_missing_file_is_named() {
    let (module, diagnostics) = compile(&[Input::Path("no such file.c".into())], &options());
    assert!(module.is_none() && diagnostics.starts_with("error: cannot read `no such file.c`"), "{diagnostics}");
}
