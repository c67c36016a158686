//! The punctuation that a model writes when the rest of its answer is in Chinese or Japanese.

/// The ASCII character that a full-width one stands for. Any other stays as it is.
pub fn narrow(c: char) -> char {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - FULL_WIDTH_OFFSET).unwrap_or(c),
        '\u{3000}' => ' ',
        '、' => ',',
        '。' => '.',
        '【' => '[',
        '】' => ']',
        _ => c,
    }
}

pub fn narrowed(text: &str) -> String {
    text.chars().map(narrow).collect()
}

/// A pattern for any of these ASCII characters, in either width.
pub fn any_of(marks: &'static str) -> impl Fn(char) -> bool + Copy {
    move |c| marks.contains(narrow(c))
}
