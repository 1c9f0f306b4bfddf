//! Mutations of whole words and lines. Unlike those of bytes, they often leave a file that parses.

use fastrand::Rng;

#[rustfmt::skip]
const BOUNDARIES: [&str; 16] = [
    "0", "1", "2", "3", "8", "31", "32", "64", "255", "32768", "65536", "1073741824", "2147483647", "2147483648",
    "4294967295", "18446744073709551615",
];

/// Changes the first `size` bytes of `buffer`, and gives their new number, up to `most`.
pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let text = &buffer[..size];
    let mutated = match rng.u8(..6) {
        _ if text.is_empty() => None,
        0 => Some(move_piece(text.split_inclusive(|&byte| byte == b'\n').collect(), &mut rng)),
        1 => Some(move_piece(words(text), &mut rng)),
        2 | 3 => Some(replace_word(words(text), &mut rng)),
        _ => None,
    };
    match mutated.filter(|mutated| mutated.len() <= most) {
        Some(mutated) => {
            buffer[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, most),
    }
}

/// Names with their sigils, numbers, and each other byte alone.
fn words(text: &[u8]) -> Vec<&[u8]> {
    let continues = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%@$".contains(byte);
    text.chunk_by(|a, b| continues(a) && continues(b)).collect()
}

/// Removes a piece, or repeats it elsewhere, or both.
fn move_piece(mut pieces: Vec<&[u8]>, rng: &mut Rng) -> Vec<u8> {
    let from = rng.usize(..pieces.len());
    let piece = if rng.bool() { pieces.remove(from) } else { pieces[from] };
    if rng.bool() {
        pieces.insert(rng.usize(..=pieces.len()), piece);
    }
    pieces.concat()
}

/// Puts a boundary in the place of a number, or else another word of the file that starts alike.
fn replace_word(mut words: Vec<&[u8]>, rng: &mut Rng) -> Vec<u8> {
    let class = |word: &[u8]| if word[0].is_ascii_alphabetic() { b'a' } else { word[0] };
    let names = (0..words.len()).filter(|&at| words[at].len() > 1 || words[at][0].is_ascii_alphanumeric());
    if let Some(at) = rng.choice(names.collect::<Vec<_>>()) {
        let alike: Vec<&[u8]> = match words[at][0] {
            b'0'..=b'9' => BOUNDARIES.map(str::as_bytes).into(),
            _ => words.iter().copied().filter(|word| class(word) == class(words[at])).collect(),
        };
        words[at] = alike[rng.usize(..alike.len())];
    }
    words.concat()
}
