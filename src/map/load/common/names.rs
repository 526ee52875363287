//! What the name of a layer, a class or a property says.

use crate::map::load::error::quoted;

pub(crate) const COLLISION: [&str; 3] = ["collision", "collisions", "collides"];
/// The most names that one message lists.
const LISTED: usize = 40;

/// A name as it is compared: in lower case, with one plain space between its words.
pub(crate) fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Whether `name` fits `pattern`, in which `*` stands for any text. Both are [`folded`].
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let after_all = |between| {
        middle.split('*').try_fold(between, |rest: &str, part| Some(rest.split_once(part)?.1))
    };
    between.and_then(after_all).is_some()
}

/// The words of `tree-collisions`, `TreeCollisions` or `tree_collisions2`, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_small) = (String::new(), false);
    for letter in name.chars().take(1024) {
        spaced.extend((after_small && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        after_small = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

pub(crate) fn is_collision(name: &str) -> bool {
    COLLISION.iter().any(|word| name.trim().eq_ignore_ascii_case(word))
}

/// True if one of `wanted` is a word of the name, and false if the name denies it, as
/// `Ground (no collision)` does.
pub(crate) fn mentions(name: &str, wanted: &[&str]) -> Option<bool> {
    const BEFORE: [&str; 7] = ["no", "non", "not", "without", "ignore", "ignores", "never"];
    const AFTER: [&str; 6] = ["off", "free", "less", "none", "disabled", "false"];
    let words = words(name);
    let at = words.iter().position(|word| wanted.contains(&&**word))?;
    let (before, after) = (words[..at].last(), words.get(at + 1));
    let is_among =
        |word: Option<&String>, list: &[&str]| word.is_some_and(|it| list.contains(&&**it));
    Some(!is_among(before, &BEFORE) && !is_among(after, &AFTER))
}

/// Whether a name is worth suggesting to the author of a map in which no walls were found.
pub(crate) fn sounds_solid(name: &str) -> bool {
    const PARTS: [&str; 12] = [
        "colli", "colis", "wall", "solid", "block", "obstacle", "barrier", "impass", "unwalk",
        "nowalk", "bound", "static",
    ];
    let is_solid = |word: &String| PARTS.iter().any(|part| word.contains(part));
    let words = words(name);
    words.iter().find(|word| is_solid(word)).is_some_and(|it| mentions(name, &[it]) == Some(true))
}

/// A list for a message, cut short if it is long.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, between: &str) -> String {
    let mut items: Vec<String> = items.into_iter().take(LISTED + 1).collect();
    if let Some(last) = items.get_mut(LISTED) {
        *last = "...".into();
    }
    items.join(between)
}

pub(crate) fn quoted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", listed(names.into_iter().map(quoted), ", "))
}

/// A name as it is typed in a shell. What cannot be typed safely is left to a `*`.
pub(crate) fn typed(name: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-=.:/".contains(letter);
    let typable = |letter: char| match letter {
        '\'' => '*',
        _ if letter.is_whitespace() => ' ',
        _ if is_plain(letter) || letter.is_ascii_graphic() => letter,
        _ => '*',
    };
    let mut letters = name.trim().chars();
    let mut text: String = letters.by_ref().take(60).map(typable).collect();
    text.extend(letters.next().map(|_| '*'));
    if !text.is_empty() && text.chars().all(is_plain) { text } else { format!("'{text}'") }
}
