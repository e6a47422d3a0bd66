//! INI files as Python's `configparser` reads them.

use super::keys::{Keys, Setting};

/// The keys of one section. The error is the offset of a line that is not INI.
pub fn section(text: &str, wanted: &str) -> Result<Keys, usize> {
    let mut keys = Keys::new();
    let mut inside = false;
    // The last key, and how far it was indented.
    let mut last: Option<(String, usize)> = None;
    let mut next_offset = 0;
    for line in text.split_inclusive('\n') {
        let offset = next_offset;
        next_offset += line.len();
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some((key, _)) = last.as_ref().filter(|(_, own)| indent > *own) {
            if let Some(setting) = keys.get_mut(key).filter(|_| inside) {
                setting.text = format!("{}\n{}", setting.text, unescape(content)).trim_start().into();
            }
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (inside, last) = (name.trim().eq_ignore_ascii_case(wanted), None);
        } else {
            let (key, value) = content.split_once(['=', ':']).ok_or(offset)?;
            let key = key.trim().to_ascii_lowercase();
            if inside {
                keys.insert(key.clone(), Setting { text: unescape(value.trim()), offset });
            }
            last = Some((key, indent));
        }
    }
    Ok(keys)
}

fn unescape(value: &str) -> String {
    value.replace("%%", "%")
}
